import { expect, onTestFinished, test } from "vitest";
import { Project, documented } from "./project.ts";

interface Ran {
  tests: { name: string; imports: string }[];
}

test("SQLite replays as it ran behind Emscripten's glue", () => {
  const project = new Project("sql.test.cjs");
  onTestFinished(() => {
    project.remove();
  });
  project.run(documented("node:test and Jest")[0] ?? "");
  // A replay that goes astray would make this fail.
  const { tests } = project.json("wasm-ripple run recordings/*.wasm --tests recordings") as Ran;
  const outputs = Object.fromEntries(
    tests.map((it) => [it.name.split(" > ")[1] ?? "", it.imports]),
  );
  expect(tests).toHaveLength(7);
  expect(outputs.selects).toContain('reads "één"');
  expect(outputs.fails).toContain("syntax error");
  expect(outputs["calls JavaScript"]).toContain('reads "abab"');
});
