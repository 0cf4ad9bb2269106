// Takes away what would make two runs of a suite use a module differently by chance.

import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import type { Patches } from "./patches.ts";
import { Session } from "./session.ts";
import { noteWrite } from "./views.ts";
import { bytesOf } from "./watch.ts";

/** Random numbers follow from the name that `current` gives, which is that of the running test. */
export function removeChance(patches: Patches, current: () => string): void {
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

  // Secrets stay secret, but for those that a module asks for.
  const draw = (length: number) => (Session.running ? drawFrom("crypto", length) : undefined);
  const fill = (proceed: () => unknown, _: unknown, [view, offset]: unknown[]) => {
    const result = proceed();
    if (ArrayBuffer.isView(view) && offset === undefined) {
      draw(view.byteLength)?.copy(bytesOf(view.buffer, view.byteOffset, view.byteLength));
      noteWrite(view);
    }
    return result;
  };
  patches.method(Object.getPrototypeOf(crypto.webcrypto) as object, "getRandomValues", fill);
  patches.method(crypto, "randomFillSync", fill);
  patches.method(
    crypto,
    "randomBytes",
    (proceed, _, [size, done]) => (done ? undefined : draw(Number(size))) ?? proceed(),
  );
  syncBuiltinESMExports();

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
