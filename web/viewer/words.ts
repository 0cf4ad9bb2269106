// How the viewer says things.

import type { Bytes, Change, CheckedChange, Ending, Outputs, Place, Verdict } from "wasm-ripple";

/** From the lowest to the highest. */
export const VERDICTS: readonly Verdict[] = ["unreached", "executed", "infected", "revealed"];

export const MEANINGS: Record<Verdict, string> = {
  unreached: "the change never runs",
  executed: "it runs, and makes no difference",
  infected: "values differ, but no output shows it",
  revealed: "the difference reaches an output",
};

export function rank(verdict: Verdict): number {
  return VERDICTS.indexOf(verdict);
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function fileName(path: string): string {
  return path.split(/[/\\]/).at(-1) ?? path;
}

export function where({ file, line, function: name, offset }: Place): string {
  if (file !== null && line !== null) return `${fileName(file)}:${line}`;
  if (name === null) return "an unknown place";
  return offset === null ? name : `${name}@0x${offset.toString(16)}`;
}

export function title(change: Change): string {
  return change.line === null && change.name !== null
    ? `${change.name} (${change.kind})`
    : where(change);
}

export function finding({ verdict, tally, end, accepted }: CheckedChange): string {
  if (accepted) return `Accepted: ${accepted}`;
  const tests = (number: number, verb: string) =>
    `${count(number, "test")} ${verb}${number === 1 ? "s" : ""}`;
  switch (verdict) {
    case "unreached":
      return "No test runs it.";
    case "executed":
      return `${tests(tally.executed, "run")} it, but it never makes a difference.`;
    case "infected":
      return `${tests(tally.infected, "get")} a different value, but it dies${end ? ` at ${where(end)}` : ""}.`;
    case "revealed":
      return `${tests(tally.revealed, "show")} it in the output.`;
  }
}

/** Each output by its name, as text. */
export function outputTexts(outputs: Outputs): Map<string, string> {
  const results = outputs.results.map((it) => (Array.isArray(it) ? it.join(", ") : text(it.bytes)));
  const files = Object.entries(outputs.files);
  return new Map([
    ["result", results.join("\n")],
    ["stdout", text(outputs.stdout)],
    ["stderr", text(outputs.stderr)],
    ["imports", text(outputs.imports)],
    ...files.map(
      ([path, bytes]) => [`file ${path}`, bytes === null ? "removed" : text(bytes)] as const,
    ),
    ["ending", ending(outputs.ending)],
  ]);
}

function text(bytes: Bytes): string {
  if (typeof bytes === "string") return bytes;
  const escape = (byte: string) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return "base64" in bytes ? atob(bytes.base64).replace(/[^\n -~]/g, escape) : bytes.path;
}

function ending(ending: Ending): string {
  const spaced = (name: string) => name.replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`);
  switch (ending.kind) {
    case "exit":
      return ending.status === 0 ? "" : `exit status ${ending.status}`;
    case "trap":
      return `trap: ${spaced(ending.trap)}`;
    case "limit":
      return `stopped at a limit: ${spaced(ending.limit)}`;
    case "stuck":
      return `stopped: ${ending.cause}`;
  }
}
