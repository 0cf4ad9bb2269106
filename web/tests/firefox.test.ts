// A smoke test in Firefox. Playwright drives only its own build of that, so Puppeteer drives this one.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { expect, onTestFinished, test } from "vitest";
import { shell } from "./shell.ts";
import { DEMO, native, scratch, words } from "./support.ts";

test("the shell and a report work in Firefox", { timeout: 300_000 }, async () => {
  const executablePath = process.env.RIPPLE_FIREFOX ?? "/usr/bin/firefox-esr";
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const faults: unknown[] = [];
  page.on("pageerror", (error) => faults.push(error));
  const see = (text: string) => page.waitForSelector(`::-p-text(${JSON.stringify(text)})`);

  await page.goto(shell());
  await see("The tests reveal 1 of 3 changes");
  await page.type("#typed", "quote(2000, 0, 0)");
  await page.locator("::-p-text(Add to suite)").click();
  await see("The tests reveal 2 of 3 changes");
  await page.reload();
  await see("The tests reveal 2 of 3 changes");

  const report = join(scratch(), "report.html");
  native("check", ...words(DEMO), "--html", report);
  await page.goto(pathToFileURL(report).href);
  await page.locator(".findings ::-p-text(postage.c:20)").click();
  await see("The outputs differ");
  expect(faults).toEqual([]);
});
