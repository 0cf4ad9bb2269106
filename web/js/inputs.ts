// What callers pass, and its conversion to the analyzer's handles.

import { Build, Request, type Bytes, type Number as Stored, type Test } from "#wasm/analyzer.js";
import type { Hold } from "./analyzer.ts";
import { toBinary } from "./assembler.ts";
import { instantiate, type MakeImports } from "./imports.ts";
import { finish, type Control } from "./job.ts";
import { plain } from "./plain.ts";

/** A module in the binary or the text format, or a component. */
export type ModuleInput = Contents | DescribedModule;

interface DescribedModule {
  bytes: Contents;
  /** What reports and errors call it. */
  name?: string | undefined;
  /** Its source map, or the file that holds its DWARF. */
  debug?: Contents | undefined;
  /** The `.mjs` file that Dart wrote for it. */
  glue?: Contents | undefined;
}

type Contents = Uint8Array | ArrayBuffer | string;

/** A test as a suite stores it, which may also hold `Uint8Array`s, `bigint`s and functions. */
export type TestInput = Loose<Omit<Test, "imports">> & {
  imports?: Loose<Test["imports"]> | MakeImports;
};

type Loose<T> =
  | ([Bytes] extends [T] ? Uint8Array : never)
  | ([Stored] extends [T] ? bigint : never)
  | (T extends object ? { readonly [Key in keyof T]: Loose<T[Key]> } : T);

/** An array of tests, a JSON Lines suite, or recordings. */
export type SuiteInput = readonly TestInput[] | string | DescribedSuite | Recorded;

interface DescribedSuite {
  /** JSON Lines. */
  bytes: Contents;
  /** What errors call it. */
  name?: string | undefined;
  /** The files that its tests name with `{"path": …}`. */
  files?: Record<string, Contents> | undefined;
}

interface Recorded {
  /** The files that the recorder wrote while JavaScript tests ran. */
  recordings: readonly Contents[];
}

/** What one build may use in one test. */
export interface Limits {
  /** Wasm instructions. */
  steps?: number;
  /** Bytes past which `memory.grow` fails. */
  memory?: number;
  callDepth?: number;
  /** Bytes written to streams and files. */
  output?: number;
  /** For how many steps `check` follows values, once a test has reached a change. */
  trackedSteps?: number;
}

export interface Running extends Control {
  /** Without them, the module must be a test binary, and its own tests are run. */
  tests?: SuiteInput | undefined;
  /** The files that a test binary's own tests may read, by path. */
  files?: Record<string, Contents> | undefined;
  limits?: Limits | undefined;
}

export async function toBuild(hold: Hold, role: string, input: ModuleInput, { signal }: Control) {
  const isDescribed = typeof input === "object" && input !== null && "bytes" in input;
  const described: DescribedModule = isDescribed ? input : { bytes: input };
  const bytes = toBytes(role, described.bytes);
  const name = String(described.name ?? `${role}.${bytes[0] ? "wat" : "wasm"}`);
  const debug = described.debug === undefined ? undefined : toBytes("debug", described.debug);
  const glue = described.glue === undefined ? undefined : toBytes("glue", described.glue);
  const { binary, lines } = await toBinary(name, bytes);
  const build = hold(new Build());
  await finish(hold(build.load(name, binary, lines, debug, glue)), { signal });
  return build;
}

export function toBytes(role: string, input: Contents): Uint8Array {
  if (typeof input === "string") return new TextEncoder().encode(input);
  if (input instanceof ArrayBuffer) return new Uint8Array(input);
  if (ArrayBuffer.isView(input)) {
    return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  }
  throw new TypeError(`\`${role}\` must be a Uint8Array, an ArrayBuffer or a string`);
}

export function toRequest(role: string, { tests, files, limits = {} }: Running): Request {
  const given = plain(limits);
  if (tests === undefined) return withFiles(Request.own(role, given), Object.entries(files ?? {}));
  if (files) throw new TypeError("`files` is for a test binary's own tests: leave out `tests`");
  const described = typeof tests === "string" ? { bytes: tests } : tests;
  if (isDescribedSuite(described)) {
    const { bytes, name = role, files } = described;
    return Request.ofJsonLines(String(name), toBytes(role, bytes), files && toFiles(files), given);
  }
  if (isRecorded(tests)) {
    const named = tests.recordings.map((it, index) => [`recordings[${index}]`, it] as const);
    return withFiles(Request.recorded(role, given), named);
  }
  if (!Array.isArray(tests) || tests.some((test) => !test)) {
    throw new TypeError(`\`${role}\` must be an array of tests, JSON Lines, or \`{ recordings }\``);
  }
  return ofTests(role, tests, given);
}

function ofTests(role: string, tests: TestInput[], limits: unknown): Request {
  const stored = tests.map((test) =>
    plain(typeof test.imports === "function" ? { ...test, imports: undefined } : test),
  );
  const request = Request.ofTests(role, stored, limits);
  tests.forEach(({ imports }, index) => {
    if (typeof imports === "function") request.setImports(index, () => instantiate(imports));
  });
  return request;
}

function toFiles(files: Record<string, Contents>): Map<string, Uint8Array> {
  return new Map(Object.entries(files).map(([path, bytes]) => [path, toBytes(path, bytes)]));
}

function isDescribedSuite(tests: SuiteInput): tests is DescribedSuite {
  return typeof tests === "object" && tests !== null && "bytes" in tests;
}

function isRecorded(tests: SuiteInput): tests is Recorded {
  return Array.isArray((tests as Recorded | null)?.recordings);
}

function withFiles(request: Request, files: (readonly [string, Contents])[]): Request {
  for (const [path, contents] of files) request.addFile(path, toBytes(path, contents));
  return request;
}
