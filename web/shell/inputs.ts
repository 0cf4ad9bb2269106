// What the shell checks: two builds and their tests, with the user's edits to either.

import type { Both, Limits, Test } from "wasm-ripple";

export interface Build {
  /** Tells the worker whether it has loaded this build already. */
  id: number;
  name: string;
  bytes: Uint8Array | string;
  /** A source map, or a file of DWARF. */
  debug?: Uint8Array | undefined;
}

export interface Suite {
  name: string;
  /** JSON Lines. */
  bytes: string;
  /** The files that its tests name. */
  files: Record<string, Uint8Array>;
}

export interface Inputs extends Both<Build> {
  /** Without them, the builds must be test binaries. */
  tests: Suite | { recordings: Uint8Array[] } | undefined;
  limits?: Limits | undefined;
  /** Set if the changed lines are to be mutated. It has the sources to describe mutants by. */
  mutating?: Both<SourceFile[]> | undefined;
}

export interface SourceFile {
  path: string;
  bytes: Uint8Array | string;
  modified?: number;
  /** Whether it was written after the module, and so may not be what was compiled. */
  isLater?: boolean;
}

/** All that a tab opens. */
export interface Project {
  inputs: Inputs;
  sources: Both<SourceFile[]>;
}

/** What the user has done in a tab. */
export interface Edits {
  /** The text of an editable build. */
  texts: Partial<Both<string>>;
  added: Test[];
  /** The names of tests of the original suite. */
  removed: string[];
}

export const NO_EDITS: Edits = { texts: {}, added: [], removed: [] };

let builds = 0;

export function build(name: string, bytes: Build["bytes"], debug?: Uint8Array): Build {
  return { id: ++builds, name, bytes, debug };
}

export function isSuite(tests: Inputs["tests"]): tests is Suite {
  return tests !== undefined && "bytes" in tests;
}

export function suiteOf(name: string, tests: Test[], files: Suite["files"] = {}): Suite {
  return { name, bytes: tests.map((test) => JSON.stringify(test)).join("\n"), files };
}

/** The test on each line. A line that holds none is left for the analyzer to complain of. */
export function testsOf(jsonLines: string): (Test | undefined)[] {
  return jsonLines.split("\n").map((line) => {
    try {
      const test = JSON.parse(line.trim()) as Test | null;
      return typeof test?.name === "string" ? test : undefined;
    } catch {
      return undefined;
    }
  });
}

/** Removed tests leave blank lines, so that errors still give the lines of the file. */
export function editedSuite(suite: Suite, added: Test[], removed: string[]): Suite {
  if (added.length + removed.length === 0) return suite;
  const [tests, gone] = [
    testsOf(suite.bytes),
    new Set([...removed, ...added.map((it) => it.name)]),
  ];
  const isGone = (test: Test | undefined) => test !== undefined && gone.has(test.name);
  const lines = suite.bytes.split("\n").map((line, index) => (isGone(tests[index]) ? "" : line));
  return { ...suite, bytes: [...lines, suiteOf("", added).bytes].join("\n") };
}

/** A test takes the place of any other of its name. */
export function withTests(edits: Edits, tests: Test[]): Edits {
  const byName = new Map([...edits.added, ...tests].map((test) => [test.name, test]));
  return { ...edits, added: [...byName.values()] };
}

export function withoutTest(edits: Edits, name: string): Edits {
  const added = edits.added.filter((test) => test.name !== name);
  return { ...edits, added, removed: [...edits.removed, name] };
}
