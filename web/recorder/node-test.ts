// A file for `node --import`, with `node:test`.

import process from "node:process";
import { type TestContext, beforeEach } from "node:test";
import { isMainThread } from "node:worker_threads";
import { Recorder, folder } from "./recorder.ts";

const options = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
const isRunner = process.execArgv.includes("--test");

// `node --test` only starts a process for each test file, unless it is told to run them all itself.
const runsTests = isMainThread && (!isRunner || /-test-isolation[= ]none\b/.test(options));

if (folder !== undefined && runsTests) {
  const recorder = new Recorder(folder);
  recorder.beginFile(isRunner ? "" : (process.argv[1] ?? ""));
  beforeEach((context) => {
    const test = context as TestContext & { filePath?: string };
    test.after(recorder.beginTest(test.fullName, isRunner ? test.filePath : undefined));
  });
  process.on("exit", () => {
    recorder.save();
  });
}
