// However glue reads a string, the recorder sees it, and what it compares is the string.

import { afterAll, beforeAll, expect, test } from "vitest";
import { type Checked, Project, documented, tools, verdicts } from "./project.ts";

const READERS = 14;
const [nodeTest = "", jest = ""] = documented("node:test and Jest");
const NODE = nodeTest.replace("--test", "--test readers.test.cjs");
const RUNNERS = {
  "node:test": NODE,
  "node:test without isolation": NODE.replace(
    " node ",
    ` ${tools}/node22/bin/node --experimental-test-isolation=none `,
  ),
  "Jest with jsdom": `${jest.trim()} --testRegex readers.test.cjs --env jsdom`,
};

const project = new Project("readers.test.cjs");
beforeAll(() => {
  // The word ends at the last byte of memory. `unused` only makes a build another one.
  project.write(
    "word.c",
    `__attribute__((export_name("unused"))) int unused(void) { return UNUSED; }
    __attribute__((export_name("spell"))) char *spell(void) {
      char *word = (char *)(__builtin_wasm_memory_size(0) << 16) - 4;
      word[0] = 't', word[1] = 'e', word[2] = LAST;
      return word;
    }`,
  );
  const clang = `${process.env.RIPPLE_CLANG ?? "clang-19"} --target=wasm32 -g -nostdlib -Wl,--no-entry,--initial-memory=196608 word.c`;
  project.run(`set -e
    ${clang} -DUNUSED=1 -DLAST="'a'" -o tea.wasm
    ${clang} -DUNUSED=2 -DLAST="'a'" -o also-tea.wasm
    ${clang} -DUNUSED=1 -DLAST="'n'" -o ten.wasm`);
});
afterAll(() => project.remove());

const outcomes = (report: Checked) => {
  const tests = Object.entries(verdicts(report)).filter(([name]) => name !== "(set-up)");
  return tests.map(([, verdict]) => verdict);
};

test.each(Object.entries(RUNNERS))("under %s, every way of reading is seen", (_, command) => {
  project.run(`rm -rf recordings; cp tea.wasm word.wasm; ${command}`);
  expect(project.attempt(`cp ten.wasm word.wasm; ${command}`).status).toBe(1);
  const check = "wasm-ripple check tea.wasm ten.wasm --tests recordings";
  const report = project.json(check) as Checked;
  expect(outcomes(report)).toEqual(Array(READERS).fill("revealed"));
  expect(report.tests.at(-1)?.name).toBe("readers.test.cjs > open view to writeSync");
  expect(project.attempt(`${check} --expect-same`).status).toBe(1);
});

test("two glues that read the same string in different ways show no difference", () => {
  project.run(`rm -rf recordings; cp tea.wasm word.wasm; READER=index ${NODE}`);
  project.run(`cp also-tea.wasm word.wasm; ${NODE}`);
  const report = project.json("wasm-ripple check tea.wasm also-tea.wasm --tests recordings");
  expect(outcomes(report as Checked)).toEqual(Array(READERS).fill("unreached"));
});

test("a folder's two recorded builds are paired, the earlier as the old one", () => {
  project.run(`rm -rf recordings; cp tea.wasm word.wasm; ${NODE}`);
  const check = "wasm-ripple check --tests recordings";
  expect(project.attempt(check)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no module was recorded in two builds"),
  });
  project.attempt(`cp ten.wasm word.wasm; ${NODE}`);
  const named = project.json("wasm-ripple check tea.wasm ten.wasm --tests recordings");
  expect(project.json(check)).toEqual(named);

  project.run(`cp also-tea.wasm word.wasm; ${NODE}`);
  expect(project.attempt(check)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/name OLD and NEW.*(\s+recordings\/\w+\.wasm){3}/s),
  });
});
