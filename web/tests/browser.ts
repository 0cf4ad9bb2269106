// Gives tests pages in Chromium, and fails any test whose page logs an error or asks for another origin.

import {
  chromium,
  expect as playwrightExpect,
  type Browser,
  type BrowserContextOptions,
  type Page,
} from "@playwright/test";
import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

/** Waits for the page to come to the expected state. */
export const see = playwrightExpect.configure({ timeout: 60_000 });

export const PHONE = { viewport: { width: 390, height: 844 } };

interface Options extends BrowserContextOptions {
  /** Requests that fail, as they would on a bad network. */
  blocked?: RegExp;
}

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: process.env.RIPPLE_CHROMIUM ?? "/usr/bin/chromium",
  });
});
afterAll(() => browser.close());

export async function open(url: string, { blocked, ...options }: Options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 960 }, ...options });
  context.setDefaultTimeout(60_000);
  if (blocked) await context.route(blocked, (route) => route.abort());
  const page = await context.newPage();
  const faults: string[] = [];
  const home = url.startsWith("file:") ? url.replace(/#.*/, "") : new URL(url).origin;
  context.on("console", (message) => {
    const isExpected = blocked && message.text().includes("net::ERR_FAILED");
    if (message.type() === "error" && !isExpected) faults.push(message.text());
  });
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return {
    page,
    region: (name: string) => page.getByRole("region", { name, exact: true }),
    button: (name: string | RegExp) => page.getByRole("button", { name }),
  };
}

/** Fails on whatever axe-core finds serious or critical, in either theme. */
export async function expectAccessible(page: Page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
    const serious = violations.filter((it) => it.impact === "serious" || it.impact === "critical");
    const nodes = serious.flatMap(({ nodes }) => nodes.map((it) => [it.html, it.failureSummary]));
    expect(nodes).toEqual([]);
  }
}
