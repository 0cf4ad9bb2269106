// Sees what built-in functions do to a view of a module's memory, which no proxy can.

import crypto from "node:crypto";
import fs from "node:fs";
import { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
// Under jsdom, these two are not globals.
import { TextDecoder, TextEncoder } from "node:util";
import { isRealView, noteRead, noteWrite, realViews, watchOf } from "./memories.ts";
import type { Patches } from "./patches.ts";

/** Functions that read every view that they are given, to its end. */
const READERS: [owner: object, ...names: string[]][] = [
  [TextDecoder.prototype, "decode"],
  [StringDecoder.prototype, "write", "end"],
  [Buffer, "from", "concat", "compare"],
  [Buffer.prototype as object, "equals", "compare"],
  [Writable.prototype, "write", "end"],
  [crypto.Hash.prototype, "update"],
  [crypto.Hmac.prototype, "update"],
  [fs, "writeFile", "writeFileSync", "appendFile", "appendFileSync", "writev", "writevSync"],
  [fs.promises, "writeFile", "appendFile"],
];

/** A Buffer's accessors for numbers, such as `readUInt32LE`. */
const NUMBER_ACCESSOR = /^(read|write)(?:Big)?(U?[Ii]nt|Float|Double)(\d*)(?:[LB]E)?$/;

/** Notes the accesses of a call that has succeeded. */
type Note<Self> = (self: Self, args: unknown[], result: unknown) => void;

export function watchNatives(patches: Patches): void {
  /** Native code refuses a proxy, so it is given the real view. */
  const onCall = (owner: object, name: string, note: Note<Uint8Array>) => {
    patches.method(owner, name, (proceed, self, args) => {
      args.forEach((it, index) => (args[index] = withoutProxies(it)));
      const result = proceed();
      note(self as Uint8Array, args, result);
      return result;
    });
  };
  /** The same for a method of views, which is noted only on those of a module's memory. */
  const onMemory = (owner: object, name: string, note: Note<Uint8Array>) => {
    onCall(owner, name, (self, args, result) => {
      if (watchOf(self.buffer)) note(self, args, result);
    });
  };

  for (const [owner, ...names] of READERS) {
    for (const name of names) {
      onCall(owner, name, (_, args) => {
        for (const argument of args) for (const view of viewsIn(argument)) noteRead(view);
      });
    }
  }
  for (const name of ["write", "writeSync"]) {
    onCall(fs, name, (_, [, view, ...range]) => noteRead(view, ...fileRange(range)));
  }
  onCall(fs, "readSync", (_, [, view, ...range], count) =>
    noteWrite(view, fileRange(range)[0], Number(count)),
  );
  onCall(TextEncoder.prototype, "encodeInto", (_, [, view], result) =>
    noteWrite(view, 0, (result as TextEncoderEncodeIntoResult).written),
  );
  patches.method(ArrayBuffer.prototype, "slice", (proceed, self, [start]) => {
    const copy = proceed() as ArrayBuffer;
    watchOf(self)?.read(Number(start ?? 0), copy.byteLength);
    return copy;
  });

  // Under Jest, not all kinds of array come from the same realm.
  const prototypes = [Uint8Array, Int8Array, Object.getPrototypeOf(Buffer) as typeof Uint8Array];
  for (const arrays of new Set(prototypes.map((it) => typedArrayPrototype(it.prototype)))) {
    onMemory(arrays, "at", (self, [index], value) => {
      if (value === undefined) return;
      const { byteOffset } = partOf(self, index);
      watchOf(self.buffer)?.read(byteOffset, self.BYTES_PER_ELEMENT, value);
    });
    onMemory(arrays, "slice", (self, [start, end]) => noteRead(partOf(self, start, end)));
    onMemory(arrays, "fill", (self, [, start, end]) => noteWrite(partOf(self, start, end)));
    onCall(arrays, "set", (self, [source, offset]) => {
      const size = self.BYTES_PER_ELEMENT;
      noteRead(source);
      noteWrite(self, Number(offset ?? 0) * size, (source as Uint8Array).length * size);
    });
  }

  const buffers = Buffer.prototype as object;
  onMemory(buffers, "toString", (self, [, start, end]) => noteRead(partOf(self, start, end)));
  onMemory(buffers, "indexOf", (self, [wanted, start], found) => {
    const length = typeof wanted === "number" ? 1 : Buffer.byteLength(wanted as string);
    noteRead(partOf(self, numberOr(start, 0), found === -1 ? undefined : Number(found) + length));
  });
  onMemory(buffers, "write", (self, [, start], count) =>
    noteWrite(self, numberOr(start, 0), Number(count)),
  );
  onMemory(buffers, "fill", (self, [, start, end]) =>
    noteWrite(partOf(self, numberOr(start, 0), numberOr(end, self.length))),
  );
  onCall(buffers, "copy", (self, [target, to, from], count) => {
    noteRead(self, numberOr(from, 0), Number(count));
    noteWrite(target, numberOr(to, 0), Number(count));
  });
  for (const name of Object.keys(buffers)) {
    const [, verb, kind, bits] = NUMBER_ACCESSOR.exec(name) ?? [];
    const size = kind === "Float" ? 4 : kind === "Double" ? 8 : Number(bits) / 8;
    if (verb === "read") {
      onMemory(buffers, name, (self, [start, count], value) =>
        watchOf(self.buffer)?.read(
          self.byteOffset + numberOr(start, 0),
          size || Number(count),
          value,
        ),
      );
    } else if (verb === "write") {
      onMemory(buffers, name, (self, [, start, count]) =>
        noteWrite(self, numberOr(start, 0), size || Number(count)),
      );
    }
  }
}

function withoutProxies(argument: unknown): unknown {
  const real = (it: unknown) => realViews.get(it as object) ?? it;
  return isListOfViews(argument) ? argument.map(real) : real(argument);
}

function viewsIn(argument: unknown): unknown[] {
  return isListOfViews(argument) ? argument : [argument];
}

function isListOfViews(argument: unknown): argument is unknown[] {
  return Array.isArray(argument) && (isRealView(argument[0]) || realViews.has(argument[0]));
}

/** `fs` takes the part of a view as two arguments, or as an object. */
function fileRange([first, second]: unknown[]): [start: number, length: number] {
  const { offset, length } = (
    first !== null && typeof first === "object" ? first : { offset: first, length: second }
  ) as Record<string, unknown>;
  return [numberOr(offset, 0), numberOr(length, Infinity)];
}

function typedArrayPrototype(prototype: object): object {
  return Object.hasOwn(prototype, "at")
    ? prototype
    : typedArrayPrototype(Object.getPrototypeOf(prototype) as object);
}

function numberOr(value: unknown, otherwise: number): number {
  return typeof value === "number" ? value : otherwise;
}

function partOf(array: Uint8Array, start: unknown, end?: unknown): Uint8Array {
  return array.subarray(start as number | undefined, end as number | undefined);
}
