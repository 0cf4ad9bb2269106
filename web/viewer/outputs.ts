// A test's outputs as text.

import type { Both, Bytes, Ending, Outputs } from "wasm-ripple";
import { both } from "./sources.ts";

/** Each output by its name. */
export function outputTexts(outputs: Outputs): Map<string, string> {
  const results = outputs.results.map((it) => {
    if (Array.isArray(it)) return it.join(", ");
    return "bytes" in it ? text(it.bytes) : JSON.stringify(it.value);
  });
  const files = Object.entries(outputs.files);
  return new Map([
    ...results.map((it, index) => [results.length > 1 ? `result ${index + 1}` : "result", it]),
    ["stdout", text(outputs.stdout)],
    ["stderr", text(outputs.stderr)],
    ["imports", text(outputs.imports)],
    ...files.map(([path, bytes]) => [`file ${path}`, bytes === null ? "removed" : text(bytes)]),
    ["ending", ending(outputs.ending)],
  ] as [string, string][]);
}

/** Where two texts first differ, and where each agrees with the other again or its line ends. */
export function firstDifference(texts: Both<string>) {
  if (texts.old === texts.new) return undefined;
  let start = 0;
  while (texts.old[start] === texts.new[start]) start += 1;
  // Never cut a surrogate pair in two.
  if (!texts.old.slice(0, start).isWellFormed()) start -= 1;
  const rests = both((side) => [
    ...(/^[^\n]{0,2000}\n?/u.exec(texts[side].slice(start))?.[0] ?? ""),
  ]);
  while (rests.old.length > 0 && rests.old.at(-1) === rests.new.at(-1)) {
    rests.old.pop();
    rests.new.pop();
  }
  return { start, ends: both((side) => start + rests[side].join("").length) };
}

function text(bytes: Bytes): string {
  if (typeof bytes === "string") return bytes;
  const escape = (byte: string) => `\\x${byte.charCodeAt(0).toString(16)}`;
  return "base64" in bytes ? atob(bytes.base64).replace(/[\x80-\xff]/g, escape) : bytes.path;
}

function ending(ending: Ending): string {
  const spaced = (name: string) => name.replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`);
  switch (ending.kind) {
    case "exit":
      return `exit status ${ending.status}`;
    case "trap":
      return `trap: ${spaced(ending.trap)}`;
    case "limit":
      return `stopped at a limit: ${spaced(ending.limit)}`;
    case "stuck":
      return `stopped: ${ending.cause}`;
  }
}
