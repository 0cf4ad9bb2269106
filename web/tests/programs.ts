// Pairs of builds for the tests of the pages.

import { utimesSync } from "node:fs";
import { join } from "node:path";
import { call, scratch, succeed, type Files } from "./support.ts";

/**
 * A C program with two files named `util.c`, in the folders `old` and `new`. The tests reveal the
 * change in `net`, and never run that in `disk`.
 */
export function twoUtils(...flags: string[]): Files & { folder: string } {
  const source = (name: string, number: number) =>
    `__attribute__((export_name("${name}"))) int ${name}(int x) {\n  return x * ${number}; // ${name}\n}\n`;
  const folder = scratch({
    "old/net/util.c": source("send", 2),
    "old/disk/util.c": source("store", 3),
    "new/net/util.c": source("send", 20),
    "new/disk/util.c": source("store", 30),
    "tests.jsonl": JSON.stringify(call("sends", "send", 1)),
  });
  const clang = [
    process.env.RIPPLE_CLANG ?? "clang-19",
    "--target=wasm32",
    "-g",
    ...flags,
  ] as const;
  let time = 1e9;
  for (const side of ["old", "new"]) {
    const linking = ["-nostdlib", "-Wl,--no-entry", "-o", `../${side}.wasm`];
    const sources = ["net/util.c", "disk/util.c"];
    succeed(join(folder, side), ...clang, ...linking, ...sources);
    // Each side is edited and then built, a minute apart.
    for (const file of [...sources.map((it) => `${side}/${it}`), `${side}.wasm`]) {
      utimesSync(join(folder, file), (time += 60), time);
    }
  }
  const at = (name: string) => join(folder, name);
  return { folder, old: at("old.wasm"), new: at("new.wasm"), tests: at("tests.jsonl") };
}

/** A WASI command that prints this text, which is written as in the text format. */
export const printer = (text: string, length: number) => `(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 16) "${text}")
  (func (export "_start")
    (i32.store (i32.const 0) (i32.const 16))
    (i32.store (i32.const 4) (i32.const ${length}))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))`;
