// The console, as its users work it, against the real server.

import assert from "node:assert/strict";
import {
  button,
  clickMap,
  editor,
  exported,
  FAST,
  HEADER,
  region,
  rulesOf,
  scenario,
  signIn,
} from "./scenario";
import { TOKEN } from "./server";

scenario(
  "sign in, draw a zone, mend a rule, activate it, and open a match",
  async (page, server) => {
    const [id, note] = ["<img src=x onerror=alert(1)>", "<b id=bold>note</b>"];
    const report = (time: number, lon: number, speed: number) =>
      `${id},2026-03-01T08:00:0${time}Z,${lon},52.5,${speed},${note}\n`;
    const header = "id,time,lon,lat,speed_kmh,note\n";
    await server.play(
      "s",
      header + report(0, 13.399, 30) + "parked,2026-03-01T08:00:00Z,13.401,52.5,0,\n",
    );

    await page.goto(server.url);
    await page.getByLabel("Token").fill("a-wrong-token");
    await button(page, "Sign in").click();
    await page.getByText("No user has this token").waitFor();
    await page.getByLabel("Token").fill(TOKEN);
    await page.keyboard.press("Enter");
    await page.getByText("2 agents").waitFor();

    // The map is fitted to the two, so its middle is between them.
    await button(page, "Draw a zone").click();
    for (const [across, down] of [
      [-60, -60],
      [60, -60],
      [60, 60],
      [-60, 60],
      [-60, -60],
    ] as const)
      await clickMap(page, across, down);
    await editor(page).getByText("enters_zone_1").waitFor();
    assert.match(
      await editor(page).innerText(),
      /^region zone_1 = wkt\("POLYGON\(\(13\.399\d+ 52\.500\d+, 13\.400/,
    );

    await editor(page).press("Control+End");
    await page.keyboard.insertText("# größer\nwhere speed > 50 emit note = v.note");
    await page.getByText("is a plain number").waitFor();
    assert.equal(
      (await page.locator(".cm-lintRange-error").allInnerTexts()).join(""),
      "speed > 50",
    );
    assert.ok(await button(page, "Activate").isDisabled());
    await button(page, "Fix").click();
    await page.getByText("Compiles").waitFor();
    await button(page, "Backtest").click();
    await page.getByText("Backtest: 0 matches").waitFor();
    await button(page, "Activate").click();
    await page.getByRole("switch", { name: "Run enters_zone_1", checked: true }).waitFor();
    assert.match(await rulesOf(server, "enters_zone_1"), /where speed > 50 km\/h emit/);

    await server.play("s", header + report(1, 13.3995, 55) + report(2, 13.4, 60));
    await page.getByLabel("1 match", { exact: true }).waitFor();
    const row = region(page, "Alerts").getByRole("listitem");
    assert.ok((await row.innerText()).includes(id) && (await row.innerText()).includes(note));
    await row.click();
    const evidence = region(page, "Evidence");
    await evidence.getByRole("img", { name: "Speed over time" }).waitFor();
    await evidence.locator("summary").click();
    await evidence.getByRole("row").filter({ hasText: "60 km/h" }).getByText(note).waitFor();
    await page.getByLabel("Moment of the replay").press("End");
    await evidence.getByRole("figure").first().getByText("60", { exact: true }).first().waitFor();
    assert.equal(await page.locator("main img, #bold").count(), 0);
    const { features } = JSON.parse(await exported(page, "the events", "GeoJSON")) as {
      features: { geometry: { type: string } }[];
    };
    assert.equal(features[0]?.geometry.type, "LineString");
  },
);

scenario("all of it works from the keyboard", async (page, server) => {
  await server.play("s", `${HEADER}van,0,-100,0,10,90\ncar,0,-80,0,5,90\nbus,0,100,0,0,90\n`);
  await signIn(page, server);
  await page.getByText("3 agents").waitFor();
  assert.ok(!page.url().includes(TOKEN));
  const { keyboard } = page;

  await keyboard.press("z");
  await page.getByText("Click the zone's first corner").waitFor();
  await button(page, "Draw a circle").press("Enter");
  await page.getByText("Click the centre").waitFor();
  await keyboard.press("Space");
  await page.getByText("Click the edge").waitFor();
  await keyboard.press("ArrowRight");
  await page.waitForFunction(() => !document.querySelector(".leaflet-pan-anim"));
  await keyboard.press("Space");
  await page.getByText("Compiles").waitFor();
  await keyboard.press("Control+End");
  await keyboard.type("emit pace = spe");
  await page
    .getByRole("option", { name: /^speed/ })
    .first()
    .click();
  await keyboard.press("Control+Enter");
  await page.getByRole("switch", { checked: true }).waitFor();
  assert.match(await rulesOf(server, "enters_zone_1"), /circle\(\(.*emit pace = speed$/s);

  await keyboard.press("/");
  await keyboard.type("van");
  await keyboard.press("Enter");
  await region(page, "Vehicle").getByRole("row", { name: "car front 20 m 3.1 s" }).waitFor();
  assert.equal(await page.locator(".sectors > div").count(), 14);
  await keyboard.press("Escape");

  await server.play("s", `${HEADER}van,10,0,0,10,90\n`);
  await region(page, "Alerts").getByRole("listitem").waitFor();
  await keyboard.press("j");
  await region(page, "Evidence").getByText("pace").waitFor();
  await keyboard.press("Escape");
  await page.locator(".match:focus").waitFor();
  await page.getByRole("switch").press("Space");
  await page.getByRole("switch", { checked: false }).waitFor();
  await keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
});

scenario(
  "a lost connection is told, and no match is missed or counted twice",
  async (page, server) => {
    await server.ask("PUT streams/s/rules/fast", FAST);
    await server.play("s", `${HEADER}a,1,0,0,25,0\n`);
    await signIn(page, server);
    await page.getByLabel("1 match", { exact: true }).waitFor();
    await server.play("s", `${HEADER}b,2,0,0,25,0\n`);
    await page.getByLabel("2 matches").waitFor();

    // It is far later than the others, so the chart is counted anew in longer windows.
    await server.play("s", `${HEADER}late,3000,0,0,25,0\n`);
    await page.getByText("A bar is 2 min").waitFor();

    await server.stop();
    await page.getByText("Connection lost").waitFor();
    await page.route("**/v1/**", (route) => route.abort());
    await server.start();
    await server.play("s", `${HEADER}c,3001,0,0,25,0\n`);
    await page.unrouteAll();
    await page.getByText("Connection lost").waitFor({ state: "detached" });
    await page.getByLabel("4 matches").waitFor();
    await page.locator(".match").nth(3).waitFor();
    assert.deepEqual(await page.locator(".match .details").allInnerTexts(), [
      "c",
      "late",
      "b",
      "a",
    ]);

    await server.ask("POST users/admin/token");
    await page.getByText("Your token no longer holds").waitFor();
  },
);

scenario("a misspelt column is told of by a backtest, and on activating", async (page, server) => {
  await server.play("s", `${HEADER}a,1,0,0,25,0\n`);
  await signIn(page, server);
  await page.getByText("1 agent", { exact: true }).waitFor();
  await page.keyboard.press("n");
  await editor(page).press("Control+End");
  await page.keyboard.insertText("rule slip each v when v(sped > 20)");
  const warning = page.getByText(/Warning in line 6.* no event of this stream has had sped/);
  await button(page, "Backtest").click();
  await page.getByText("Backtest: 0 matches").waitFor();
  await warning.waitFor();
  await button(page, "Activate").click();
  await page.getByRole("switch", { checked: true }).waitFor();
  await warning.waitFor();
});

scenario("exports hold every match, and no formula", async (page, server) => {
  await server.ask(
    "PUT streams/s/rules/all",
    "rule all each v when v() emit note = v.note, rule_id = v.ref",
  );
  const many = Array.from({ length: 150 }, (_, index) => `v${index},2,1,2,,\n`).join("");
  await server.play(
    "s",
    `id,time,x,y,note,ref\n=1+1,1,-3,4,"@SUM(A1),""x""",12345678901234567891\n${many}`,
  );
  await signIn(page, server);
  await button(page, "Show older").click();
  await region(page, "Alerts").getByText("=1+1").waitFor();
  assert.equal(await page.locator(".match").count(), 151);

  const lines = (await exported(page, "the alerts", "CSV")).trimEnd().split("\n");
  assert.equal(lines[0], "id,rule,start,end,at,v,x,y,note,rule_id");
  assert.equal(lines[1]?.slice(16), `,all,1,1,1,'=1+1,-3,4,"'@SUM(A1),""x""",12345678901234567891`);
  assert.equal(lines.length, 152);
  const { features } = JSON.parse(await exported(page, "the alerts", "GeoJSON")) as {
    features: { geometry: unknown }[];
  };
  assert.deepEqual(
    [features.length, features[0]?.geometry],
    [151, { type: "Point", coordinates: [-3, 4] }],
  );
});

scenario(
  "on a phone, a block of cells is drawn and backtested",
  async (page, server) => {
    await server.play(
      "s",
      'id,time,loc\na,8:00:00,"(10,10)"\nb,8:00:01,"(14,16)"\nc,8:00:02,"(12,13)"\n',
    );
    await signIn(page, server);
    await page.getByText("3 agents").waitFor();
    await button(page, "Draw a block of cells").click();
    await clickMap(page, -32, -32);
    await clickMap(page, 32, 32);
    await editor(page).getByText("box").waitFor();
    assert.match(await editor(page).innerText(), /^region zone_1 = box\(\(11, 12\), \(13, 14\)\)/);
    await button(page, "Backtest").click();
    await page.getByText("Backtest: 1 match").waitFor();
    assert.equal(await page.locator(".match .details").innerText(), "c");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  },
  { viewport: { width: 390, height: 800 }, colorScheme: "dark" },
);

scenario(
  "every rule of the library's gallery that needs no file compiles",
  async (page, server) => {
    await server.play("s", `${HEADER}a,1,0,0,25,0\n`);
    await server.ask("PUT streams/s/rules/forward_collision", FAST);
    await signIn(page, server);
    for (const title of [
      "Forward collision",
      "Standing",
      "Sudden stop",
      "Silent",
      "Tailgating",
      "Statement",
      "Together",
    ]) {
      await button(page, /^(Rule l|L)ibrary$/).click();
      await button(page, new RegExp(`^${title} `)).click();
      await button(page, "Use this rule").click();
    }
    await page
      .getByText(
        "forward_collision, standing, sudden_stop, silent, tailgating, statement, together",
      )
      .waitFor();

    // The name that it would take is in use.
    await button(page, "Activate").click();
    await page.getByRole("dialog", { name: "Replace its rules?" }).waitFor();
    await button(page, "Cancel").click();
    assert.equal(await rulesOf(server, "forward_collision"), FAST);
    await button(page, "Close the editor").click();
    await button(page, "Discard").click();
    await region(page, "Subscriptions").waitFor();
  },
);

scenario(
  "an administrator makes a stream and a user, who sees only theirs",
  async (page, server) => {
    await signIn(page, server);
    await button(page, "Streams").click();
    await button(page, "New stream").click();
    await page.getByLabel("Name").fill("fleet");
    await page.getByRole("combobox", { name: "Clock" }).selectOption("recorded");
    await page.getByLabel("out of order").fill("soon");
    await button(page, "Make the stream").click();
    await page.getByRole("alert").getByText("soon").waitFor();
    await page.getByLabel("out of order").fill("1 s");
    await button(page, "Make the stream").click();
    const [fleet, buffer] = [
      region(page, "fleet"),
      Buffer.from(`${HEADER}a,1,0,0,5,0\nb,never,0,0,5,0\na,2,0,5,5,0\n`),
    ];
    await fleet
      .locator("input[type=file]")
      .setInputFiles({ name: "events.csv", mimeType: "text/csv", buffer });
    await page.getByText("took 2 events. Set aside: 1 unreadable").waitFor();
    await fleet.getByText("Records set aside").click();
    await fleet.getByRole("cell", { name: "unreadable" }).waitFor();

    await button(page, "Users").click();
    await button(page, "New user").click();
    await page.getByLabel("Name").fill("dispatch");
    await page.getByLabel("Streams, with commas").fill("fleet");
    await button(page, "Make the user").click();
    await page.goto(await page.locator("pre", { hasText: "#token=" }).innerText());
    await button(page, "Sign out dispatch").waitFor();
    await page.reload();
    await page.getByText("1 agent", { exact: true }).waitFor();
    assert.deepEqual(
      await page.getByLabel("Stream", { exact: true }).getByRole("option").allInnerTexts(),
      ["fleet"],
    );
    assert.equal(await button(page, "Users").count(), 0);
    await button(page, "Sign out dispatch").click();
    await page.reload();
    await page.getByLabel("Token").waitFor();
  },
);

scenario("a subscription shows its net, and says why it did not fire", async (page, server) => {
  await server.ask("PUT streams/s/rules/fast", FAST);
  await server.play("s", `${HEADER}slow,1,0,0,12,0\n`);
  await signIn(page, server);
  await page.getByText("1 agent", { exact: true }).waitFor();
  await button(page, /^1 fast/).click();
  await button(page, "Explain").click();
  await page.getByText("The numbers are the tokens").waitFor();
  await page.waitForFunction(
    () => document.querySelector<HTMLImageElement>(".net img")?.naturalWidth,
  );
  await button(page, "Why did it not fire?").click();
  await page.getByLabel("Agent").fill("slow");
  await button(page, "Ask").click();
  await page.getByRole("row", { name: "No speed > 20 m/s speed = 12 m/s" }).waitFor();
});

scenario("feeds, outlets and a stopped subscription show their states", async (page, server) => {
  await server.ask("PUT streams/s/rules/dated", "rule dated each v when v(weekday = mon)");
  await server.ask("PUT streams/s/rules/fast", FAST);
  await server.ask("PUT streams/s/feeds/roadside", '{"kind": "udp", "port": 0}');
  await server.ask("PUT outlets/hook", JSON.stringify({ url: `${server.url}/hook`, paused: true }));
  await server.play("s", `${HEADER}a,1,0,0,25,0\n`);
  await signIn(page, server);
  await region(page, "Subscriptions")
    .getByText(/^Stopped: .*dates/)
    .waitFor();
  await button(page, "Streams").click();
  await page.getByRole("row", { name: "roadside udp Up" }).waitFor();
  await page.getByRole("row", { name: `hook ${server.url}/hook Paused 1` }).waitFor();
});
