// What the tests of the package and the pages share. `scripts/test-web` builds what they need.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BIN = join(ROOT, "dist/js/bin.js");
const NATIVE = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug/wasm-ripple");

export type Files = Record<"old" | "new" | "tests", string>;

export const DEMO: Files = {
  old: join(ROOT, "host/assets/demo/old/postage.wasm"),
  new: join(ROOT, "host/assets/demo/new/postage.wasm"),
  tests: join(ROOT, "host/assets/demo/tests.jsonl"),
};

/** A module that spins for a given number of turns, and then returns `step`. */
export const spinner = (step: number) => `(module
  (func (export "spin") (param $turns i32) (result i32)
    (loop $again (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (i32.const ${step})))`;

export const call = (name: string, exported: string, ...args: number[]) => ({
  name,
  calls: [{ export: exported, args }],
});

export const loadModule = (name: string) => ({ name, bytes: readFileSync(name) });

export function load(files: Files) {
  return {
    old: loadModule(files.old),
    new: loadModule(files.new),
    tests: readFileSync(files.tests, "utf8"),
  };
}

export const words = (files: Files) => [files.old, files.new, "--tests", files.tests];

export const native = (...args: string[]) => finish(NATIVE, args);
export const npx = (...args: string[]) => finish(process.execPath, [BIN, ...args]);

function finish(program: string, args: string[]) {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (error) throw error;
  return { status, stdout, stderr };
}

/** Gives standard output, and throws on a failure. */
export function succeed(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true })));

/** A folder outside the checkout, which holds these files until the tests end. */
export function scratch(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "wasm-ripple-"));
  folders.push(folder);
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
  return folder;
}

/** Writes a pair of text modules and a suite. */
export function writePair(old: string, fresh: string, tests: object[], newName = "new.wat"): Files {
  const suite = tests.map((test) => JSON.stringify(test)).join("\n");
  const folder = scratch({ "old.wat": old, [newName]: fresh, "tests.jsonl": suite });
  return {
    old: join(folder, "old.wat"),
    new: join(folder, newName),
    tests: join(folder, "tests.jsonl"),
  };
}

export const MARKUP = "</script><img src=x onerror=console.error(1)>";
