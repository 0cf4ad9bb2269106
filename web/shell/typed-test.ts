// The short way to type a test: `quote(20, 30, 0)`, a line of a suite, or else standard input.

import type { Test } from "wasm-ripple";

const CALL = /^([^\s({]+)\((.*)\)$/s;

/** What is not typed, such as a program's arguments, is as in the model. */
export function parseTest(typed: string, model: Test): Test {
  const name = typed.trim();
  if (name.startsWith('{"') && name.includes('"name"')) return JSON.parse(name) as Test;
  if (!model.calls) return { ...model, name, stdin: typed.replaceAll("\\n", "\n") };
  const calls = name.split(/(?<=\))\s*;\s*/).map((call) => {
    const [, exported, args] = CALL.exec(call) ?? [];
    if (exported === undefined) throw new Error(`Type a call, such as ${spellTest(model)}`);
    // An integer too long for a JavaScript number goes as a string.
    const exact = args?.replace(
      /"(?:\\.|[^"\\])*"|(?<![\d.])(-?\d{16,})(?![\d.e])/g,
      (all, long) => (long ? `"${long}"` : all),
    );
    const known = model.calls?.find((it) => it.export === exported);
    return { ...known, export: exported, args: JSON.parse(`[${exact}]`) };
  });
  return { ...model, name, calls };
}

export function spellTest(test: Test): string {
  const calls = test.calls?.map(
    (call) => `${call.export}(${(call.args ?? []).map((it) => JSON.stringify(it)).join(", ")})`,
  );
  const input = typeof test.stdin === "string" ? test.stdin.replaceAll("\n", "\\n") : undefined;
  return calls?.join("; ") ?? input ?? JSON.stringify(test);
}
