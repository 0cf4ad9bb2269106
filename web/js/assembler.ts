// Loads the parsers of the text format and of components when a module first needs them.

import { loadAssembler } from "#platform";
import instantiate, { __wbg_reset_state, assemble, type InitInput } from "#wasm/assembler.js";

/** How a core module starts. A component has another version. */
const HEADER = [0, 0x61, 0x73, 0x6d, 1];

let source: InitInput | undefined;
let started: Promise<unknown> | undefined;

export function findAssemblerAt(given: InitInput): void {
  source = given;
}

/** A core module in the binary format, with the lines of the text if it was given as that. */
export async function toBinary(name: string, bytes: Uint8Array) {
  if (HEADER.every((byte, index) => bytes[index] === byte)) return { binary: bytes };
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
