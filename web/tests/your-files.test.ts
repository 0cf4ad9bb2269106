// The shell on the user's own files.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectAccessible, open, see } from "./browser.ts";
import { twoUtils } from "./programs.ts";
import { shell } from "./shell.ts";
import { call, DEMO, MARKUP, native, ROOT, scratch, spinner, succeed, words } from "./support.ts";

const SHORT = JSON.stringify(call("short", "spin", 1));

async function openYourFiles() {
  const opened = await open(shell("files"));
  const { page } = opened;
  const zone = (name: string) => page.locator(".zones").getByRole("group", { name });
  const pick = (name: string, path: string) => zone(name).getByLabel("Files").setInputFiles(path);
  const pickFolder = (name: string, path: string) =>
    zone(name).getByLabel("Folder").setInputFiles(path);
  const drop = async (name: string, files: Record<string, string>) => {
    const dataTransfer = await page.evaluateHandle((files) => {
      const transfer = new DataTransfer();
      for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
      return transfer;
    }, files);
    await zone(name).dispatchEvent("drop", { dataTransfer });
  };
  const dropSpinners = async () => {
    await drop("Old build", { "old.wat": spinner(1) });
    await drop("New build", { "new.wat": spinner(2) });
  };
  const pickAll = async (files: typeof DEMO) => {
    await pick("Old build", files.old);
    await pick("New build", files.new);
    await pick("Tests", files.tests);
  };
  const alert = page.getByRole("alert");
  return { ...opened, zone, pick, pickFolder, pickAll, drop, dropSpinners, alert };
}

test("sources come from folders, each change shows its own, and a reload keeps them", async () => {
  const files = twoUtils();
  const { page, region, button, pick, pickAll, pickFolder } = await openYourFiles();
  await pickAll(files);
  await see(region("Source")).toContainText("There is no source");
  await pickFolder("Old build", join(files.folder, "old"));
  await pickFolder("New build", join(files.folder, "new"));
  const expectSources = async () => {
    await see(button(/^net\/util\.c:2/)).toContainText("x * 20; // send");
    await see(button(/^disk\/util\.c:2/)).toContainText("x * 30; // store");
  };
  await expectSources();
  await expectAccessible(page);
  await page.reload();
  await expectSources();
  // Another module keeps the sources.
  await pick("New build", files.new);
  await expectSources();
});

test("a source that could be either of two files is not shown", async () => {
  const files = twoUtils();
  const { region, alert, pick, pickAll } = await openYourFiles();
  await pickAll(files);
  await pick("New build", join(files.folder, "new/net/util.c"));
  await see(alert).toContainText("util.c. Several files have that name");
  await see(region("Source")).toContainText("There is no source");
});

test.for([
  ["their digests", "-gdwarf-5", /compiled from other text/],
  ["their times", "-gdwarf-4", /written after the module|may be swapped/],
] as const)("swapped sources are known by %s, and not shown", async ([, flag, message]) => {
  const files = twoUtils(flag);
  const { region, alert, pickAll, pickFolder } = await openYourFiles();
  await pickAll(files);
  await pickFolder("Old build", join(files.folder, "new"));
  await pickFolder("New build", join(files.folder, "old"));
  await see(alert).toContainText([message, message]);
  await see(region("Source")).toContainText("There is no source");
});

test("a suite may be named .json, and may name files", async () => {
  const reader = (step: number) => `(module (memory (export "memory") 1)
    (func (export "malloc") (param i32) (result i32) (i32.const 8))
    (func (export "first") (param i32 i32) (result i32)
      (i32.mul (i32.load8_u (local.get 0)) (i32.const ${step}))))`;
  const calls = [{ export: "first", args: [{ bytes: { path: "inputs/a.txt" } }] }];
  const folder = scratch({
    "suite.json": JSON.stringify({ name: "a", calls }),
    "inputs/a.txt": "a",
  });
  const { region, alert, drop, pick, pickFolder } = await openYourFiles();
  await drop("Old build", { "old.wat": reader(1) });
  await drop("New build", { "new.wat": reader(2) });
  await pick("Tests", join(folder, "suite.json"));
  await see(alert).toContainText("suite.json:1: inputs/a.txt is not among the files");
  await pickFolder("Tests", folder);
  await see(region("Ripple").locator(".output pre")).toHaveText(["97", "194"]);
});

test("test binaries need no suite", async () => {
  const source = (factor: number) =>
    `fn double(x: u32) -> u32 { x * ${factor} }\n#[test] fn doubles() { assert_eq!(double(2), 4) }`;
  const folder = scratch({ "old/lib.rs": source(2), "new/lib.rs": source(3) });
  const { region, pick } = await openYourFiles();
  for (const side of ["Old", "New"]) {
    const built = join(folder, side.toLowerCase());
    succeed(built, "rustc", "--test", "--target=wasm32-wasip1", "-g", "lib.rs");
    await pick(`${side} build`, join(built, "lib.wasm"));
  }
  await see(region("Summary")).toContainText("The edit breaks 1 test");
  await see(region("Ripple")).toContainText("The test passed, and now fails");
});

