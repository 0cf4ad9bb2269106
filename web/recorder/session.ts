// The life of one instance: every call in or out, in parts that each belong to one test.

import { createHash } from "node:crypto";
import type { Event, ImportCall, Target, Value } from "./events.ts";
import type { Method } from "./patches.ts";
import { Watch } from "./watch.ts";

const LONGEST_TEXT = 120;
const MOST_RESULTS = 16;

/** A test, or the set-up between tests. */
export interface Phase {
  name: string;
}

export interface Part {
  phase: Phase;
  /** A window's assumed read is set to `undefined` if the window turns out to be written. */
  events: (Event | undefined)[];
}

export interface Build {
  bytes: Buffer;
  fingerprint: string;
}

export class Session {
  /** The session whose module, or whose import, is running. */
  static running: Session | undefined;
  /** The session that was called last. */
  static latest: Session | undefined;

  readonly build: Build;
  readonly parts: Part[] = [];
  readonly watch = new Watch(this);
  isSaved = false;
  /** The calls in progress. A call of the module is `undefined`. */
  readonly #open: (ImportCall | undefined)[] = [];
  readonly #phase: () => Phase;
  readonly #names = new WeakMap<object, Value>();
  /** How many objects of each kind the current part has named. */
  readonly #counts = new Map<string, number>();

  constructor(build: Build, phase: () => Phase) {
    this.build = build;
    this.#phase = phase;
  }

  get isInModule(): boolean {
    return this.#open.length > 0 && this.#open.at(-1) === undefined;
  }

  /** Gives a function that takes the event back. */
  note(event: Event): () => void {
    this.watch.endRun();
    const { events } = this.part();
    const index = events.push(event) - 1;
    this.isSaved = false;
    return () => (events[index] = undefined);
  }

  /** Marks the running import as no output of the test. */
  quieten(): void {
    const call = this.#open.at(-1);
    if (call) call.quiet = true;
  }

  exported(target: Target, original: Method): Method {
    const wrapper = (...args: unknown[]) => {
      const outer = this.begin(target, args);
      return this.#conclude(outer, () => original(...args));
    };
    return Object.defineProperties(wrapper, {
      name: { value: original.name },
      length: { value: original.length },
    });
  }

  imported(name: string, original: Method): Method {
    return (...args) => {
      const call = { name, args: args.map((it) => this.describe(it)) };
      this.note({ import: call });
      this.#open.push(call);
      this.watch.takeControl();
      return this.#conclude(Session.running, () => original(...args));
    };
  }

  /** Starts a call of the module, and gives the session that was running. */
  begin(target: Target, args: unknown[]): Session | undefined {
    this.watch.handOverControl();
    this.note({ call: { target, args: args.map((it) => this.describe(it)) } });
    this.#open.push(undefined);
    const outer = Session.running;
    Session.running = Session.latest = this;
    return outer;
  }

  /** Ends the innermost call, in either direction. */
  end(outer: Session | undefined, outcome: { value: unknown } | { error: unknown }): void {
    const wasInModule = this.isInModule;
    if (!wasInModule) this.watch.handOverControl();
    if ("error" in outcome) {
      this.note({ throw: this.describe(outcome.error) });
    } else if (Array.isArray(outcome.value) && outcome.value.length <= MOST_RESULTS) {
      const items = Array.from(outcome.value, (it) => this.describe(it));
      this.note({ return: { value: this.describe(outcome.value), items } });
    } else {
      this.note({ return: { value: this.describe(outcome.value) } });
    }
    this.#open.pop();
    Session.running = outer;
    if (wasInModule) this.watch.takeControl();
  }

  describe(value: unknown): Value {
    switch (typeof value) {
      case "number":
        return Object.is(value, -0) ? "-0" : String(value);
      case "bigint":
        return `${String(value)}n`;
      case "string": {
        const rest = value.length > LONGEST_TEXT ? `…${shortHash(value, 16)}` : "";
        return JSON.stringify(value.slice(0, LONGEST_TEXT)) + rest;
      }
      case "object":
      case "function":
        return value === null ? "null" : this.#nameOf(value);
      default:
        return JSON.stringify(String(value)).slice(1, -1);
    }
  }

  /** A part ends only where no call is in progress. */
  part(): Part {
    const [last, phase] = [this.parts.at(-1), this.#phase()];
    if (last && (last.phase === phase || this.#open.length > 0)) return last;
    const part = { phase, events: [] };
    this.parts.push(part);
    this.#counts.clear();
    return part;
  }

  #conclude(outer: Session | undefined, run: () => unknown): unknown {
    let value;
    try {
      value = run();
    } catch (error) {
      this.end(outer, { error });
      throw error;
    }
    this.end(outer, { value });
    return value;
  }

  /** Objects are counted by kind and by part, so that one more elsewhere renames no others. */
  #nameOf(object: object): Value {
    let name = this.#names.get(object);
    if (name === undefined) {
      const [part, kind] = [this.part(), kindOf(object)];
      const count = (this.#counts.get(kind) ?? 0) + 1;
      this.#counts.set(kind, count);
      name = `${kind}#${String(count)}@${shortHash(part.phase.name, 4)}`;
      this.#names.set(object, name);
    }
    return name;
  }
}

/** The name of an object's class. It runs none of the object's getters. */
function kindOf(object: object): string {
  const own = (owner: unknown, key: string): unknown =>
    Object.getOwnPropertyDescriptor(owner ?? {}, key)?.value;
  const name = own(own(Object.getPrototypeOf(object), "constructor"), "name");
  return typeof name === "string" && /^[\w$]+$/.test(name) ? name : "Object";
}

export function shortHash(text: string, digits: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, digits);
}
