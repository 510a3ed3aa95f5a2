// The browser and the program that the tests drive.

import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { type Browser, chromium } from "playwright-core";

export function program(): string {
  const path = process.env.WAYSIDE;
  if (path === undefined) throw new Error("set WAYSIDE to the path of the built program");
  return resolve(path);
}

export function launch(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((it) => join(it, "chromium")).find((it) => existsSync(it));
  if (executablePath === undefined) throw new Error("there is no chromium on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