test("what is wrong with the files is said, with the side and the file", async () => {
  const { region, alert, button, drop, dropSpinners } = await openYourFiles();
  await drop("Old build", { "notes.txt": "hello" });
  await see(alert).toContainText("Old build: notes.txt is no WebAssembly module");
  await button("Remove notes.txt").click();
  await see(alert).toHaveCount(0);

  await drop("Old build", { "a.wat": spinner(1) });
  await drop("New build", { "a.wat": spinner(1) });
  await see(alert).toContainText("the same module");
  await drop("New build", { "a.wat": "hello" });
  await see(alert).toContainText("New build: a.wat: it is not WebAssembly");
  await dropSpinners();
  await see(alert).toContainText("no suite was given");
  await drop("Tests", { "mine.jsonl": SHORT });
  await see(region("Summary")).toBeVisible();
  await drop("Tests", { "mine.jsonl": `${SHORT}\n\n{"name": }` });
  await see(alert).toContainText("mine.jsonl:3:");
  await see(region("Summary")).toHaveCount(0);

  await drop("New build", { "a.wat": spinner(1), "b.wat": spinner(2) });
  await see(alert.first()).toContainText(
    "New build: There are several modules here (a.wat, b.wat)",
  );
  await button("Dismiss").click();
  await see(alert).toHaveCount(1);
});

test("a file that is edited after it was chosen stays as it was, until it is chosen again", async () => {
  const fresh = join(scratch({ "new.wat": spinner(2) }), "new.wat");
  const { region, zone, drop, pick } = await openYourFiles();
  await pick("New build", fresh);
  await see(zone("New build")).toContainText("new.wat");
  writeFileSync(fresh, spinner(30));
  await drop("Old build", { "old.wat": spinner(1) });
  await drop("Tests", { "tests.jsonl": SHORT });
  await see(region("Source")).toContainText("(i32.const 2)");
  await pick("New build", fresh);
  await see(region("Source")).toContainText("(i32.const 30)");
});

test("a folder can be dropped", async () => {
  const folder = scratch({ "build/deep/new.wat": spinner(2), "build/notes.txt": "" });
  const { page, zone } = await openYourFiles();
  const { x = 0, y = 0 } = (await zone("New build").boundingBox()) ?? {};
  const data = { items: [], files: [join(folder, "build")], dragOperationsMask: 1 };
  const input = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await input.send("Input.dispatchDragEvent", { type, x: x + 9, y: y + 9, data });
  }
  await see(zone("New build").getByRole("listitem")).toContainText([
    "build/deep/new.wat",
    "build/notes.txt",
  ]);
});

test("markup in a dropped file's name or source stays text", async () => {
  const { page, region, drop } = await openYourFiles();
  const name = MARKUP.replace("/", "");
  await drop("Old build", { "old.wat": spinner(1) });
  await drop("New build", { [`${name}.wat`]: `\uFEFF${spinner(2)} ;; ${MARKUP}\r\n` });
  await drop("Tests", {
    "tests.jsonl": `\uFEFF\r\n${JSON.stringify(call(MARKUP, "spin", 1))}\r\n`,
  });
  await see(region("Source")).toContainText(`${name}.wat`);
  await see(region("Source")).toContainText(`;; ${MARKUP}`);
  await see(region("Ripple")).toContainText("The outputs differ");
  await see(page.locator("img")).toHaveCount(0);
});

test("a long check can be cancelled and started again, and the next one runs", async () => {
  const { page, region, button, alert, drop, dropSpinners } = await openYourFiles();
  await dropSpinners();
  await drop("Tests", { "tests.jsonl": JSON.stringify(call("long", "spin", 0)) });
  await button("Cancel").press("Enter");
  await see(alert).toHaveText("Cancelled.");
  expect(await page.evaluate(() => document.activeElement === document.body)).toBe(false);
  await button("Start again").click();
  await see(button("Cancel")).toBeVisible();
  await drop("Tests", { "tests.jsonl": SHORT });
  await see(region("Summary")).toContainText("The tests reveal 1 of 1 change");
});

test("a saved report opens and names its builds, and another file is refused by name", async () => {
  const html = join(scratch(), "report.html");
  const json = native("check", ...words(DEMO), "--json", "--html", html).stdout;
  const { page, region, alert, drop, pick } = await openYourFiles();
  await pick("Or a saved report", html);
  await see(region("Ripple")).toContainText("The difference dies at postage.c:13");
  await see(page.locator(".builds")).toHaveText(`From ${DEMO.old} to ${DEMO.new}`);
  await drop("Or a saved report", { "report.json": json });
  await see(region("Ripple")).toContainText("does not hold this test's ripple");
  await drop("Or a saved report", { "notes.json": "{}" });
  await see(alert).toContainText("notes.json: this is no report");
});

test("a stored report with edits and mutants opens", async () => {
  const { region, pick } = await openYourFiles();
  await pick("Or a saved report", join(ROOT, "tests/stored/2/report.html"));
  await see(region("Summary")).toContainText("3 changes");
  await see(region("Source")).toContainText("if (grams >= 2000)");
  await see(region("Source")).toContainText("could be");
});

test("the reports of the first release open", async () => {
  const stored = (name: string) => join(ROOT, "tests/stored/1", name);
  const { region, drop, pick } = await openYourFiles();
  await pick("Or a saved report", stored("report.html"));
  await see(region("Source")).toContainText("(i32.mul (i32.const 20)");
  await see(region("Ripple")).toContainText("270 ≠ 360");
  await drop("Or a saved report", { "shard.json": readFileSync(stored("shard-2.json"), "utf8") });
  await see(region("Summary")).toContainText(/of 3 changes.*shard 2 of 2/);
});
