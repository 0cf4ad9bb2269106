// The page that `check --html` writes.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { open, see } from "./browser.ts";
import {
  call,
  DEMO,
  MARKUP,
  native,
  ROOT,
  scratch,
  spinner,
  succeed,
  words,
  writePair,
  type Files,
} from "./support.ts";

function openReport(files: Files) {
  const report = join(scratch(), "report.html");
  expect(native("check", ...words(files), "--html", report)).toMatchObject({ status: 0 });
  return open(pathToFileURL(report).href);
}

test("the committed viewer is the build of its source; if not, run `npm run build:viewer`", () => {
  const folder = scratch();
  succeed(
    ROOT,
    "env",
    "NODE_ENV=production",
    "npm",
    "run",
    "build:viewer",
    "--",
    "--outDir",
    folder,
  );
  const committed = readFileSync(join(ROOT, "host/assets/viewer.js"), "utf8");
  expect(committed === readFileSync(join(folder, "viewer.js"), "utf8")).toBe(true);
  expect(committed).not.toMatch(/<\/script|<!--/i);
});

test("a report shows each change and its ripple with no other file", async () => {
  const { page, region } = await openReport(DEMO);
  await see(region("Changes")).toContainText("The tests reveal 1 of 3 changes");
  await see(region("Ripple")).toContainText("The difference dies at postage.c:13");
  await page.getByRole("button", { name: /^postage\.c:20/ }).click();
  await see(region("Ripple")).toContainText("The outputs differ");
});

test("the pages of shards merge into one, with the source and each shard's ripples", async () => {
  const tests = [call("first", "spin", 1), call("second", "spin", 2)];
  const [pair, folder] = [words(writePair(spinner(1), spinner(2), tests)), scratch()];
  const shards = [1, 2].map((index) => {
    const shard = join(folder, `${index}.html`);
    native("check", ...pair, "--shard", `${index}/2`, "--html", shard);
    return shard;
  });
  const report = join(folder, "report.html");
  const merged = native("merge", ...shards, "--json", "--html", report);
  expect(merged).toEqual(native("check", ...pair, "--json"));

  const { page, region } = await open(pathToFileURL(report).href);
  await see(region("Source")).toContainText("(i32.const 2)");
  for (const { name } of tests) {
    await page.getByRole("button", { name }).click();
    await see(region("Ripple")).toContainText(new RegExp(`${name}.*The outputs differ`));
  }
});

test("markup in a file name, a source line or a test's name stays text", async () => {
  const fresh = `${spinner(2)} ;; ${MARKUP} <!--`;
  const { page, region } = await openReport(
    writePair(spinner(1), fresh, [call(MARKUP, "spin", 1)], `${MARKUP}.wat`),
  );
  await see(region("Source")).toContainText(`${MARKUP}.wat`);
  await see(region("Source")).toContainText(`;; ${MARKUP} <!--`);
  await see(region("Tests")).toContainText(MARKUP);
  await see(page.locator("img")).toHaveCount(0);
});

test("10,000 tests and a ripple of 2,000 sites are drawn a part at a time", async () => {
  const chain = (first: number) => `(module (func (export "f") (param $x i32) (result i32)
    (if (local.get $x) (then (return (i32.const 0))))
    (local.set $x (i32.add (local.get $x) (i32.const ${first})))
    ${"(local.set $x (i32.add (local.get $x) (i32.const 1)))\n".repeat(2000)}(local.get $x)))`;
  const tests = Array.from({ length: 10_000 }, (_, at) => call(`test ${at}`, "f", at));
  const { page, region } = await openReport(writePair(chain(1), chain(2), tests));

  await page.getByRole("slider", { name: "Step" }).fill("1000");
  await see(page.locator(".site.current")).toContainText("1001 ≠ 1002");
  await see(page.locator(".row.current .number").last()).toHaveText("1003");
  expect(await page.locator("*").count()).toBeLessThan(15_000);
  await page.getByRole("searchbox").fill("test 9999");
  await see(region("Tests").getByRole("listitem")).toHaveCount(1);
});
