// A server of the tests' own, and a page that fails its test on any error or outside request.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { program } from "./browser";

export const TOKEN = "the-token-of-the-administrator";

export class Server {
  url = "http://127.0.0.1:0";
  private readonly folder = mkdtempSync(join(tmpdir(), "wayside-"));
  private child: ChildProcess | null = null;

  constructor(settings = "") {
    writeFileSync(join(this.folder, "wayside.toml"), settings);
  }

  /** After a stop, on the same port. */
  async start(): Promise<this> {
    const flags = [
      "--data",
      "data",
      "--config",
      "wayside.toml",
      "--listen",
      new URL(this.url).host,
    ];
    const env = { ...process.env, WAYSIDE_ADMIN_TOKEN: TOKEN };
    const child = spawn(program(), ["serve", ...flags], {
      cwd: this.folder,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.child = child;
    for await (const line of createInterface(child.stdout)) {
      if (!line.startsWith("listening on ")) continue;
      this.url = line.slice("listening on ".length);
      return this;
    }
    throw new Error("the server did not start");
  }

  async stop(): Promise<void> {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
    this.child = null;
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  /** `request` is a method and a path after `/v1/`. */
  async ask(request: string, body?: string): Promise<string> {
    const [method, path = ""] = request.split(" ");
    const headers = { authorization: `Bearer ${TOKEN}` };
    const reply = await fetch(`${this.url}/v1/${path}`, { method, body, headers });
    const text = await reply.text();
    assert.ok(reply.ok, `${request}: ${text}`);
    return text;
  }

  /** Makes a recorded stream. */
  async record(stream: string): Promise<void> {
    await this.ask(`PUT streams/${stream}`, '{"clock": "recorded", "lateness": "0 s"}');
  }

  /** Sends events, and seals the stream up to the newest. */
  async play(stream: string, events: string): Promise<void> {
    await this.ask(`POST streams/${stream}/events`, events);
    await this.ask(`POST streams/${stream}/seal`);
  }
}

/** Adds what goes wrong on it to `faults`. */
export async function openPage(
  browser: Browser,
  server: Server,
  faults: string[],
  options?: BrowserContextOptions,
): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, ...options });
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    // A refusal is logged too, and some tests ask for one.
    const text = message.text();
    if (message.type() === "error" && !text.startsWith("Failed to load resource"))
      faults.push(text);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== server.url) faults.push(`it asked for ${request.url()}`);
  });
  return page;
}
