// Runs tests/*.test.ts, or the files in tests/ whose names begin with an argument.
// The variable WAYSIDE is the path of the program.

import { build } from "esbuild";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import process from "node:process";

const chosen = process.argv.slice(2);
const isChosen = (name) =>
  chosen.length > 0 ? chosen.some((it) => name.startsWith(it)) : name.endsWith(".test.ts");
const names = readdirSync("tests").filter((name) => name.endsWith(".ts") && isChosen(name));
if (names.length === 0) throw new Error("no test has such a name");

const outdir = "node_modules/.cache/tests";
await build({
  entryPoints: names.map((name) => `tests/${name}`),
  outdir,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  sourcemap: "inline",
});
const files = names.map((name) => `${outdir}/${name.replace(/\.ts$/, ".mjs")}`);
const flags = ["--enable-source-maps", "--test", "--test-concurrency=1", "--test-reporter=spec"];
process.exit(spawnSync(process.execPath, [...flags, ...files], { stdio: "inherit" }).status ?? 1);
