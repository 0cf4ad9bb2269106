// Reads what `check --html` or `check --json` wrote. An HTML report's script is never run.

import type { CheckReport, Page } from "wasm-ripple";
import { textOf, type ChosenFile } from "./files.ts";

const FORMAT_VERSION = 1;

export function readReport(file: ChosenFile): Page {
  const text = textOf(file);
  const html = text.trimStart().startsWith("<") ? text : "";
  const json = /<script type="application\/json" id="page">([^<]*)/.exec(html)?.[1] ?? text;
  const refusal = `${file.path}: this is no report of \`check --html\` or \`check --json\``;
  let stored;
  try {
    stored = JSON.parse(json) as Page | CheckReport | null;
  } catch (cause) {
    throw new Error(refusal, { cause });
  }
  if (typeof stored?.formatVersion !== "number") throw new Error(refusal);
  if (stored.formatVersion !== FORMAT_VERSION) {
    throw new Error(
      `${file.path}: its format is version ${stored.formatVersion}, and this shell reads ${FORMAT_VERSION}`,
    );
  }
  const page = "check" in stored ? stored : pageOf(stored);
  if (![page.check?.changes, page.check?.tests].every(Array.isArray)) throw new Error(refusal);
  return page;
}

export const NO_RESULTS: CheckReport = {
  formatVersion: FORMAT_VERSION,
  changes: [],
  tests: [],
  notes: [],
  interrupted: false,
};

export function pageOf(check: CheckReport, sources: Page["sources"] = { old: {}, new: {} }): Page {
  const builds = { old: "", new: "" };
  return { formatVersion: FORMAT_VERSION, builds, check, ripples: [], outputs: [], sources };
}
