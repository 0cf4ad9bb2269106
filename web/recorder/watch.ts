// Turns what JavaScript does to one instance's memory into events.
//
// Comparing all of memory at each call was declined: it takes a millisecond a call for Emscripten's
// 16 MB, and it would show no reads.

import { storedBytes } from "./events.ts";
import type { Session } from "./session.ts";

/** How many windows are watched after they were made. */
const KEPT_WINDOWS = 8;

// Buffer's functions as they are before they are patched, so that the recorder does not see itself.
export const bytesOf = Buffer.from.bind(Buffer) as typeof Buffer.from;
export const copyBytes = Function.call.bind(Buffer.prototype.copy) as (
  source: Buffer,
  target: Buffer,
  targetStart?: number,
) => void;
const areEqual = Function.call.bind(Buffer.prototype.equals) as (a: Buffer, b: Buffer) => boolean;

/** A real view of a part of memory, which native code may read or write unseen. */
interface Window {
  at: number;
  snapshot: Buffer;
  /** Takes back the read that was assumed. It is there until the module runs again. */
  retract?: (() => void) | undefined;
}

/** Single bytes, one after another, as in a loop over a string. */
interface Run {
  kind: "read" | "write";
  at: number;
  bytes: number[];
  /** It stays with the test in which it began. */
  part: ReturnType<Session["part"]>;
}

export class Watch {
  memory: WebAssembly.Memory | undefined;
  readonly #session: Session;
  #windows: Window[] = [];
  #run: Run | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  byte(kind: Run["kind"], at: number, value: number): void {
    const [run, part] = [this.#run, this.#session.part()];
    if (
      run?.kind === kind &&
      run.part === part &&
      run.at <= at &&
      at <= run.at + run.bytes.length
    ) {
      run.bytes[at - run.at] = value;
    } else {
      this.endRun();
      this.#run = { kind, at, bytes: [value], part };
      this.#session.isSaved = false;
    }
    if (kind === "write") this.#refresh(at, 1);
  }

  endRun(): void {
    if (!this.#run) return;
    const { kind, at, bytes, part } = this.#run;
    const access = { at, bytes: storedBytes(bytesOf(bytes)) };
    part.events.push(kind === "read" ? { read: access } : { write: access });
    this.#run = undefined;
  }

  read(at: number, length: number, number?: unknown): () => void {
    const read = { at, bytes: storedBytes(this.#copyOf(at, length)) };
    return this.#session.note({
      read: number === undefined ? read : { ...read, number: this.#session.describe(number) },
    });
  }

  wrote(at: number, length: number): void {
    this.#session.note({ write: { at, bytes: storedBytes(this.#copyOf(at, length)) } });
    this.#refresh(at, length);
  }

  copied(to: number, from: number, len: number): void {
    this.#session.note({ copy: { to, from, len } });
    this.#session.quieten();
    this.#refresh(to, len);
  }

  /** A window is taken to be read at once, unless it proves to be written. */
  openWindow(at: number, length: number): void {
    const snapshot = this.#copyOf(at, length);
    this.#windows.push({ at, snapshot, retract: this.read(at, length) });
    const oldest = this.#windows.length > KEPT_WINDOWS ? this.#windows.shift() : undefined;
    if (oldest) this.#findWrites(oldest);
  }

  /** Something that is known to read has been given a view. */
  readWindow(at: number, length: number): void {
    const window = this.#windows.findLast((it) => it.at === at && it.snapshot.length === length);
    if (window) this.#findWrites(window);
    if (window?.retract) this.#windows = this.#windows.filter((it) => it !== window);
    else this.read(at, length);
  }

  /** Something that is known to write has put bytes in a view. */
  wroteWindow(at: number, length: number): void {
    const holds = (it: Window) => it.at <= at && at + length <= it.at + it.snapshot.length;
    const window = this.#windows.findLast(holds);
    window?.retract?.();
    this.wrote(at, length);
  }

  /** The module is about to run. */
  handOverControl(): void {
    for (const window of this.#windows) {
      this.#findWrites(window);
      window.retract = undefined;
    }
  }

  /** The module has run, and what it wrote is not JavaScript's doing. */
  takeControl(): void {
    for (const { at, snapshot } of this.#windows)
      copyBytes(this.#bytes(at, snapshot.length), snapshot);
  }

  #findWrites({ at, snapshot, retract }: Window): void {
    const now = this.#bytes(at, snapshot.length);
    if (areEqual(now, snapshot)) return;
    retract?.();
    const differs = (byte: number, index: number) => byte !== snapshot[index];
    const [first, last] = [now.findIndex(differs), now.findLastIndex(differs)];
    if (retract) this.wrote(at, snapshot.length);
    else this.wrote(at + first, last + 1 - first);
    copyBytes(now, snapshot);
  }

  /** A write that has been noted must not be found again. */
  #refresh(at: number, length: number): void {
    for (const window of this.#windows) {
      const start = Math.max(at, window.at);
      const end = Math.min(at + length, window.at + window.snapshot.length);
      if (start < end)
        copyBytes(this.#bytes(start, end - start), window.snapshot, start - window.at);
    }
  }

  #copyOf(at: number, length: number): Buffer {
    const copy = Buffer.allocUnsafe(length);
    copyBytes(this.#bytes(at, length), copy);
    return copy;
  }

  #bytes(at: number, length: number): Buffer {
    return bytesOf(this.memory?.buffer ?? new ArrayBuffer(0), at, length);
  }
}
