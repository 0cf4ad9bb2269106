// A file for `node --import`, under wasm-bindgen-test-runner.
//
// That harness runs many tests inside one call of the module, and counts them aloud. So each test
// is first recorded in a process of its own, by a copy of the runner's script that lists no other.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import path from "node:path";
import process from "node:process";
import { Patches } from "./patches.ts";
import { Recorder, folder } from "./recorder.ts";
import { Session } from "./session.ts";

/** A line of the script that lists a test. A `$` among its modifiers says that it is ignored. */
const LISTING = /^ *tests\.push\('__wbgt_(?<modifiers>[^_]*)_(?<name>.+)'\)$/gm;

if (folder !== undefined) {
  const { WASM_RIPPLE_ONE_TEST: name } = process.env;
  if (name === undefined) await recordEach(process.argv[1] ?? "");
  else recordOne(folder, name);
}

async function recordEach(script: string): Promise<void> {
  const text = readFileSync(script, "utf8");
  const listings = [...text.matchAll(LISTING)].filter((it) => !it.groups?.modifiers?.includes("$"));
  if (listings.length === 0 && text.includes("__wbgt__")) {
    throw new Error(`wasm-ripple cannot find the tests that this wasm-bindgen-test-runner lists`);
  }
  const waiting = listings.entries();
  const work = async () => {
    for (const [index, listing] of waiting) {
      const copy = path.join(path.dirname(script), `one-${String(index)}${path.extname(script)}`);
      writeFileSync(
        copy,
        text.replace(LISTING, (line) => (line === listing[0] ? line : "")),
      );
      const env = { ...process.env, WASM_RIPPLE_ONE_TEST: listing.groups?.name };
      const child = spawn(process.execPath, [...process.execArgv, copy], {
        env,
        stdio: ["ignore", "ignore", "inherit"],
      });
      await once(child, "exit");
      rmSync(copy);
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
}

function recordOne(folder: string, name: string): void {
  const recorder = new Recorder(folder);
  recorder.beginLoneTest(name, name.split("::")[0] ?? name);
  process.on("exit", () => {
    recorder.save();
  });
  // A stack trace holds file offsets, and the last line of the harness holds the time taken.
  Error.stackTraceLimit = 0;
  new Patches().method(console, "log", (proceed, _, [line]) => {
    if (typeof line === "string" && line.startsWith("test result: ")) Session.running?.quieten();
    return proceed();
  });
}
