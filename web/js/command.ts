// Runs the `wasm-ripple` command on Node. `command/src/lib.rs` is the other half.

import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname } from "node:path";
import { getSystemErrorMap } from "node:util";
import { initSync, onPanic, run, type Node } from "#wasm/command.js";
import { finish } from "./job.ts";

/** The exit status after Ctrl-C or an internal error. */
const INCOMPLETE = 3;

export async function runCommand(args: string[]): Promise<number> {
  initSync({ module: fs.readFileSync(new URL("../wasm/command_bg.wasm", import.meta.url)) });
  onPanic((message) => console.error(message));
  process.on("SIGINT", () => process.exit(INCOMPLETE));
  // `flush` reports the errors that matter.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  try {
    return await finish<number>(run(["wasm-ripple", ...args], node), {});
  } catch (error) {
    console.error(`error: wasm-ripple failed: ${String(error)}`);
    return INCOMPLETE;
  }
}

/** The first error in writing to standard output. */
let printError: NodeJS.ErrnoException | null = null;

const node: Node = {
  read: worded((path, limit) => {
    if (fs.statSync(path).size > limit) {
      throw new Error(`it is larger than the limit of ${limit} bytes`);
    }
    return fs.readFileSync(path);
  }),

  write: worded((path, bytes) => {
    const isDescriptor = /^\/(dev\/(stdout|stderr|fd)|proc)\b/.test(path);
    const isPlainFile = status(path)?.isFile();
    if (isDescriptor || (!isPlainFile && fs.lstatSync(path, { throwIfNoEntry: false }))) {
      return fs.appendFileSync(path, bytes);
    }
    const target = isPlainFile ? fs.realpathSync(path) : path;
    const draft = `${target}.${randomUUID()}`;
    try {
      fs.writeFileSync(draft, bytes, { flush: true });
      fs.renameSync(draft, target);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }),

  filesUnder: worded((path) => (status(path)?.isDirectory() ? filesUnder(path) : undefined)),

  modified: (path) => status(path)?.mtimeMs,

  fileId(path) {
    if (!status(path)?.isFile()) return undefined;
    const { dev, ino } = fs.statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  },

  flush: worded(() => {
    // A closed pipe is the reader's choice, as with `| head`.
    if (printError && printError.code !== "EPIPE") throw printError;
  }),

  folder: () => process.cwd(),

  git(args, path) {
    if (!status(path)) return undefined;
    const file = fs.realpathSync(path);
    const options = { cwd: dirname(file), encoding: "utf8", maxBuffer: Infinity } as const;
    const git = spawnSync("git", [...args, "--", basename(file)], options);
    return git.status === 0 ? git.stdout : undefined;
  },

  print(descriptor, styled, plain) {
    const stream = descriptor === 1 ? process.stdout : process.stderr;
    const { NO_COLOR, CLICOLOR_FORCE } = process.env;
    const hasColours = !NO_COLOR && (CLICOLOR_FORCE || (stream.isTTY && stream.hasColors()));
    stream.write(hasColours ? styled : plain);
    if (descriptor === 1) printError ??= stream.errored;
  },
};

function filesUnder(folder: string): string[] {
  return fs.readdirSync(folder).flatMap((name) => {
    const path = `${folder}/${name}`;
    const entry = fs.statSync(path);
    if (entry.isDirectory()) return filesUnder(path).map((file) => `${name}/${file}`);
    return entry.isFile() ? [name] : [];
  });
}

function status(path: string): fs.Stats | undefined {
  return fs.existsSync(path) ? fs.statSync(path) : undefined;
}

/** Words the system's errors as the native command does. */
function worded<Args extends unknown[], Result>(action: (...args: Args) => Result) {
  return (...args: Args): Result => {
    try {
      return action(...args);
    } catch (cause) {
      const { errno = 0, code } = cause as NodeJS.ErrnoException;
      const text = getSystemErrorMap().get(errno)?.[1];
      if (!text) throw cause;
      const message = `${text[0]?.toUpperCase()}${text.slice(1)} (os error ${-errno})`;
      throw Object.assign(new Error(message, { cause }), { code });
    }
  };
}
