// Map tiles come from the server that the settings name, and from no other.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { launch } from "./browser";
import { openPage, Server, TOKEN } from "./server";

test("tiles are fetched once set, without the token, and their credit stays text", async (t) => {
  const heads: string[] = [];
  const tiles = createServer((request, reply) => {
    heads.push([request.url, ...request.rawHeaders].join(" "));
    reply.setHeader("content-type", "image/svg+xml");
    reply.end('<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>');
  }).listen(0, "127.0.0.1");
  t.after(() => tiles.close());
  await once(tiles, "listening");
  const origin = `http://127.0.0.1:${(tiles.address() as AddressInfo).port}`;
  const credit = "<i>Maps</i> & more";
  const server = new Server(
    `[console]\ntiles = "${origin}/{z}/{x}/{y}"\nattribution = "${credit}"`,
  );
  t.after(() => server.remove());
  await server.start();
  const [browser, faults] = [await launch(), [] as string[]];
  t.after(() => browser.close());

  const page = await openPage(browser, server, faults);
  await page.goto(`${server.url}/#token=${TOKEN}`);
  await page.locator(".leaflet-tile-loaded").first().waitFor();
  await page.getByText(credit).waitFor();
  assert.match(heads[0] ?? "", /^\/\d+\/\d+\/\d+ /);
  assert.ok(!heads.join().includes(TOKEN));
  assert.deepEqual(
    faults.filter((it) => !it.startsWith(`it asked for ${origin}/`)),
    [],
  );
});
