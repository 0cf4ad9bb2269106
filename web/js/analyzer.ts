// Owns the one instance of the analyzer: starts it, frees what jobs hold, and replaces it after a crash.

import { loadAnalyzer } from "#platform";
import instantiate, { __wbg_reset_state, onPanic, type InitInput } from "#wasm/analyzer.js";
import { findAssemblerAt } from "./assembler.ts";

interface Handle {
  free(): void;
}

/** Hands a handle over, to be freed when the work ends. */
export type Hold = <Held extends Handle>(handle: Held) => Held;

let started: Promise<void> | undefined;
let crashes = 0;
let panic: string | undefined;

/**
 * Loads the analyzer. Every job does so by itself: call this only to load it early, or from
 * elsewhere than beside the package's JavaScript. The assembler is loaded only for text and components.
 */
export function init(source?: InitInput, assembler?: InitInput): Promise<void> {
  if (assembler) findAssemblerAt(assembler);
  started ??= instantiate({ module_or_path: source ?? loadAnalyzer() }).then(
    listenForPanics,
    (cause: unknown) => {
      started = undefined;
      throw new Error("wasm-ripple could not load its analyzer", { cause });
    },
  );
  return started;
}

export async function withAnalyzer<Result>(work: (hold: Hold) => Promise<Result> | Result) {
  await init();
  const held: Lease<Handle>[] = [];
  try {
    return await work((handle) => {
      held.push(new Lease(handle));
      return handle;
    });
  } catch (error) {
    throw isCrash(error) ? recover(error) : error;
  } finally {
    for (const lease of held) lease.free();
  }
}

/** A handle that lasts until it is freed, or until the instance that made it crashes. */
export class Lease<Held extends Handle> {
  #handle: Held | undefined;
  #crashesBefore = crashes;

  constructor(handle: Held) {
    this.#handle = handle;
  }

  get(): Held {
    if (this.#handle && this.#crashesBefore === crashes) return this.#handle;
    throw new Error("this object has been freed, or was lost when wasm-ripple failed");
  }

  free(): void {
    if (this.#crashesBefore === crashes) this.#handle?.free();
    this.#handle = undefined;
  }
}

/** A trap or an overflow of the stack leaves the instance's memory in an unknown state. */
function isCrash(error: unknown): error is Error {
  const isOverflow = error instanceof RangeError && error.message.includes("call stack");
  return isOverflow || error instanceof WebAssembly.RuntimeError;
}

function recover(cause: Error): Error {
  const reason = panic ?? `${cause.message}, perhaps for want of memory`;
  crashes += 1;
  panic = undefined;
  __wbg_reset_state();
  listenForPanics();
  return new Error(`wasm-ripple failed: ${reason}`, { cause });
}

function listenForPanics() {
  onPanic((message) => (panic = message));
}
