// The page of `wayside run --report`, as its readers work it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { launch } from "./browser";
import { withReport } from "./reports";

const browser = await launch();
after(() => browser.close());

const RULES = `rule fast each v when v(speed > 20 m/s) emit top = v.speed as km/h
rule rare each v when v(speed > 90 m/s)
`;

/** One event a second. All are fast, and each hundredth is rare. */
function traffic(length: number) {
  const rows = Array.from(
    { length },
    (_, it) => `car${it % 10},${it},${it % 97},${it % 89},${it % 100 === 0 ? 95 : 25}\n`,
  );
  return { "a.rules": RULES, "a.csv": `id,time,x,y,speed (m/s)\n${rows.join("")}` };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const lists = (page: Page, text: string) =>
  page.getByRole("heading", { name: `Matches ${text}`, exact: true }).waitFor();
const details = (page: Page, text: string) =>
  region(page, "The match").getByText(text, { exact: true }).waitFor();

async function clickMiddleOfMap(page: Page) {
  await region(page, "Map").getByRole("application").click();
}

test("rules, the timeline and a search narrow the matches, which can be exported", () =>
  withReport(browser, traffic(1000), async (page) => {
    await lists(page, "1,010");
    assert.ok((await page.getByRole("row").count()) < 60);
    await button(page, "rare 10").click();
    await lists(page, "10 of 1,010");

    const box = await region(page, "Timeline").getByRole("application").boundingBox();
    assert.ok(box);
    await page.mouse.move(box.x + 1, box.y + 30);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width * 0.248, box.y + 30);
    await page.mouse.up();
    await button(page, "fast 250").waitFor();
    await lists(page, "3 of 1,010");
    await button(page, "Zoom to it").click();
    await button(page, "Show all").click();
    await page.getByRole("searchbox").fill("CAR7");
    await lists(page, "25 of 1,010");

    await button(page, "Export these matches").click();
    const [file] = await Promise.all([
      page.waitForEvent("download"),
      button(page, "Export as CSV").click(),
    ]);
    const lines = (await readFile(await file.path(), "utf8")).trim().split("\n");
    assert.equal(lines.length, 26);
    assert.match(lines[1] ?? "", /,fast,7,7,7,car7,7,7,90$/);

    await page.getByRole("searchbox").fill("no such car");
    await button(page, "Clear the filters").click();
    await lists(page, "1,010");
  }));

test("it works from the keyboard", () =>
  withReport(browser, traffic(1000), async (page) => {
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await lists(page, "1,010");
    await press("/", "Tab", "Tab", "End");
    await details(page, "999 s");
    await details(page, "90 km/h");
    await page.getByRole("row", { name: "999 s fast car9", selected: true }).waitFor();
    await press("ArrowUp");
    await details(page, "car8");
    await press("Escape");
    await region(page, "The match").waitFor({ state: "detached" });

    await press(
      ...Array<string>(4).fill("Shift+Tab"),
      "Shift+Tab",
      "ArrowRight",
      "Shift+ArrowRight",
    );
    await region(page, "Timeline").getByText("0 s to 20 s").waitFor();
    await lists(page, "21 of 1,010");
    await press("Escape");
    await lists(page, "1,010");
    await press("Tab", "Tab", "Enter");
    await lists(page, "10 of 1,010");
  }));

test("markup in an id, a value, a zone or the rules stays text, and no other script runs", () => {
  const markup = "</script><!--<img src=x onerror=alert(1)><i id=planted>";
  const geometry = {
    type: "Polygon",
    coordinates: [
      [
        [12, 51],
        [14, 51],
        [14, 53],
        [12, 53],
        [12, 51],
      ],
    ],
  };
  const files = {
    "z.geojson": JSON.stringify({ type: "Feature", id: markup, properties: {}, geometry }),
    "a.rules": `# ${markup}\nzones z from "z.geojson"\nrule seen each v, a: z when v(in a) emit note = v.note, serial = v.serial\n`,
    "a.csv": `id,time,lon,lat,note,serial\n${`${markup},2026-03-01T08:00:00Z,13,52,${markup}!,12345678901234567891\n`.repeat(2)}`,
  };
  return withReport(
    browser,
    files,
    async (page) => {
      await lists(page, "1");
      await clickMiddleOfMap(page);
      await details(page, `${markup}!`);
      await details(page, "12345678901234567891");
      await details(page, "08:00:00 UTC");
      await button(page, markup).first().waitFor();
      await button(page, "Rules’ text").click();
      assert.equal(await page.locator("pre").textContent(), files["a.rules"]);
      await page.keyboard.press("Escape");
      await button(page, "1 warning").click();
      await page.getByRole("dialog").getByText("1 record repeated another exactly").waitFor();
      assert.equal(await page.locator("img, #planted").count(), 0);

      page.removeAllListeners("console");
      await assert.rejects(
        page.addScriptTag({ content: "document.title = 'ran'" }),
        /Content Security Policy/,
      );
    },
    { timezoneId: "Asia/Tokyo" },
  );
});

test("a sample says that it is one, and its counts stay exact", () =>
  withReport(browser, traffic(52_000), async (page) => {
    await page.getByText("There was room to list 50,000 of the 52,520 matches.").waitFor();
    await button(page, "fast 52,000").waitFor();
    await region(page, "Timeline").getByRole("application").press("Home");
    await region(page, "Timeline").getByText("0 s to 500 s").waitFor();
    await button(page, "fast 500").waitFor();
    await button(page, "rare 5").waitFor();
  }));

test("cells have a map, and times of day stay so", () =>
  withReport(
    browser,
    { "a.rules": RULES, "a.csv": "id,time,row,col,speed (m/s)\na,09:10:30,25,10,30\n" },
    async (page) => {
      await lists(page, "1");
      await clickMiddleOfMap(page);
      await details(page, "(25, 10)");
      await details(page, "09:10:30");
    },
  ));

test("with no places and no matches it says so, and fits a narrow screen", () =>
  withReport(
    browser,
    { "a.rules": RULES, "a.csv": "id,time,speed (m/s)\na,1,3\na,9,4\n" },
    async (page) => {
      await page.getByText("No rule matched in 2 events.").waitFor();
      assert.equal(await region(page, "Map").count(), 0);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    },
    { viewport: { width: 360, height: 700 } },
  ));
