// Bundles the page into the host's crate, with the licences of the packages that are in it.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLE_DIR = "../host/page";

const result = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/main.css", out: "style" },
    { in: "src/index.html", out: "index" },
  ],
  outdir: BUNDLE_DIR,
  loader: { ".html": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  lineLimit: 500,
  metafile: true,
});

const packageDirs = new Set<string>();
for (const input of Object.keys(result.metafile.inputs)) {
  const dir = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0];
  if (dir) packageDirs.add(dir);
}
// This one has its dependencies built in, so they are not among the inputs.
for (const name of Object.keys(manifestOf("node_modules/react-diff-view").dependencies)) {
  packageDirs.add(`node_modules/${name}`);
}
writeFileSync(`${BUNDLE_DIR}/licences.txt`, [...packageDirs].sort().map(licenceOf).join("\n\n"));

interface Manifest {
  name: string;
  version: string;
  license: string;
  dependencies: Record<string, string>;
}

function manifestOf(dir: string): Manifest {
  return JSON.parse(readFileSync(`${dir}/package.json`, "utf8"));
}

function licenceOf(dir: string): string {
  const { name, version, license } = manifestOf(dir);
  const file = readdirSync(dir).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file`);
  const text = readFileSync(`${dir}/${file}`, "utf8").replaceAll("\r\n", "\n");
  return `==== ${name} ${version} (${license})\n\n${text.trim()}\n`;
}
