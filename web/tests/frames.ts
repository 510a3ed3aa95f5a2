// Measures the console's frames with 10,000 moving vehicles: `npm test -- frames`.
// It is no test, since the times depend on the machine. VEHICLES sets another number.

import { launch } from "./browser";
import { openPage, Server, TOKEN } from "./server";

const VEHICLES = Number(process.env.VEHICLES ?? 10_000);
const SECONDS = 15;

/** Each drives round a circle of its own, within 10 km by 8 km. */
function reports(second: number): string {
  const rows = Array.from({ length: VEHICLES }, (_, index) => {
    const angle = index + second / 15;
    const lon = 13.3 + 0.15 * ((index * 0.7548776662) % 1) + 0.003 * Math.sin(angle);
    const lat = 52.5 + 0.07 * ((index * 0.569840291) % 1) + 0.0018 * Math.cos(angle);
    const heading = Math.round((angle * 180) / Math.PI + 90) % 360;
    return `v${index},${second},${lon.toFixed(6)},${lat.toFixed(6)},13,${heading}\n`;
  });
  return `id,time,lon,lat,speed (m/s),heading\n${rows.join("")}`;
}

/** In the page: the milliseconds from each frame to the next, and those spent drawing one. */
async function watch(seconds: number) {
  const [gaps, scripts]: [number[], number[]] = [[], []];
  const request = window.requestAnimationFrame.bind(window);
  let before = NaN;
  window.requestAnimationFrame = (draw) =>
    request((now) => {
      const began = performance.now();
      draw(now);
      scripts.push(performance.now() - began);
      if (now > before) gaps.push(now - before);
      before = now;
    });
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  return { gaps, scripts };
}

const [server, browser] = [await new Server().start(), await launch()];
try {
  await server.record("s");
  await server.play("s", reports(0));
  const page = await openPage(browser, server, []);
  await page.goto(`${server.url}/#token=${TOKEN}`);
  await page.getByText(`${VEHICLES.toLocaleString("en")} agents`).waitFor();
  // The processor's time, unlike the clock's, says little of what else the machine is doing.
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const watched = page.evaluate(watch, SECONDS);
  for (let second = 1; second < SECONDS; second++) {
    await Promise.all([server.play("s", reports(second)), page.waitForTimeout(1000)]);
  }
  const { gaps, scripts } = await watched;
  const { metrics } = await session.send("Performance.getMetrics");
  const busy = 1000 * (metrics.find((it) => it.name === "TaskDuration")?.value ?? NaN);
  console.log(
    `the page's thread, all work included: ${(busy / gaps.length).toFixed(1)} ms a frame`,
  );
  for (const [name, times] of Object.entries({ "between frames": gaps, drawing: scripts })) {
    const at = (share: number) =>
      times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))]?.toFixed(1) ?? "-";
    console.log(`${name}: ${times.length}, median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`);
  }
} finally {
  await browser.close();
  await server.remove();
}
