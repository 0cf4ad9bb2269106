// A file for `node --import`, with `node:test`.

import process from "node:process";
import { type TestContext, beforeEach } from "node:test";
import { isMainThread } from "node:worker_threads";
import { Recorder, folder } from "./recorder.ts";

// `node --test` itself only starts a process for each test file.
const runsTests = isMainThread && !process.execArgv.includes("--test");

if (folder !== undefined && runsTests) {
  const recorder = new Recorder(folder);
  recorder.beginFile(process.argv[1] ?? "");
  beforeEach((context) => {
    const test = context as TestContext;
    test.after(recorder.beginTest(test.fullName));
  });
  process.on("exit", () => {
    recorder.save();
  });
}
