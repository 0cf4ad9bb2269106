// Makes random numbers and finalizers repeatable, so that two runs of a suite use a module alike.

import crypto from "node:crypto";
import { isRealView, noteWrite, realViews } from "./memories.ts";
import type { Patches } from "./patches.ts";
import { Session } from "./session.ts";
import { bytesOf, copyBytes } from "./watch.ts";

/** Random numbers follow from the name that `current` gives, which is that of the running test. */
export function seedRandomness(patches: Patches, current: () => string): void {
  const draws = new Map<string, number>();
  const drawFrom = (source: string, outputLength: number) => {
    const stream = `${source} ${current()}`;
    const count = (draws.get(stream) ?? 0) + 1;
    draws.set(stream, count);
    return crypto
      .createHash("shake128", { outputLength })
      .update(`${String(count)} ${stream}`)
      .digest();
  };
  patches.method(Math, "random", () => drawFrom("Math", 6).readUIntLE(0, 6) / 2 ** 48);

  // `crypto` stays truly random, except while a module is running.
  const draw = (length: number) => (Session.running ? drawFrom("crypto", length) : undefined);
  const fill = (proceed: () => unknown, _: unknown, args: unknown[]) => {
    const [given, offset = 0, size] = args as [object, number?, number?];
    const view = (args[0] = realViews.get(given) ?? given);
    const result = proceed();
    if (!isRealView(view)) return result;
    const unit = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
    const start = offset * unit;
    const length = size === undefined ? view.byteLength - start : size * unit;
    const drawn = draw(length);
    if (drawn) copyBytes(drawn, bytesOf(view.buffer, view.byteOffset + start, length));
    noteWrite(view, start, length);
    return given;
  };
  // Under jsdom, the global `crypto` is not Node's.
  for (const source of new Set([crypto.webcrypto, globalThis.crypto])) {
    patches.method(Object.getPrototypeOf(source) as object, "getRandomValues", fill);
  }
  patches.method(crypto, "randomFillSync", fill);
  patches.method(
    crypto,
    "randomBytes",
    (proceed, _, [size, done]) => (done ? undefined : draw(Number(size))) ?? proceed(),
  );

  // Glue frees an object when the garbage collector finds it unused, which the language allows to be
  // never. What glue registers is also the only sign that some numbers are pointers.
  patches.method(FinalizationRegistry.prototype, "register", (_, __, [, held]) => {
    const numbers = (typeof held === "object" ? fieldsOf(held) : [held]).filter(Number.isInteger);
    if (numbers.length > 0)
      (Session.running ?? Session.latest)?.note({ hold: numbers.map(String) });
  });
}

function fieldsOf(held: object | null): unknown[] {
  return Object.values(Object.getOwnPropertyDescriptors(held ?? {})).map(
    (it: PropertyDescriptor): unknown => it.value,
  );
}
