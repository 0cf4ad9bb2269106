// Sees what glue does with an instance's memory object, tables and globals.

import { adapters } from "./adapters.ts";
import { type Entry, type Place, storedBytes } from "./events.ts";
import { watches } from "./memories.ts";
import { type Method, Patches } from "./patches.ts";
import type { Session } from "./session.ts";

const PAGE_BYTES = 1 << 16;

/** The module's function behind each one that records calls of it. */
export const originals = new WeakMap<object, Method>();

/** Notes the state that an import has, which may be more than the module asks for. */
export function adoptImport(session: Session, name: string, item: unknown, kind: string): void {
  if (item instanceof WebAssembly.Memory) {
    session.note({ growMemory: item.buffer.byteLength / PAGE_BYTES });
  } else if (item instanceof WebAssembly.Table) {
    session.note({ growTable: { table: name, len: item.length, value: "null" } });
  } else if (kind === "global") {
    const value = session.describe(item instanceof WebAssembly.Global ? item.value : item);
    session.note({ set: { place: { global: name }, value } });
  }
  adopt(session, name, item);
}

export function adopt(session: Session, name: string, item: unknown): void {
  // These go with the instance, and so are never undone.
  const patches = new Patches();
  for (const key of ["get", "set", "grow", "value"])
    Reflect.deleteProperty(Object(item) as object, key);
  if (item instanceof WebAssembly.Memory && !session.watch.memory) {
    session.watch.memory = item;
    watches.set(item, session.watch);
    patches.method(item, "grow", (proceed) => {
      const before = proceed();
      session.note({ growMemory: item.buffer.byteLength / PAGE_BYTES });
      session.quieten();
      return before;
    });
  } else if (item instanceof WebAssembly.Table) {
    adoptTable(patches, session, name, item);
  } else if (item instanceof WebAssembly.Global) {
    const [shared, place] = [WebAssembly.Global.prototype, { global: name }];
    patches.define(item, "value", {
      get: () => noteGet(session, place, Reflect.get(shared, "value", item)),
      set(value: unknown) {
        Reflect.set(shared, "value", value, item);
        session.note({ set: { place, value: session.describe(value) } });
      },
    });
  }
}

function adoptTable(
  patches: Patches,
  session: Session,
  table: string,
  item: WebAssembly.Table,
): void {
  const holdsFunctions = !canHoldObjects(item);
  const entry = (index: unknown): Entry => ({ entry: [table, Number(index)] });
  const wrappers = new WeakMap<object, Method>();
  patches.method(item, "get", (proceed, _, [index]) => {
    const found = proceed();
    if (!holdsFunctions) return noteGet(session, entry(index), found);
    if (typeof found !== "function" || adapters.has(found)) return found;
    const wrapper = wrappers.get(found) ?? session.exported(entry(index), found as Method);
    wrappers.set(found, wrapper);
    originals.set(wrapper, found as Method);
    return wrapper;
  });
  patches.method(item, "set", (proceed, _, args) => {
    const [index, value = holdsFunctions ? null : undefined] = args;
    if (holdsFunctions) args[1] = originals.get(value as object) ?? value;
    proceed();
    const adapter = adapters.get(value as object);
    if (!holdsFunctions || value === null) {
      session.note({ set: { place: entry(index), value: session.describe(value) } });
    } else if (adapter) {
      const name = `callback_${adapter.build.fingerprint.slice(0, 8)}.callback`;
      adapter.plug = { session, recorded: session.imported(name, adapter.original) };
      session.note({
        plug: { table, index: Number(index), name, adapter: storedBytes(adapter.build.bytes) },
      });
    } else {
      session.note({ unsupported: "putting a module's function in a table" });
    }
  });
  patches.method(item, "grow", (proceed, _, [, value]) => {
    const before = proceed();
    session.note({ growTable: { table, len: item.length, value: session.describe(value) } });
    return before;
  });
}

function noteGet(session: Session, place: Place, value: unknown): unknown {
  session.note({ get: { place, value: session.describe(value) } });
  return value;
}

function canHoldObjects(table: WebAssembly.Table): boolean {
  try {
    table.grow(0, {});
    return true;
  } catch {
    return false;
  }
}
