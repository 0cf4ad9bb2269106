// Sees every way in which glue reaches a module's memory.
//
// A view of all of memory is a proxy, which sees each element that is used. A view of a part, a
// window, has to be real, since glue hands it to native code and to the user's own.

import type { Method, Patches } from "./patches.ts";
import type { Watch } from "./watch.ts";

const ELEMENT_BYTES = {
  Int8: 1,
  Uint8: 1,
  Int16: 2,
  Uint16: 2,
  Float16: 2,
  Int32: 4,
  Uint32: 4,
  Float32: 4,
  Float64: 8,
  BigInt64: 8,
  BigUint64: 8,
};
const ARRAYS = [...Object.keys(ELEMENT_BYTES), "Uint8Clamped"].map((kind) => `${kind}Array`);

/** Any typed array will do where only its layout matters. */
type Elements = Uint8Array;

export const watches = new WeakMap<WebAssembly.Memory, Watch>();
const memories = new WeakMap<object, WebAssembly.Memory>();
const proxies = new WeakSet<object>();
const isView = ArrayBuffer.isView.bind(ArrayBuffer);

export function watchViews(patches: Patches): void {
  const memory = WebAssembly.Memory.prototype;
  const bufferOf = Reflect.get(
    Object.getOwnPropertyDescriptor(memory, "buffer") ?? {},
    "get",
  ) as Method;
  patches.define(memory, "buffer", {
    get(this: WebAssembly.Memory) {
      const buffer = bufferOf.call(this) as ArrayBuffer;
      memories.set(buffer, this);
      return buffer;
    },
  });
  watchNativeCode(patches);
  for (const name of ARRAYS) {
    patches.construction(globalThis, name, (proceed, [source]) => {
      const array = proceed() as Elements;
      if (memories.has(source as object)) return watched(array);
      noteRead(source);
      return array;
    });
  }
  const watchedDataView = dataViewMethods();
  patches.construction(globalThis, "DataView", (proceed, [buffer]) =>
    memories.has(buffer as object)
      ? (Object.setPrototypeOf(proceed(), watchedDataView) as object)
      : proceed(),
  );
}

/** Notes that native code has filled a view, or a part of it. */
export function noteWrite(view: unknown, start = 0, length?: number): void {
  if (!isView(view)) return;
  watchOf(view.buffer)?.wroteWindow(view.byteOffset + start, length ?? view.byteLength);
}

function noteRead(view: unknown): void {
  if (isView(view)) watchOf(view.buffer)?.readWindow(view.byteOffset, view.byteLength);
}

function watchOf(buffer: unknown): Watch | undefined {
  const memory = memories.get(buffer as object);
  return memory && watches.get(memory);
}

function watched(array: Elements): Elements {
  if (array.byteOffset + array.byteLength === array.buffer.byteLength && array.length > 0) {
    return wholeView(array);
  }
  watchOf(array.buffer)?.openWindow(array.byteOffset, array.byteLength);
  return array;
}

function wholeView(array: Elements): Elements {
  const { buffer, byteOffset, BYTES_PER_ELEMENT: size } = array;
  const methods: Record<PropertyKey, unknown> = {
    constructor: array.constructor,
    subarray: (start?: number, end?: number) => watched(array.subarray(start, end)),
    slice: (start?: number, end?: number) => array.subarray(start, end).slice(),
    copyWithin(target: number, start: number, end?: number) {
      const [to, from] = [array.subarray(target), array.subarray(start, end)];
      array.copyWithin(target, start, end);
      watchOf(buffer)?.copied(
        to.byteOffset,
        from.byteOffset,
        Math.min(to.byteLength, from.byteLength),
      );
      return proxy;
    },
  };
  const addressOf = (key: PropertyKey) =>
    typeof key === "string" && Number(key) < array.length && Number(key) >= 0
      ? byteOffset + Number(key) * size
      : undefined;
  const proxy = new Proxy(array, {
    get(_, key) {
      const [value, at] = [Reflect.get(array, key) as unknown, addressOf(key)];
      if (typeof value === "function") {
        return Object.hasOwn(methods, key)
          ? methods[key]
          : (methods[key] = value.bind(array) as unknown);
      }
      if (at === undefined || value === undefined) return value;
      if (size === 1) watchOf(buffer)?.byte("read", at, value as number);
      else watchOf(buffer)?.read(at, size, value);
      return value;
    },
    set(_, key, value) {
      const [isSet, at] = [Reflect.set(array, key, value), addressOf(key)];
      if (at === undefined) return isSet;
      if (size === 1) watchOf(buffer)?.byte("write", at, Reflect.get(array, key) as number);
      else watchOf(buffer)?.wrote(at, size);
      return isSet;
    },
  });
  proxies.add(proxy);
  return proxy;
}

