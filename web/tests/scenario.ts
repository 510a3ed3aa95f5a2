// What the console's tests have in common.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import { launch } from "./browser";
import { openPage, Server, TOKEN } from "./server";

const browser = await launch();
after(() => browser.close());

const SETTINGS = '[outbound]\nallow = ["127.0.0.1"]';

export const FAST = "rule fast each v when v(speed > 20 m/s)";
export const HEADER = "id,time,x,y,speed (m/s),heading\n";

/** A test with a server that has the recorded stream `s`, and a page that is yet to open it. */
export function scenario(
  name: string,
  story: (page: Page, server: Server) => Promise<void>,
  options?: BrowserContextOptions,
) {
  test(name, async () => {
    const [server, faults] = [await new Server(SETTINGS).start(), [] as string[]];
    try {
      await server.record("s");
      const page = await openPage(browser, server, faults, options);
      await story(page, server).finally(() => page.close());
      assert.deepEqual(faults, []);
    } finally {
      await server.remove();
    }
  });
}

export const signIn = (page: Page, server: Server) => page.goto(`${server.url}/#token=${TOKEN}`);
export const button = (page: Page, name: string | RegExp) =>
  page.getByRole("button", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const editor = (page: Page) => page.getByRole("textbox", { name: "Rules" });
export const rulesOf = async (server: Server, name: string) =>
  (JSON.parse(await server.ask(`GET streams/s/rules/${name}`)) as { text: string }).text;

/** Clicks so many pixels from the middle of the map. */
export async function clickMap(page: Page, across: number, down: number) {
  const box = await page.getByRole("application").boundingBox();
  assert.ok(box);
  await page.mouse.click(box.x + box.width / 2 + across, box.y + box.height / 2 + down);
}

export async function exported(page: Page, what: string, format: string): Promise<string> {
  await button(page, `Export ${what}`).click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, `Export as ${format}`).click(),
  ]);
  return readFile(await download.path(), "utf8");
}
