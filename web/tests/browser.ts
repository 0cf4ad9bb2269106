// Gives tests pages in Chromium, and fails any test whose page logs an error or asks for another origin.

import {
  chromium,
  expect as playwrightExpect,
  type Browser,
  type BrowserContextOptions,
} from "@playwright/test";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

/** Waits for the page to come to the expected state. */
export const see = playwrightExpect.configure({ timeout: 60_000 });

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: process.env.RIPPLE_CHROMIUM ?? "/usr/bin/chromium",
  });
});
afterAll(() => browser.close());

export async function open(url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 960 }, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults: string[] = [];
  const home = url.startsWith("file:") ? url : new URL(url).origin;
  context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return { page, region: (name: string) => page.getByRole("region", { name, exact: true }) };
}
