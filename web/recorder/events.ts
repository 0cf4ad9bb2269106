// The stored form of a recording. `core/src/suite/recording/event.rs` reads it.

export const FORMAT_VERSION = 1;

/** A value as JavaScript would write it, or the name that an object has been given. */
export type Value = string;
export type Bytes = string | { base64: string };
export interface Entry {
  entry: [table: string, index: number];
}
export type Target = "start" | { export: string } | Entry;
export type Place = { global: string } | Entry;

export interface ImportCall {
  name: string;
  args: Value[];
  quiet?: true;
}

export type Event =
  | { call: { target: Target; args: Value[] } }
  | { import: ImportCall }
  | { return: { value: Value; items?: Value[] } }
  | { throw: Value }
  | { read: { at: number; bytes: Bytes; number?: Value } }
  | { write: { at: number; bytes: Bytes } }
  | { copy: { to: number; from: number; len: number } }
  | { get: { place: Place; value: Value } }
  | { set: { place: Place; value: Value } }
  | { growMemory: number }
  | { growTable: { table: string; len: number; value: Value } }
  | { plug: { table: string; index: number; name: string; adapter: Bytes } }
  | { hold: Value[] }
  | { unsupported: string };

export function storedBytes(bytes: Buffer): Bytes {
  const isPlain = bytes.every((byte) => byte === 0x0a || (byte >= 0x20 && byte < 0x7f));
  return isPlain ? bytes.toString("latin1") : { base64: bytes.toString("base64") };
}
