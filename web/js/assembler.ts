// Loads the parser of the text format when a module first needs it.

import { loadAssembler } from "#platform";
import instantiate, { __wbg_reset_state, assemble, type InitInput } from "#wasm/assembler.js";

const MAGIC = [0, 0x61, 0x73, 0x6d];

let source: InitInput | undefined;
let started: Promise<unknown> | undefined;

export function findAssemblerAt(given: InitInput): void {
  source = given;
}

/** A module in the binary format, with the lines of the text if it was given as that. */
export async function toBinary(name: string, bytes: Uint8Array) {
  if (MAGIC.every((byte, index) => bytes[index] === byte)) return { binary: bytes };
  started ??= instantiate({ module_or_path: source ?? loadAssembler() }).catch((cause: unknown) => {
    started = undefined;
    throw new Error("wasm-ripple could not load its assembler", { cause });
  });
  await started;
  try {
    const { binary, lines } = assemble(name, bytes);
    return { binary, lines };
  } finally {
    // A new instance gives the memory back, and is sound even after a trap.
    __wbg_reset_state();
  }
}
