// The page that `check --html` writes.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { expectAccessible, open, PHONE, see } from "./browser.ts";
import { printer, twoUtils } from "./programs.ts";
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

function writeReport(files: Files, ...options: string[]): string {
  const report = join(scratch(), "report.html");
  expect(native("check", ...words(files), ...options, "--html", report)).toMatchObject({
    status: 0,
  });
  return report;
}

const urlOf = (file: string) => pathToFileURL(file).href;
const openReport = (files: Files) => open(urlOf(writeReport(files)));

/** Sixteen changes, far apart in one file. The last three have no test. */
function sixteenChanges(): Files {
  const module = (factor: number) => {
    const definition = (_: unknown, at: number) =>
      `(func (export "f${at}") (result i32)\n  (i32.const ${factor * (at + 1)}))${"\n;; filler".repeat(14)}`;
    return `(module\n${Array.from({ length: 16 }, definition).join("\n")}\n)`;
  };
  const tests = Array.from({ length: 13 }, (_, at) => call(`test ${at}`, `f${at}`));
  return writePair(module(100), module(101), tests);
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
  await see(region("Summary")).toContainText("The tests reveal 1 of 3 changes");
  await see(region("Ripple")).toContainText("The difference dies at postage.c:13");
  await page.getByRole("button", { name: /^postage\.c:20/ }).click();
  await see(region("Ripple")).toContainText("The outputs differ");
});

test("what needs a test comes first, the counts filter, and the diff shows hunks", async () => {
  const { page, region, button } = await openReport(sixteenChanges());
  const verdicts = region("Changes").locator(".badge");
  await see(verdicts).toHaveText([...Array(3).fill("unreached"), ...Array(13).fill("revealed")]);
  await see(page.locator(".row.edited.new")).toHaveCount(16);
  await see(button("new line 210: unreached")).toBeInViewport();
  await expectAccessible(page);

  await button(/^3 unreached/).click();
  await see(verdicts).toHaveCount(3);
  await see(page.locator(".row.edited.new")).toHaveCount(3);
  await button(/^Show .* more lines/)
    .first()
    .press("Enter");
  await see(page.locator(".row.edited.new")).toHaveCount(16);
});

test("two files of one name have different titles, and the weaker comes first", async () => {
  const { region } = await openReport(twoUtils());
  await see(region("Changes").locator(".place")).toHaveText(["disk/util.c:2", "net/util.c:2"]);
  await see(region("Source").getByRole("heading")).toContainText(["disk/util.c", "net/util.c"]);
  await see(region("Source").getByRole("group", { name: "new/net/util.c" })).toContainText(
    /x \* 2; \/\/ send.*x \* 20; \/\/ send/,
  );
});

test("a change and a test have addresses, which reload and Back keep", async () => {
  const { page, region, button } = await openReport(DEMO);
  const heading = region("Ripple").getByRole("heading");
  await button(/^postage\.c:20/).click();
  const id = await button(/^postage\.c:20/)
    .locator(".id")
    .innerText();
  await see(page).toHaveURL(new RegExp(`#change=${id}$`));
  await see(page.locator(".position")).toContainText("1 /");
  await region("Tests").getByRole("button", { name: "letter" }).click();
  await page.reload();
  await see(heading).toHaveText("postage.c:11 in letter");
  await page.goBack();
  await see(heading).toContainText("postage.c:20");
  await page.goto(`${page.url()}0`);
  await see(region("Summary")).toContainText(
    `names the change ${id}0, which is not in these results`,
  );
});

test("a report says that it is a shard or was interrupted, and a damaged one says so", async () => {
  const report = writeReport(DEMO, "--shard", "1/2");
  const html = readFileSync(report, "utf8");
  writeFileSync(report, html.replace('"interrupted":false', '"interrupted":true'));
  const { page, region } = await open(urlOf(report));
  await see(region("Summary")).toContainText(/was interrupted.*shard 1 of 2/);
  writeFileSync(report, html.slice(0, html.length / 2));
  await page.reload();
  await see(page.locator("body")).toContainText("this file was cut short");
});

test("every differing test has both outputs, with the difference marked and visible", async () => {
  const lead = "line\\n".repeat(100);
  const old = printer(`${lead}total 5\\n`, 508);
  const fresh = printer(`${lead}total 5\\r\\n\\u{202e}`, 512);
  const tests = Array.from({ length: 40 }, (_, at) => ({ name: `test ${at}` }));
  const { page, region, button } = await openReport(writePair(old, fresh, tests));
  await button(/^test 39/).click();
  await see(region("Ripple")).toContainText("does not hold this test's ripple");
  const stdout = page.getByRole("group", { name: "stdout" });
  await see(stdout.locator(".old")).toHaveText(/^old….*total 5↵\s$/s);
  await see(stdout.locator(".new")).toHaveText(/^new….*total 5\\r↵\s\\u\{202e\}$/s);
  await see(stdout.locator(".new mark")).toHaveText("\\r");
  await stdout.getByRole("button", { name: "Show more" }).press("Enter");
  await see(stdout.locator(".new")).toHaveText(/^new(line↵\s){100}total/);
  await see(stdout).toBeFocused();
});

test("on a phone, no name or path is cut, and nothing scrolls sideways", async () => {
  const name = "parses_a_very_long_name_".repeat(4);
  const files = writePair(spinner(1), spinner(2), [call(name, "spin", 1)], `${name}.wat`);
  const { page, region } = await open(urlOf(writeReport(files)), PHONE);
  await see(region("Ripple")).toContainText("The outputs differ");
  const cut = await page
    .locator("html, .place, .tests .name, h3, h4 button")
    .evaluateAll((all) =>
      all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.outerHTML),
    );
  expect(cut).toEqual([]);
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
