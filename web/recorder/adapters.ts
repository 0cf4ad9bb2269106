// Emscripten puts a JavaScript function in a table by way of a tiny module that only passes it on.

import { mapImports } from "./imports.ts";
import type { Method } from "./patches.ts";
import type { Build, Session } from "./session.ts";

const LARGEST_ADAPTER = 256;

export interface Adapter {
  build: Build;
  original: Method;
  /** The instance in whose table it is, and the function that records a call from there. */
  plug?: { session: Session; recorded: Method };
}

/** By the function that each exports. */
export const adapters = new WeakMap<object, Adapter>();

export function isAdapter(module: WebAssembly.Module, { bytes }: Build): boolean {
  // The header, and then the sections of types, imports and exports, with no code among them.
  const sections = [];
  for (let at = 8; at < bytes.length && bytes.length < LARGEST_ADAPTER;) {
    const isLong = bytes.readUInt8(at + 1) >= 0x80;
    sections.push(bytes[at]);
    at += isLong
      ? 3 + (bytes.readUInt8(at + 1) & 0x7f) + (bytes.readUInt8(at + 2) << 7)
      : 2 + bytes.readUInt8(at + 1);
  }
  return sections.join() === "1,2,7" && WebAssembly.Module.imports(module).length === 1;
}

export function instantiateAdapter(
  module: WebAssembly.Module,
  build: Build,
  imports: unknown,
  create: (imports: unknown) => WebAssembly.Instance,
): WebAssembly.Instance {
  const made: Adapter[] = [];
  const instance = create(
    mapImports(module, imports, (_, item) => {
      if (typeof item !== "function") return item;
      const adapter: Adapter = { build, original: item as Method };
      made.push(adapter);
      return (...args: unknown[]) =>
        adapter.plug?.session.isInModule
          ? adapter.plug.recorded(...args)
          : adapter.original(...args);
    }),
  );
  for (const adapter of made)
    Object.values(instance.exports).forEach((it) => adapters.set(it, adapter));
  return instance;
}
