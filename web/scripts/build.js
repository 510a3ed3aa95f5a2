// Writes the bundles that the program embeds. With `--check`, fails if the committed ones differ.

import { build } from "esbuild";
import console from "node:console";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";

const BUNDLES = {
  console: ["src/console/main.tsx", "../crates/wayside-server/src/console/bundle"],
  report: ["src/report/main.ts", "../crates/wayside/src/bin/wayside/report"],
};

/** The licence of every package that went into a bundle, as a comment. */
function notices(metafile) {
  const folder = (path) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
  const byText = new Map();
  for (const path of [...new Set(Object.keys(metafile.inputs).map(folder))].sort()) {
    if (path === undefined) continue;
    const file = readdirSync(path).find((name) => /^licen[sc]e/i.test(name));
    if (file === undefined) throw new Error(`${path} has no licence file`);
    const text = readFileSync(join(path, file), "utf8").replaceAll("\r", "").trim();
    byText.set(text, [...(byText.get(text) ?? []), path.slice("node_modules/".length)]);
  }
  const parts = [...byText].map(([text, names]) => `${names.join(", ")}\n\n${text}`);
  return parts.map((part) => `/*! ${part}\n*/\n`).join("");
}

const chosen = process.argv.slice(2).filter((it) => it !== "--check");
for (const [name, [entry, outdir]] of Object.entries(BUNDLES)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const { outputFiles, metafile } = await build({
    entryPoints: { [name]: entry },
    outdir,
    bundle: true,
    minify: true,
    target: "es2023",
    legalComments: "none",
    // Leaflet's styles name pictures for controls that we do not use.
    loader: { ".png": "empty" },
    metafile: true,
    write: false,
  });
  for (const { path, text } of outputFiles) {
    const content = path.endsWith(".js") ? text + notices(metafile) : text;
    if (existsSync(path) && readFileSync(path, "utf8") === content) continue;
    if (process.argv.includes("--check")) {
      console.error(`${path} is out of date: run \`npm run build\` in web/`);
      process.exitCode = 1;
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    }
  }
}
