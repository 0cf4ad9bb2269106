// The shell's examples.

import type { Page } from "@playwright/test";
import { expect, test } from "vitest";
import { expectAccessible, open, PHONE, see } from "./browser.ts";
import { shell } from "./shell.ts";

const typed = (page: Page) => page.getByRole("textbox", { name: "Try an input" });
const editor = (page: Page) => page.getByRole("textbox", { name: "The new build" });

/** Replaces the factor 20 on line 14 of the thermostat. */
async function typeFactor(page: Page, text: string) {
  await editor(page).getByText("20", { exact: true }).dblclick();
  await page.keyboard.insertText(text);
}

test("it opens on a finished example, with verdicts in the gutter and values in the source", async () => {
  const { page, region, button } = await open(shell());
  await see(region("Summary")).toContainText("The tests reveal 1 of 3 changes");
  for (const name of ["new line 4: executed", "new line 11: infected", "new line 20: revealed"]) {
    await see(button(name)).toBeVisible();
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
  await see(page.locator(".drawing svg")).toHaveCount(2);
  await expectAccessible(page);
});

test("a test can be stepped and played from the keyboard, and the source follows", async () => {
  const { page, region, button } = await open(shell());
  const current = page.locator(".row.current.new");
  await see(current).toContainText("int detour");
  await see(page.locator(".edge.lit[marker-end]")).toHaveCount(0);
  await button("Next step").press("Enter");
  await see(region("Ripple")).toContainText("postage.c:12 uses the value from postage.c:11");
  await see(page.locator(".edge.lit[marker-end]")).toHaveCount(1);
  await button("Play").press("Space");
  await see(current).toContainText("int zones");
  await button("Go to new line 11 in the ripple").press("Enter");
  await see(page.locator(".site.current")).toContainText("int detour");
});

test("Play is one press of Tab from a change, and Add keeps the focus", async () => {
  const { page, button } = await open(shell());
  await button(/^postage\.c:11/).press("ArrowDown");
  await see(button(/^postage\.c:20/)).toBeFocused();
  await see(page.locator(".site").first()).toContainText("price * 15");
  await page.keyboard.press("Tab");
  await see(button("Play")).toBeFocused();

  await typed(page).fill("quote(1, 2, 0)");
  await see(button("Add to suite")).toBeEnabled();
  await button("Add to suite").press("Enter");
  await see(typed(page)).toBeFocused();
});

test("a typed input shows what it adds, with control edges dashed, and joins the suite", async () => {
  const { page, region, button } = await open(shell());
  await typed(page).fill("quote(2000, 0, 0)");
  await see(region("Try an input")).toContainText("It takes postage.c:4 from executed to revealed");
  await see(region("Try an input")).toContainText(/over [1-9]\d* new dependence/);
  await see(page.locator(".picture .edge.control").first()).not.toHaveCSS(
    "stroke-dasharray",
    "none",
  );
  await see(page.locator(".picture .edge.data").first()).toHaveCSS("stroke-dasharray", "none");
  await button("Add to suite").click();
  await see(region("Summary")).toContainText("The tests reveal 2 of 3 changes");
});

test("a call may be typed loosely, a mistake is quoted, and the input stays selected", async () => {
  const { page, region, button } = await open(shell());
  const ripple = region("Ripple").getByRole("heading");
  for (const [text, name] of [
    ["quote(2000 0 0)", "quote(2000, 0, 0)"],
    ["quote(2000, 30, true)", "quote(2000, 30, 1)"],
    ["quote(2000, 0, 0);", "quote(2000, 0, 0)"],
  ] as const) {
    await typed(page).fill(text);
    await see(ripple).toContainText(name);
    await see(region("Try an input")).toContainText("from executed to revealed");
  }
  await button(/^postage\.c:20/).click();
  await see(ripple).toHaveText("postage.c:20 in quote(2000, 0, 0)");

  await typed(page).fill("quote(2000, heavy, 0)");
  await see(page.locator(".answers")).toHaveText("heavy is not a number");
  await typed(page).fill("quote(2000)");
  await see(page.locator(".answers")).toHaveText(/^quote takes 3/);
});

test("a call is added once however often it is sent, and tests can be removed", async () => {
  const { page, region, button } = await open(shell());
  for (let times = 0; times < 2; times++) {
    await typed(page).fill(`quote(2000,${" ".repeat(times)}0, 0)`);
    await see(page.locator(".answers")).toContainText(times ? "has this test already" : "It takes");
    await typed(page).press("Enter");
  }
  await see(region("Tests").getByRole("heading")).toHaveText("5 tests");
  await button("Remove the test quote(2000, 0, 0)").click();
  await button("Remove the test letter").click();
  await see(region("Tests").getByRole("heading")).toHaveText("3 tests");
  await button("Undo all my edits").click();
  await see(region("Tests").getByRole("heading")).toHaveText("4 tests");
});

test("the search finds an input that reveals the Rust example's change", async () => {
  const { region, button } = await open(shell());
  await button(/^Loan/).click();
  await see(region("Summary")).toContainText("The tests reveal 0 of 1 change");
  await see(region("Source")).toContainText("(yearly + 600) / 1200");
  await button("Search for a revealing one").click();
  await button(/^Add \d+ tests? to the suite/).click();
  await see(region("Summary")).toContainText("The tests reveal 1 of 1 change");
});

test("at 1280 px the whole of a loop's ripple is drawn, and told in plain words", async () => {
  const { page, region } = await open(shell("loan"), { viewport: { width: 1280, height: 720 } });
  const slider = page.getByRole("slider", { name: "Step" });
  const steps = Number(await slider.getAttribute("max"));
  for (let step = 0; step <= steps; step++) {
    await slider.fill(String(step));
    await see(region("Ripple")).not.toContainText(/… ≠|≠ …|has on |has …/);
  }
  const outside = await page.locator(".picture").evaluate((picture) => {
    const frame = picture.getBoundingClientRect();
    const boxes = [...picture.querySelectorAll(".edge, .site")].map((it) =>
      it.getBoundingClientRect(),
    );
    return boxes.filter(
      (it) => it.left < frame.left || it.right > frame.right || it.bottom > frame.bottom,
    );
  });
  expect(outside).toEqual([]);
});

test("the feature example has a survivor that a test at the bound catches", async () => {
  const { page, region, button } = await open(shell("checkout"));
  const bound = region("Changes").getByRole("button", { name: /checkout\.rs:13.*< could be <=/ });
  await bound.click();
  await see(button("new line 13: survived")).toBeVisible();
  await see(page).toHaveURL(/mutant=m\w+/);
  await typed(page).fill("total(100, 10)");
  await see(region("Try an input")).toContainText("checkout.rs:13 from survived to caught");
  await button("Add to suite").click();
  await see(region("Tests").getByRole("heading")).toHaveText("3 tests");
  await see(bound).toHaveCount(0);
});

test("the results and the mutants follow an edit of the WAT example", async () => {
  const { page, region, button } = await open(shell("thermostat"));
  await see(region("Summary")).toContainText("The tests reveal 0 of 1 change");
  await expectAccessible(page);
  await button(/^[1-9]\d* caught/).click();
  await see(page.locator(".new .verdicts [data-status=caught]")).toBeVisible();
  await see(page.getByRole("group", { name: "Outputs" })).toContainText(/differ.*mutant/);
  await button(/caught a slip/).click();
  await typeFactor(page, "1");
  await see(region("Summary")).toContainText("The tests reveal 1 of 1 change");
  await see(page.locator(".new .verdicts [data-status=revealed]")).toBeVisible();
  await see(region("Ripple")).toContainText("270 ≠ 18");
});

test("a mistake in the WAT is shown at its line, and the results are marked as out of date", async () => {
  const { page, region } = await open(shell("thermostat"));
  await see(region("Summary")).toContainText("The tests reveal");
  await typeFactor(page, "1x");
  await see(page.getByRole("alert")).toContainText("new.wat: line 14");
  await see(page.locator(".cm-line.mistake")).toContainText("1x");
  await see(region("Summary").getByRole("heading")).toHaveText("These results are out of date");
  await see(page.locator(".verdicts .disc")).toHaveCount(0);
  await typed(page).fill("heater(17, 20)");
  await see(page.locator(".answers")).toContainText("once both builds have been checked");

  await page.reload();
  await page.locator(".cm-line.mistake").click();
  for (const key of ["End", "ArrowLeft", "Backspace"]) await page.keyboard.press(key);
  await see(region("Summary")).toContainText("The tests reveal 1 of 1 change");
});

test("an endless loop gives one verdict everywhere, and starts no study", async () => {
  const { page, region, button } = await open(shell("thermostat"));
  await typeFactor(page, "20) (loop (br 0)");
  await see(region("Ripple")).toContainText("stopped at a limit");
  await see(region("Summary")).toContainText(/The tests reveal [1-9]/);
  const picked = region("Changes").locator("[aria-pressed=true] .badge");
  await see(region("Ripple").locator("header .badge")).toHaveText(await picked.innerText());
  await see(button("Run the study")).toBeVisible();
});

test("edits, added tests, the tab and the theme outlast a change of tab and a reload", async () => {
  const { page, region, button } = await open(shell("thermostat"));
  await typeFactor(page, "1");
  await see(region("Summary")).toContainText("The tests reveal 1 of 1 change");
  await typed(page).fill("heater(17, 20)");
  await button("Add to suite").click();
  await button("Dark theme").click();
  const expectKept = async () => {
    await see(editor(page)).toContainText("(i32.mul (i32.const 1)");
    await see(region("Tests")).toContainText("heater(17, 20)");
    await see(page.locator("html")).toHaveCSS("background-color", "rgb(13, 16, 23)");
  };
  await button(/^Postage/).click();
  await see(region("Summary")).toContainText("of 3 changes");
  await button(/^Thermostat/).click();
  await expectKept();
  await page.reload();
  await expectKept();
});

test("the study and the Leung–White curve are drawn, and the criteria explained", async () => {
  const { page } = await open(shell());
  await see(page.locator("svg[aria-label*=criterion]")).toContainText(/random.*flow.*\d+% of/);
  await see(page.locator("svg[aria-label*=break-even]")).toContainText("this suite");
  await see(page.locator(".chart dt")).toContainText(["du", "prop", "flow"]);
});

test("the theme follows the system and the button, and a phone needs no sideways scroll", async () => {
  const options = { colorScheme: "dark", viewport: { width: 380, height: 800 } } as const;
  const { page, button } = await open(shell(), options);
  await see(page.locator("html")).toHaveCSS("background-color", "rgb(13, 16, 23)");
  await button("Light theme").click();
  await see(page.locator("html")).toHaveCSS("background-color", "rgb(244, 245, 248)");
  await see(page.locator(".site")).toHaveCount(3);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
});

test("on a phone, picking and playing keep the current line and site in view", async () => {
  const { page, button } = await open(shell(), PHONE);
  const expectInView = async (line: string, text: string) => {
    await see(page.locator(".site.current")).toContainText(text);
    await see(page.locator(".site.current")).toBeInViewport({ ratio: 0.9 });
    await see(page.locator(line)).toBeInViewport({ ratio: 0.9 });
  };
  await button(/^postage\.c:20/).click();
  await expectInView(".row.current.new", "price * 15");
  await button(/^postage\.c:11/).click();
  await button("Play").click();
  await expectInView(".row.current.new", "int zones");

  await button(/^Thermostat/).click();
  await button("Play").click();
  await expectInView(".new .cm-line.current", "(if (i32.gt_s");
});

test.for([
  ["the page's script", /assets\/index.*\.js/, "postage", "script has not loaded"],
  ["the worker", /assets\/worker/, "postage", "The analyzer's script could not be run"],
  ["the analyzer", /analyzer_bg/, "postage", "could not load its analyzer"],
  ["an example", /loan.*\.wasm/, "loan", "The Loan example could not be loaded"],
  ["the editor", /assets\/editor/, "thermostat", "The editor's script could not be loaded"],
  ["the charts' script", /assets\/plots/, "postage", "The chart's script could not be loaded"],
] as const)("%s failing to load gives a message", async ([, blocked, tab, message]) => {
  const { page } = await open(shell(tab), { blocked });
  await see(page.getByRole("alert").first()).toContainText(message);
});
