// A file for Jest's `setupFilesAfterEnv`.

import { Recorder, folder } from "./recorder.ts";

declare const expect: { getState(): { testPath?: string; currentTestName?: string } };
declare const beforeEach: (hook: () => void) => void;
declare const afterEach: typeof beforeEach;
declare const afterAll: typeof beforeEach;

if (folder !== undefined) {
  const recorder = new Recorder(folder);
  recorder.beginFile(expect.getState().testPath ?? "");
  let endTest: (() => void) | undefined;
  beforeEach(() => {
    endTest = recorder.beginTest(expect.getState().currentTestName ?? "");
  });
  afterEach(() => {
    endTest?.();
  });
  afterAll(() => {
    recorder.save();
    // Jest shares some built-in objects between test files.
    recorder.stop();
  });
}
