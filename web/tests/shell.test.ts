import type { Page } from "@playwright/test";
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { open, see } from "./browser.ts";
import { BIN, call, DEMO, MARKUP, native, scratch, spinner, words } from "./support.ts";

let server: ChildProcessWithoutNullStreams;
let url: string;
beforeAll(async () => {
  server = spawn(process.execPath, [BIN, "shell"]);
  url = /http:\S+/.exec(String(await once(server.stdout, "data")))?.[0] ?? "";
});
afterAll(() => server.kill());

const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name });

async function drop(page: Page, zone: string, files: Record<string, string>) {
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await page.getByText(zone, { exact: true }).dispatchEvent("drop", { dataTransfer });
}

test("it opens on a finished example, with verdicts in the gutter and values in the source", async () => {
  const { page, region } = await open(url);
  await see(region("Changes")).toContainText("The tests reveal 1 of 3 changes");
  for (const name of ["new line 4: executed", "new line 11: infected", "new line 20: revealed"]) {
    await see(button(page, name)).toBeVisible();
  }
  await see(page.locator(".row.edited.infected code")).toHaveText([
    /metres \/ 50;600$/,
    /metres \/ 40;750$/,
  ]);
  await see(page.locator(".site")).toHaveText([/600 ≠ 750/, /30600 ≠ 30750/, /both: 0✕ dies/]);
  const tops = await page
    .locator(".site")
    .evaluateAll((sites) => sites.map((it) => it.getBoundingClientRect().top));
  expect(tops).toEqual([...new Set(tops)].sort((a, b) => a - b));
});

test("a test can be stepped and played from the keyboard, and the source follows", async () => {
  const { page, region } = await open(url);
  await page.getByRole("slider", { name: "Step" }).press("Home");
  await see(page.locator(".row.current")).toContainText("int detour");
  await see(page.locator(".edge.lit[marker-end]")).toHaveCount(0);
  await button(page, "Next step").press("Enter");
  await see(region("Ripple")).toContainText("postage.c:12 uses the value from postage.c:11");
  await see(page.locator(".edge.lit[marker-end]")).toHaveCount(1);
  await button(page, "Play").press("Space");
  await see(page.locator(".row.current")).toContainText("int zones");
  await button(page, "Go to new line 11 in the ripple").press("Enter");
  await see(page.locator(".site.current")).toContainText("int detour");
});

test("a typed input shows what it adds, with control edges dashed, and joins the suite", async () => {
  const { page, region } = await open(url);
  await page.getByRole("textbox", { name: "Try an input" }).fill("quote(2000, 0, 0)");
  await see(region("Try an input")).toContainText("It takes postage.c:4 from executed to revealed");
  await see(region("Try an input")).toContainText(/over [1-9]\d* new dependence/);
  await see(page.locator(".picture .edge.control").first()).not.toHaveCSS(
    "stroke-dasharray",
    "none",
  );
  await see(page.locator(".picture .edge.data").first()).toHaveCSS("stroke-dasharray", "none");
  await button(page, "Add to suite").click();
  await see(region("Changes")).toContainText("The tests reveal 2 of 3 changes");
});

test("the search finds an input that reveals the Rust example's change", async () => {
  const { page, region } = await open(url);
  await button(page, /^Loan/).click();
  await see(region("Changes")).toContainText("The tests reveal 0 of 1 change");
  await see(region("Source")).toContainText("(yearly + 600) / 1200");
  await button(page, "Search for a revealing one").click();
  await button(page, /^Add \d+ tests? to the suite/).click();
  await see(region("Changes")).toContainText("The tests reveal 1 of 1 change");
});

