// Sees each element that glue reads or writes through a view of a module's memory.
//
// A view that is open to the end of memory, such as `new Uint8Array(memory.buffer)`, is a proxy. A
// view with bounds, a window, stays real, since glue hands it to native code and to the user's own.

import { isMemory, noteRead, realViews, watchOf } from "./memories.ts";
import type { Method, Patches } from "./patches.ts";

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

/** Methods whose accesses `natives.ts` notes, on any view. */
const NOTED_NATIVELY = /^(at|set|fill|slice|toString|copy|write.*|read.*)$/;
/** Methods of `Array.prototype` that act as a typed array's do, an element at a time. */
const BY_ELEMENT =
  /^(find.*|some|every|forEach|reduce.*|join|keys|values|entries|indexOf|lastIndexOf|includes)$/;

/** Any typed array will do where only its layout matters. */
type Elements = Uint8Array;

export function watchViews(patches: Patches): void {
  for (const name of ARRAYS) {
    patches.construction(globalThis, name, (proceed, args) => {
      const [source, , length] = args;
      if (isMemory(source)) return watched(proceed() as Elements, length);
      noteRead((args[0] &&= realViews.get(source as object) ?? source));
      return proceed();
    });
  }
  patches.method(Buffer, "from", (proceed, _, [source, , length]) =>
    isMemory(source) ? watched(proceed() as Buffer, length) : proceed(),
  );
  const watchedDataView = dataViewMethods();
  patches.construction(globalThis, "DataView", (proceed, [buffer]) =>
    isMemory(buffer) ? (Object.setPrototypeOf(proceed(), watchedDataView) as object) : proceed(),
  );
  patches.method(
    ArrayBuffer,
    "isView",
    (proceed, _, [it]) => realViews.has(it as object) || proceed(),
  );
}

/** `bound` is the length or the end that the view was made with, if any. */
function watched(array: Elements, bound: unknown): Elements {
  const isOpen = bound === undefined || array.byteLength === array.buffer.byteLength;
  if (isOpen && array.length > 0) return proxyOf(array);
  watchOf(array.buffer)?.openWindow(array.byteOffset, array.byteLength);
  return array;
}

function proxyOf(array: Elements): Elements {
  const { buffer, byteOffset, BYTES_PER_ELEMENT: size } = array;
  const methods = new Map<PropertyKey, unknown>([["constructor", array.constructor]]);
  const addressOf = (key: PropertyKey) =>
    typeof key === "string" && Number(key) < array.length && Number(key) >= 0
      ? byteOffset + Number(key) * size
      : undefined;
  const proxy: Elements = new Proxy(array, {
    get(_, key) {
      const [value, at] = [Reflect.get(array, key) as unknown, addressOf(key)];
      if (typeof value === "function") {
        if (!methods.has(key)) methods.set(key, methodOf(array, proxy, key));
        return methods.get(key);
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
  realViews.set(proxy, array);
  return proxy;
}

/** A method of a proxy. One that is not known here counts as reading the whole view. */
function methodOf(array: Elements, proxy: Elements, key: PropertyKey): unknown {
  const name = key === Symbol.iterator ? "values" : String(key);
  const isBuffer = Buffer.isBuffer(array as unknown);
  if (name === "subarray" || (name === "slice" && isBuffer)) {
    return (start?: number, end?: number) => watched(array.subarray(start, end), end);
  }
  if (name === "copyWithin") {
    return (target: number, start: number, end?: number) => {
      const [to, from] = [array.subarray(target), array.subarray(start, end)];
      array.copyWithin(target, start, end);
      const length = Math.min(to.byteLength, from.byteLength);
      watchOf(array.buffer)?.copied(to.byteOffset, from.byteOffset, length);
      return proxy;
    };
  }
  const isNoted = NOTED_NATIVELY.test(name) || (name === "indexOf" && isBuffer);
  if (!isNoted && BY_ELEMENT.test(name)) {
    return (Reflect.get(Array.prototype, name) as Method).bind(proxy);
  }
  return (...args: unknown[]) => {
    if (!isNoted) watchOf(array.buffer)?.openWindow(array.byteOffset, array.byteLength);
    const result = (Reflect.get(array, key) as Method).apply(array, args);
    return result === array ? proxy : result;
  };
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
