// The short way to type a test: `quote(20, 30, 0)`, a line of a suite, or else standard input.

import type { Argument, Call, Test } from "wasm-ripple";

const STRING = String.raw`"(?:\\.|[^"\\])*"`;
const CALL = new RegExp(String.raw`\s*([^\s(){};]+)\s*\(((?:${STRING}|[^")])*)\)\s*;?\s*`, "gy");
/** Commas between arguments are optional. */
const ARGUMENT = new RegExp(
  String.raw`${STRING}|\{(?:${STRING}|[^"{}]|\{[^{}]*\})*\}|[^\s,]+`,
  "g",
);
const NUMBER = /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)$|^0x[\da-f]+$/i;

/** What is not typed, such as a program's arguments, is as in the model. Errors quote the text. */
export function parseTest(typed: string, model: Test): Test {
  const text = typed.trim();
  if (text.startsWith('{"') && text.includes('"name"')) return parseJson(text, "line of a suite");
  if (!model.calls) return { ...model, name: text, stdin: typed.replaceAll("\\n", "\n") };
  const found = [...text.matchAll(CALL)];
  if (found.map(([whole]) => whole).join("") !== text) {
    throw new Error(`Type a call, such as \`${spellTest(model)}\``);
  }
  const calls = found.map(([, exported = "", args = ""]): Call => {
    const known = model.calls?.find((it) => it.export === exported);
    return { ...known, export: exported, args: (args.match(ARGUMENT) ?? []).map(parseArgument) };
  });
  // However a call is spaced, it is the same test.
  return { ...model, name: spellTest({ name: "", calls }), calls };
}

export function spellTest(test: Test): string {
  const calls = test.calls?.map(
    (call) => `${call.export}(${(call.args ?? []).map((it) => JSON.stringify(it)).join(", ")})`,
  );
  const input = typeof test.stdin === "string" ? test.stdin.replaceAll("\n", "\\n") : undefined;
  return calls?.join("; ") ?? input ?? JSON.stringify(test);
}

function parseArgument(text: string): Argument {
  if (text === "true" || text === "false") return Number(text === "true");
  if (/^["{]/.test(text)) return parseJson(text, "argument");
  if (!NUMBER.test(text)) throw new Error(`\`${text}\` is not a number`);
  // A suite holds as a string what a JSON number cannot: bits, NaN, -0, or over 15 digits.
  const number = Number(text);
  const isExact = Number.isFinite(number) && !/^(0x|[-+]?\d{16,}$)/i.test(text);
  return isExact && !Object.is(number, -0) ? number : text.toLowerCase();
}

function parseJson<Value>(text: string, what: string): Value {
  try {
    return JSON.parse(text) as Value;
  } catch (cause) {
    throw new Error(`\`${text}\` is not a whole ${what}`, { cause });
  }
}