test("the results follow an edit of the WAT example, and outlast a mistake", async () => {
  const { page, region } = await open(url);
  await button(page, /^Thermostat/).click();
  await see(region("Changes")).toContainText("The tests reveal 0 of 1 change");
  await page
    .getByRole("textbox", { name: "The new build" })
    .getByText("20", { exact: true })
    .dblclick();
  await page.keyboard.type("1");
  await see(region("Changes")).toContainText("The tests reveal 1 of 1 change");
  await see(page.locator(".new .verdicts [data-verdict=revealed]")).toBeVisible();
  await page.keyboard.type("x");
  await see(page.getByRole("alert")).toContainText("new.wat: line 14");
  await see(region("Ripple")).toContainText("270 ≠ 18");
});

test("the study and the Leung–White curve are drawn", async () => {
  const { page } = await open(url);
  await see(page.locator("svg[aria-label*=criterion]")).toContainText(/random.*flow.*\d+% of/);
  await see(page.locator("svg[aria-label*=break-even]")).toContainText("this suite");
});

test("the theme follows the system and the button, and a phone needs no sideways scroll", async () => {
  const { page } = await open(url, { colorScheme: "dark", viewport: { width: 380, height: 800 } });
  await see(page.locator("html")).toHaveCSS("background-color", "rgb(13, 16, 23)");
  await button(page, "Light theme").click();
  await see(page.locator("html")).toHaveCSS("background-color", "rgb(244, 245, 248)");
  await see(page.locator(".site")).toHaveCount(3);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
});

test("compiled modules are shown with the sources that are given", async () => {
  const { page, region } = await open(url);
  await button(page, "Your files").click();
  await page.getByLabel("Old build").setInputFiles(DEMO.old);
  await page.getByLabel("New build").setInputFiles(DEMO.new);
  await page.locator(".zone", { hasText: ".jsonl" }).locator("input").setInputFiles(DEMO.tests);
  await see(region("Source")).toContainText("There is no source");
  await page.getByLabel("New build").setInputFiles(DEMO.new.replace(/wasm$/, "c"));
  await see(region("Source")).toContainText("int detour = metres / 40;");
});

test("markup in a dropped file's name or source stays text", async () => {
  const { page, region } = await open(url);
  await button(page, "Your files").click();
  await drop(page, "Old build", { "old.wat": spinner(1) });
  await drop(page, "New build", { [`${MARKUP}.wat`]: `\uFEFF${spinner(2)} ;; ${MARKUP}\r\n` });
  await drop(page, "Tests", {
    "tests.jsonl": `\uFEFF\r\n${JSON.stringify(call(MARKUP, "spin", 1))}\r\n`,
  });
  await see(region("Source")).toContainText(`${MARKUP}.wat`);
  await see(region("Source")).toContainText(`;; ${MARKUP}`);
  await see(region("Ripple")).toContainText("The outputs differ");
  await see(page.locator("img")).toHaveCount(0);
});

test("a long check can be cancelled, and the next one runs", async () => {
  const { page, region } = await open(url);
  await button(page, "Your files").click();
  await drop(page, "Old build", { "old.wat": spinner(1) });
  await drop(page, "New build", { "new.wat": spinner(2) });
  await drop(page, "Tests", { "tests.jsonl": JSON.stringify(call("long", "spin", 0)) });
  await button(page, "Cancel").click();
  await see(page.getByRole("alert")).toHaveText("Cancelled.");
  await drop(page, "Tests", { "tests.jsonl": JSON.stringify(call("short", "spin", 1)) });
  await see(region("Changes")).toContainText("The tests reveal 1 of 1 change");
});

test("a saved report opens, as HTML or JSON, and another file is refused by name", async () => {
  const html = join(scratch(), "report.html");
  const json = native("check", ...words(DEMO), "--json", "--html", html).stdout;
  const { page, region } = await open(url);
  await button(page, "Your files").click();
  await page.getByLabel("Or a saved report").setInputFiles(html);
  await see(region("Ripple")).toContainText("The difference dies at postage.c:13");
  await drop(page, "Or a saved report", { "report.json": json });
  await see(region("Ripple")).toContainText("does not hold this test's ripple");
  await drop(page, "Or a saved report", { "notes.json": "{}" });
  await see(page.getByRole("alert")).toContainText("notes.json: this is no report");
});
