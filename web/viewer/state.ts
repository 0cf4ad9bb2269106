// All state that outlives a component. What the user is looking at is in the address, so that links,
// reload and Back work. What the user has chosen or made is in the browser's storage.

import { createStore, entries, set } from "idb-keyval";
import { useLayoutEffect, useReducer } from "preact/hooks";

const FIELDS = ["tab", "show", "change", "mutant", "test"] as const;

export type Address = Partial<Record<(typeof FIELDS)[number], string | undefined>>;

const storage = createStore("wasm-ripple", "state");
const stored = new Map<string, unknown>();
const listeners = new Set<() => void>();
let storageFailure: string | undefined;

/** Call this once, before anything is drawn. */
export async function restoreState(): Promise<void> {
  addEventListener("popstate", notify);
  try {
    for (const [key, value] of await entries<string>(storage)) stored.set(key, value);
  } catch (error) {
    storageFailure = String(error);
  }
}

export function useAddress(): Address {
  useUpdates();
  return currentAddress();
}

/** The link to the current address with these fields changed. */
export function linkTo(changed: Address): string {
  const address = { ...currentAddress(), ...changed };
  const fields = FIELDS.flatMap((it) => (address[it] === undefined ? [] : [[it, address[it]]]));
  return `#${new URLSearchParams(fields)}`;
}

/** Changes some fields of the address. Back returns to the one before, unless it is replaced. */
export function go(changed: Address, { replace = false } = {}): void {
  const link = linkTo(changed);
  if (link === linkTo({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", link);
  notify();
}

/** Like `useState`, but every component with the key shares the value, and a reload keeps it. */
export function useStored<Value>(key: string, initial: Value) {
  useUpdates();
  const current = () => (stored.get(key) as Value | undefined) ?? initial;
  const update = (change: (value: Value) => Value) => {
    const value = change(current());
    stored.set(key, value);
    notify();
    void save(key, value);
  };
  return [current(), update] as const;
}

/** Why a reload would lose what `useStored` holds, if it would. */
export function useStorageFailure(): string | undefined {
  useUpdates();
  return storageFailure;
}

async function save(key: string, value: unknown) {
  try {
    await set(key, value, storage);
  } catch (error) {
    storageFailure = String(error);
    notify();
  }
}

function currentAddress(): Address {
  const fields = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FIELDS.map((it) => [it, fields.get(it) ?? undefined]));
}

function notify() {
  for (const listener of listeners) listener();
}

function useUpdates() {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useLayoutEffect(() => {
    const listener = () => redraw(undefined);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }, []);
}
