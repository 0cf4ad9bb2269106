// How the viewer says things.

import type { Verdict } from "wasm-ripple";
import type { Status } from "./findings.ts";

/** From the lowest to the highest. */
export const VERDICTS: readonly Verdict[] = ["unreached", "executed", "infected", "revealed"];

export const MEANINGS: Record<Status, string> = {
  unreached: "never runs",
  executed: "runs, and nothing differs",
  infected: "values differ, unseen",
  revealed: "a test shows it",
  survived: "a slip that no test sees",
  caught: "a slip that a test sees",
};

/** What became of an edit. */
export const ACCOUNTS = {
  change: "changes the code",
  sameCode: "it compiles to the same code",
  noCode: "only comments or layout",
  testCode: "test code",
  notInBuild: "it goes into no build",
};

/** Characters that draw nothing, pass for a space, or reorder the text around them. */
export const INVISIBLE = /(?![ \t])[\p{Cc}\p{Cf}\p{Z}]/u;

/** The value of a call or a bulk instruction, whose effects are not one number. */
export const OPAQUE = "…";

export function rank(verdict: Verdict): number {
  return VERDICTS.indexOf(verdict);
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** The user's text, with each invisible character spelt out. */
export function printable(text: string): string {
  return text.replace(new RegExp(INVISIBLE, "gu"), escaped);
}

export function escaped(character: string): string {
  const named: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0" };
  return named[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/** Where a branch went, if that is what the value says: "to line 6", or "into library code". */
export function destination(value: string): string | undefined {
  return /^on ((?:in)?to .*)/.exec(value)?.[1];
}

/** One build's value at a site, to fit in a box. */
export function shortValue(value: string | null): string {
  if (value === null) return "not run";
  if (value === OPAQUE) return "runs";
  return printable(destination(value)?.replace(/^(in)?to/, "→") ?? value);
}
