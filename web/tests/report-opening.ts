// Measures how soon a report is drawn: `REPORT=FILE.html npm test -- report-opening`.
// It is no test, since the times depend on the machine.

import { pathToFileURL } from "node:url";
import { launch } from "./browser";

const path = process.env.REPORT;
if (path === undefined) throw new Error("set REPORT to the path of a report");

/** In the page: the milliseconds from asking for it until its timeline has been painted, which is last. */
async function drawn(): Promise<number> {
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(".plot rect"));
  await new Promise(requestAnimationFrame);
  return performance.now();
}

const [browser, times] = [await launch(), [] as number[]];
try {
  while (times.length < 7) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    await page.goto(pathToFileURL(path).href);
    times.push(Math.round(await page.evaluate(drawn)));
    await page.close();
  }
  console.log(`drawn after ${times.sort((a, b) => a - b).join(", ")} ms`);
} finally {
  await browser.close();
}
