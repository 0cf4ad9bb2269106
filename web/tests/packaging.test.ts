// The package as users get it: installed outside the checkout, in Node and in a Vite app.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { build, createServer, preview } from "vite";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { open, see } from "./browser.ts";
import { call, DEMO, ROOT, scratch, spinner, succeed, words } from "./support.ts";

const APP = `import { check } from "wasm-ripple";
const report = await check(${JSON.stringify({ old: spinner(1), new: spinner(2), tests: [call("once", "spin", 1)] })});
const verdict = report.changes[0].verdict;
if (globalThis.document) document.body.textContent = verdict;
else console.log(verdict);`;

const TYPED = `import { check, type Verdict } from "wasm-ripple";
const tests = [{ name: "a", stdin: new Uint8Array(), calls: [{ export: "f", args: [1, 2n] }] }];
export const verdict: Verdict | undefined = (await check({ old: "", new: "", tests })).changes[0]?.verdict;
// @ts-expect-error A test has a name.
await check({ old: "", new: "", tests: [{}] });`;

let tarball: string;
beforeAll(() => {
  // npm runs `prepare` whenever it packs this folder, so a copy without scripts stands in for it.
  const manifest = { ...JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")), scripts: {} };
  const folder = scratch({ "package.json": JSON.stringify(manifest) });
  succeed(ROOT, "cp", "-R", "dist", folder);
  tarball = join(folder, succeed(folder, "npm", "pack", "--silent").trim());
});

async function expectToWork(source: string) {
  const root = scratch({
    "package.json": '{"type": "module"}',
    "app.js": APP,
    "typed.ts": TYPED,
    "index.html":
      '<link rel="icon" href="data:,"><script type="module" src="/app.js"></script><body>',
  });
  succeed(root, "npm", "install", "--no-audit", "--no-fund", source);
  expect(succeed(root, process.execPath, "app.js")).toBe("revealed\n");
  expect(succeed(root, "npx", "--no", "wasm-ripple", "check", ...words(DEMO))).toContain(
    "3 changes",
  );
  succeed(
    root,
    join(ROOT, "node_modules/.bin/tsc"),
    "--strict",
    "--noEmit",
    "--module",
    "nodenext",
    "typed.ts",
  );

  const config = { root, logLevel: "error" } as const;
  await build(config);
  for (const server of [await preview(config), await (await createServer(config)).listen()]) {
    onTestFinished(() => server.close());
    const { page } = await open(server.resolvedUrls?.local[0] ?? "");
    await see(page.locator("body")).toHaveText("revealed");
  }
}

test("the tarball works in Node, with npx, in TypeScript and in Vite", { timeout: 600_000 }, () =>
  expectToWork(tarball),
);

// It compiles the package from cold, which takes minutes.
test.runIf(process.env.RIPPLE_SLOW_TESTS)(
  "an install from git works too",
  { timeout: 3_600_000 },
  () => expectToWork(`git+${pathToFileURL(ROOT)}`),
);

test("publint and are-the-types-wrong find nothing", () => {
  expect(succeed(ROOT, "npx", "publint", "--strict", tarball)).toContain("All good");
  succeed(
    ROOT,
    "npx",
    "attw",
    tarball,
    "--profile",
    "esm-only",
    "--exclude-entrypoints",
    "analyzer.wasm",
    "assembler.wasm",
  );
});

test("the analyzer is under 1.9 MB gzipped", () => {
  const files = ["analyzer_bg.wasm", "analyzer.js"].map((name) =>
    readFileSync(join(ROOT, "dist/wasm", name)),
  );
  expect(gzipSync(Buffer.concat(files), { level: 9 }).length).toBeLessThan(1_900_000);
});
