// Records how each test uses WebAssembly, for any test framework to drive.

import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import path from "node:path";
import process from "node:process";
import { threadId } from "node:worker_threads";
import { FORMAT_VERSION } from "./events.ts";
import { watchInstances } from "./instances.ts";
import { watchMemories } from "./memories.ts";
import { watchNatives } from "./natives.ts";
import { Patches } from "./patches.ts";
import { seedRandomness } from "./randomness.ts";
import { type Build, Session, type Phase, shortHash } from "./session.ts";
import { watchViews } from "./views.ts";

const NAME_DIGITS = 12;
const EVENTS_PER_WRITE = 4096;

/** Where recordings go. Without it, nothing is recorded and nothing is touched. */
export const folder = process.env.WASM_RIPPLE_RECORDINGS
  ? path.resolve(process.env.WASM_RIPPLE_RECORDINGS)
  : undefined;

export class Recorder {
  readonly #folder: string;
  readonly #patches = new Patches();
  /** By the file that they are saved in. */
  readonly #sessions = new Map<string, Session[]>();
  #file = "";
  #binary: string | undefined;
  #phase: Phase = { name: "" };
  #running: string[] = [];

  constructor(folder: string) {
    this.#folder = folder;
    watchMemories(this.#patches);
    watchViews(this.#patches);
    watchNatives(this.#patches);
    seedRandomness(this.#patches, () => this.#phase.name);
    syncBuiltinESMExports();
    watchInstances(this.#patches, (build) => this.#newSession(build));
  }

  /** Its path in the project begins the name of each test. */
  beginFile(file: string): void {
    this.#file = projectPath(file);
    this.#running = [];
    this.#beginSetUp();
  }

  /** For a process that runs one test. The copy of its module is named after the binary. */
  beginLoneTest(name: string, binary: string): void {
    [this.#file, this.#phase, this.#binary] = [name, { name }, binary];
  }

  /**
   * Gives the function that ends the test. Tests that overlap cannot be told apart, and count as
   * one. `file` is for a runner that loads all test files before it runs any.
   */
  beginTest(name: string, file?: string): () => void {
    if (this.#running.length === 0) {
      this.#phase = { name: `${file === undefined ? this.#file : projectPath(file)} > ${name}` };
    } else if (!this.#running.some((outer) => name.startsWith(`${outer} > `))) {
      this.#phase.name += ` + ${name}`;
    }
    this.#running.push(name);
    return () => {
      this.#running.splice(this.#running.indexOf(name), 1);
      if (this.#running.length === 0) this.#beginSetUp();
    };
  }

  #newSession(build: Build): Session {
    const session = new Session(build, () => this.#phase);
    const name = `${stemOf(build)}-${shortHash(this.#file, NAME_DIGITS)}.recording`;
    const sessions = this.#sessions.get(name) ?? [];
    sessions.push(session);
    this.#sessions.set(name, sessions);
    return session;
  }

  /** Writes what is new, and a copy of each module. */
  save(): void {
    for (const [name, sessions] of this.#sessions) {
      const build = sessions.find((session) => !session.isSaved)?.build;
      if (!build) continue;
      mkdirSync(this.#folder, { recursive: true });
      const module = path.join(this.#folder, `${this.#binary ?? stemOf(build)}.wasm`);
      if (this.#binary !== undefined || !existsSync(module)) writeWhole(module, [build.bytes]);
      writeWhole(path.join(this.#folder, name), linesOf(sessions));
    }
  }

  /** Leaves the built-in objects as they were. */
  stop(): void {
    this.#patches.undo();
  }

  #beginSetUp(): void {
    this.#phase = { name: this.#file ? `${this.#file} > (set-up)` : "(set-up)" };
  }
}

function projectPath(file: string): string {
  return path.relative(process.cwd(), file).split(path.sep).join("/");
}

function stemOf(build: Build): string {
  return build.fingerprint.slice(0, NAME_DIGITS);
}

/** In pieces, since a line can be longer than the longest string. */
function* linesOf(sessions: Session[]): Generator<string> {
  for (const session of sessions) {
    session.watch.endRun();
    session.isSaved = true;
    yield `{"formatVersion":${String(FORMAT_VERSION)},"module":"${session.build.fingerprint}","parts":[`;
    for (const [index, part] of session.parts.entries()) {
      yield `${index > 0 ? "," : ""}{"name":${JSON.stringify(wellFormed(part.phase.name))},"events":[`;
      const events = part.events.filter((event) => event !== undefined);
      for (let first = 0; first < events.length; first += EVENTS_PER_WRITE) {
        yield (
          (first > 0 ? "," : "") +
          JSON.stringify(events.slice(first, first + EVENTS_PER_WRITE)).slice(1, -1)
        );
      }
      yield "]}";
    }
    yield "]}\n";
  }
}

/** Half of a surrogate pair is not text to any other language. */
function wellFormed(text: string): string {
  return Buffer.from(text).toString();
}

function writeWhole(file: string, pieces: Iterable<string | Buffer>): void {
  const partial = `${file}.${String(process.pid)}-${String(threadId)}.partial`;
  const descriptor = openSync(partial, "w");
  try {
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
  renameSync(partial, file);
}
