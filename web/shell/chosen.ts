// Makes builds and a suite of the user's files.

import type { Side } from "wasm-ripple";
import { fileName } from "../viewer/paths.ts";
import { hasExtension, textOf, type ChosenFile } from "./files.ts";
import { build, suiteOf, testsOf, type Build, type Inputs, type SourceFile } from "./inputs.ts";

export type Role = Side | "tests";

/** The files of one role. */
export interface Chosen {
  /** The module, or the suite. */
  main?: ChosenFile | undefined;
  others: ChosenFile[];
}

export const NOTHING: Chosen = { others: [] };

const MAGIC = [0, 0x61, 0x73, 0x6d];
const NAMED_FILES = 4;

/** A new module or suite replaces the old one, and a file replaces any other with its path. */
export function withFiles(role: Role, chosen: Chosen, files: ChosenFile[]): Chosen {
  const canBeMain = (file: ChosenFile) =>
    role === "tests" ? isSuite(file, files) : isModule(file);
  const candidates = files.filter(canBeMain);
  // A folder of sources may hold other modules, which are no reason to replace the one at hand.
  const isFolderOfSources = role !== "tests" && chosen.main && files[0]?.path.includes("/");
  if (candidates.length > 1 && !isFolderOfSources) {
    const names = candidates.slice(0, NAMED_FILES).map((it) => it.path);
    const noun = role === "tests" ? "suites" : "modules";
    throw new Error(`There are several ${noun} here (${names.join(", ")}). Choose one by itself.`);
  }
  const others = [...chosen.others, ...files.filter((it) => !candidates.includes(it))];
  return {
    main: candidates.length === 1 ? candidates[0] : chosen.main,
    others: [...new Map(others.map((it) => [it.path, it])).values()],
  };
}

export function withoutFile({ main, others }: Chosen, file: ChosenFile): Chosen {
  return { main: main === file ? undefined : main, others: others.filter((it) => it !== file) };
}

export function debugFileOf({ others }: Chosen): ChosenFile | undefined {
  return others.findLast(isDebugFile);
}

export function buildOf(module: ChosenFile, debug: ChosenFile | undefined): Build {
  const bytes = isBinary(module) || !hasExtension(module, "wat") ? module.bytes : textOf(module);
  return build(fileName(module.path), bytes, debug?.bytes);
}

export function sourcesOf({ main, others }: Chosen): SourceFile[] {
  const isLater = (file: ChosenFile) => main !== undefined && file.modified > main.modified;
  return others.map((file) => ({ ...file, isLater: isLater(file) }));
}

/** As on the command line: a suite with the files that it names, recordings, or else inputs. */
export function testsIn({ main, others }: Chosen): Inputs["tests"] {
  const byPath = (path: (file: ChosenFile) => string) =>
    Object.fromEntries(others.map((file) => [path(file), file.bytes]));
  if (main) {
    const files = byPath((file) => relativeTo(main.path, file.path));
    return { name: fileName(main.path), bytes: textOf(main), files };
  }
  const recordings = others.filter((it) => hasExtension(it, "recording")).sort(inPathOrder);
  if (recordings.length > 0) return { recordings: recordings.map((it) => it.bytes) };
  if (others.length === 0) return undefined;
  const tests = others.toSorted(inPathOrder).map(({ path }) => ({ name: path, stdin: { path } }));
  return suiteOf(
    "Tests",
    tests,
    byPath((file) => file.path),
  );
}

export function areSame(one: ChosenFile, other: ChosenFile): boolean {
  const { length } = one.bytes;
  return other.bytes.length === length && one.bytes.every((it, at) => it === other.bytes[at]);
}

function isModule(file: ChosenFile): boolean {
  return (
    !isDebugFile(file) &&
    (hasExtension(file, "wasm", "wat") || (isBinary(file) && !hasExtension(file, "o")))
  );
}

function isBinary({ bytes }: ChosenFile): boolean {
  return MAGIC.every((byte, index) => bytes[index] === byte);
}

function isDebugFile(file: ChosenFile): boolean {
  return hasExtension(file, "map", "debug", "dwarf", "debug.wasm");
}

/** A JSON file among others is an input, unless it begins with a test. */
function isSuite(file: ChosenFile, all: ChosenFile[]): boolean {
  if (hasExtension(file, "jsonl", "ndjson")) return true;
  if (all.length === 1 && hasExtension(file, "json")) return true;
  const start = textOf({ bytes: file.bytes.subarray(0, 1 << 16) }).trimStart();
  const [first] = testsOf(start.split("\n", 1)[0] ?? "");
  return ["calls", "stdin", "args"].some((field) => first !== undefined && field in first);
}

/** The path by which a suite names a file. */
function relativeTo(suite: string, path: string): string {
  const [from, to] = [suite.split("/").slice(0, -1), path.split("/")];
  // A file that was chosen by itself, or in a folder of its own, is taken to lie beside the suite.
  if (from[0] !== to[0]) return path;
  const shared = [...from, undefined].findIndex((part, index) => part !== to[index]);
  return [...from.slice(shared).map(() => ".."), ...to.slice(shared)].join("/");
}

function inPathOrder(one: ChosenFile, other: ChosenFile): number {
  return one.path < other.path ? -1 : 1;
}
