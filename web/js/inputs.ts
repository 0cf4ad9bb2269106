// What callers pass, and its conversion to the analyzer's handles.

import { Build, Request, type Bytes, type Number as Stored, type Test } from "#wasm/analyzer.js";
import { ImportInstance, type MakeImports } from "./imports.ts";
import type { Control } from "./job.ts";
import { toJsonLines } from "./json-lines.ts";

/** A module in the binary or the text format. Reports and errors call it by its name. */
export type ModuleInput = ModuleBytes | { name: string; bytes: ModuleBytes };
type ModuleBytes = Uint8Array | ArrayBuffer | string;

/** A test as a suite stores it, which may also hold `Uint8Array`s, `bigint`s and functions. */
export type TestInput = Loose<Omit<Test, "imports">> & {
  imports?: Loose<Test["imports"]> | MakeImports;
};

type Loose<T> =
  | ([Bytes] extends [T] ? Uint8Array : never)
  | ([Stored] extends [T] ? bigint : never)
  | (T extends object ? { readonly [Key in keyof T]: Loose<T[Key]> } : T);

/** An array of tests, or the text of a JSON Lines suite. */
export type SuiteInput = readonly TestInput[] | string;

/** What one build may use in one test. */
export interface Limits {
  /** Wasm instructions. */
  steps?: number;
  /** Bytes past which `memory.grow` fails. */
  memory?: number;
  callDepth?: number;
  /** Bytes written to streams and files. */
  output?: number;
}

export interface Running extends Control {
  tests: SuiteInput;
  limits?: Limits | undefined;
}

export function toBuild(role: string, input: ModuleInput): Build {
  const isNamed = typeof input === "object" && input !== null && "name" in input;
  const bytes = toBytes(role, isNamed ? input.bytes : input);
  return new Build(isNamed ? String(input.name) : `${role}.${bytes[0] ? "wat" : "wasm"}`, bytes);
}

export function toBytes(role: string, input: ModuleBytes): Uint8Array {
  if (typeof input === "string") return new TextEncoder().encode(input);
  if (input instanceof ArrayBuffer) return new Uint8Array(input);
  if (ArrayBuffer.isView(input)) {
    return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  }
  throw new TypeError(`\`${role}\` must be a Uint8Array, an ArrayBuffer or a string`);
}

export function toRequest(role: string, tests: SuiteInput, limits: Limits = {}): Request {
  if (typeof tests === "string") return new Request(role, tests, JSON.stringify(limits));
  if (!Array.isArray(tests as unknown) || tests.some((test) => !test)) {
    throw new TypeError(`\`${role}\` must be an array of tests, or JSON Lines`);
  }
  const request = new Request(role, toJsonLines(tests), JSON.stringify(limits));
  tests.forEach(({ imports }, index) => {
    if (typeof imports !== "function") return;
    request.setImports(index, { instantiate: () => new ImportInstance(imports) });
  });
  return request;
}
