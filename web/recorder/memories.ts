// Knows which buffers are a module's memory, and passes accesses to them on to its `Watch`.

import type { Method, Patches } from "./patches.ts";
import type { Watch } from "./watch.ts";

export const watches = new WeakMap<WebAssembly.Memory, Watch>();
const memories = new WeakMap<object, WebAssembly.Memory>();

/** `ArrayBuffer.isView` before it is patched, so it is false for a proxy. */
export const isRealView = ArrayBuffer.isView.bind(ArrayBuffer);

/** The real view behind each proxy. */
export const realViews = new WeakMap<object, Uint8Array>();

export function watchMemories(patches: Patches): void {
  const prototype = WebAssembly.Memory.prototype;
  const descriptor = Object.getOwnPropertyDescriptor(prototype, "buffer") ?? {};
  const bufferOf = Reflect.get(descriptor, "get") as Method;
  patches.define(prototype, "buffer", {
    get(this: WebAssembly.Memory) {
      const buffer = bufferOf.call(this) as ArrayBuffer;
      memories.set(buffer, this);
      return buffer;
    },
  });
}

export function isMemory(buffer: unknown): boolean {
  return memories.has(buffer as object);
}

export function watchOf(buffer: unknown): Watch | undefined {
  const memory = memories.get(buffer as object);
  return memory && watches.get(memory);
}

/** Notes that native code reads a view, or `length` bytes of it from `start`. */
export function noteRead(view: unknown, start = 0, length = Infinity): void {
  if (!isRealView(view)) return;
  const count = Math.min(length, view.byteLength - start);
  if (start >= 0 && count >= 0) watchOf(view.buffer)?.readWindow(view.byteOffset + start, count);
}

/** Notes that native code has filled a view, or `length` bytes of it from `start`. */
export function noteWrite(view: unknown, start = 0, length?: number): void {
  if (!isRealView(view)) return;
  watchOf(view.buffer)?.wroteWindow(view.byteOffset + start, length ?? view.byteLength);
}
