// Reports of the tests' own, in a page that fails its test on any error or request.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { program } from "./browser";

/** `files` holds `a.rules` and `a.csv`. */
export async function withReport(
  browser: Browser,
  files: Record<string, string>,
  story: (page: Page) => Promise<void>,
  options?: BrowserContextOptions,
): Promise<void> {
  const [cwd, faults] = [await mkdtemp(join(tmpdir(), "wayside-")), [] as string[]];
  const url = pathToFileURL(join(cwd, "a.html")).href;
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, ...options });
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
    const flags = ["--count", "--report", "a.html"];
    await promisify(execFile)(program(), ["run", "a.rules", "a.csv", ...flags], { cwd });
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("console", (it) => it.type() === "error" && faults.push(it.text()));
    page.on("request", (it) => it.url() !== url && faults.push(`it asked for ${it.url()}`));
    await page.goto(url);
    await story(page);
    assert.deepEqual(faults, []);
  } finally {
    await page.close();
    await rm(cwd, { recursive: true });
  }
}
