// A file for Vitest's `setupFiles`.

import { afterAll, beforeEach, expect } from "vitest";
import { Recorder, folder } from "./recorder.ts";

if (folder !== undefined) {
  // Without isolation, Vitest runs this again for each test file, and instances live on.
  const shared = globalThis as Record<symbol, Recorder | undefined>;
  const recorder = (shared[Symbol.for("wasm-ripple recorder")] ??= new Recorder(folder));
  recorder.beginFile(expect.getState().testPath ?? "");
  beforeEach(({ task, onTestFinished }) => {
    const names = [task.name];
    for (let suite = task.suite; suite; suite = suite.suite) names.unshift(suite.name);
    onTestFinished(recorder.beginTest(names.join(" > ")));
  });
  afterAll(() => {
    recorder.save();
  });
}