function dataViewMethods(): object {
  const methods = Object.create(DataView.prototype) as Record<string, Method>;
  for (const [kind, size] of Object.entries(ELEMENT_BYTES)) {
    for (const name of [`get${kind}`, `set${kind}`].filter((it) => it in methods)) {
      const original = Reflect.get(DataView.prototype, name) as Method;
      methods[name] = function (...args) {
        const [view, value] = [this as DataView, original.apply(this, args)];
        const at = view.byteOffset + Math.trunc(Number(args[0] ?? 0));
        if (value === undefined) watchOf(view.buffer)?.wrote(at, size);
        else watchOf(view.buffer)?.read(at, size, value);
        return value;
      };
    }
  }
  return methods;
}

/** The built-in functions through which glue usually reads and writes. */
function watchNativeCode(patches: Patches): void {
  const reads =
    (viewOf: (self: unknown, args: unknown[]) => unknown) =>
    (proceed: () => unknown, self: unknown, args: unknown[]) => {
      noteRead(viewOf(self, args));
      return proceed();
    };
  // Under Jest, not all kinds of array come from the same realm.
  for (const shared of new Set(
    [Uint8Array, Int8Array].map((it) => Object.getPrototypeOf(it.prototype) as object),
  )) {
    patches.method(shared, "slice", (proceed, self, [start, end]) => {
      if (watchOf((self as Elements).buffer)) noteRead(partOf(self, start, end));
      return proceed();
    });
    patches.method(shared, "set", (proceed, self, [source, offset]) => {
      noteRead(source);
      proceed();
      const size = (self as Elements).BYTES_PER_ELEMENT;
      noteWrite(self, Number(offset ?? 0) * size, (source as Elements).length * size);
    });
    patches.method(shared, "fill", (proceed, self, [, start, end]) => {
      proceed();
      if (watchOf((self as Elements).buffer)) noteWrite(partOf(self, start, end));
      return self;
    });
  }
  patches.method(
    TextDecoder.prototype,
    "decode",
    reads((_, [view]) => view),
  );
  patches.method(TextEncoder.prototype, "encodeInto", (proceed, _, [, view]) => {
    const result = proceed() as TextEncoderEncodeIntoResult;
    noteWrite(view, 0, result.written);
    return result;
  });
  patches.method(ArrayBuffer.prototype, "slice", (proceed, self, [start]) => {
    const copy = proceed() as ArrayBuffer;
    watchOf(self)?.read(Number(start ?? 0), copy.byteLength);
    return copy;
  });
  patches.method(Buffer, "from", (proceed, _, [source, , length]) => {
    noteRead(source);
    const bytes = proceed() as Buffer;
    if (length !== undefined) watchOf(source)?.openWindow(bytes.byteOffset, bytes.length);
    return bytes;
  });
  patches.method(
    ArrayBuffer,
    "isView",
    (proceed, _, [it]) => proxies.has(it as object) || proceed(),
  );
}

function partOf(array: unknown, start: unknown, end: unknown): Elements {
  return (array as Elements).subarray(start as number | undefined, end as number | undefined);
}
