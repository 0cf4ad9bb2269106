import { afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { spawnSync } from "node:child_process";
import { type Checked, Project, documented, root, tools, verdicts } from "./project.ts";

const EDITS: [string, string][] = [
  ['"Hello"', '"Howdy"'],
  ["count() > 8", "count() >= 8"],
  ["word.len() + 2", "word.len() + 3"],
  ["word.len() * 2", "word.len() * 3"],
  ["word.len() as u32", "word.chars().count() as u32"],
];

function byLine({ changes }: Checked) {
  return Object.fromEntries(changes.map((it) => [String(it.line), it.verdict]));
}

// These take minutes from cold, to compile wasm-bindgen's commands and its test harness.
describe.runIf(process.env.RIPPLE_SLOW_TESTS)(
  "a wasm-bindgen crate",
  { timeout: 1_800_000 },
  () => {
    let project: Project;
    beforeAll(() => {
      const install = `install --debug --locked --root ${tools}/bindgen wasm-bindgen-cli@0.2.132`;
      expect(spawnSync("cargo", install.split(" "), { stdio: "inherit" }).status).toBe(0);
    }, 1_800_000);
    beforeEach(() => {
      project = new Project("words");
      project.run(`mkdir -p ${root}/target/words; ln -s ${root}/target/words target`);
    });
    afterEach(() => {
      project.remove();
    });

    test("gets the right verdicts from its Vitest suite", () => {
      const [config = "", run = "", keep = "", check = ""] = documented("Vitest");
      project.write("vitest.config.mjs", config);
      project.run(`set -e; ${run}${keep}`);
      project.edit("src/lib.rs", ...EDITS);
      expect(project.attempt(run).status).toBe(1);
      const report = project.json(check) as Checked;
      expect(byLine(report)).toEqual({
        6: "revealed",
        12: "executed",
        23: "infected",
        29: "unreached",
        52: "revealed",
      });
      expect(verdicts(report)).toEqual({
        "(set-up)": "unreached",
        greets: "revealed",
        "a short word is not long": "executed",
        "padding leaves no spaces": "infected",
        "an empty word has no initial": "unreached",
        "maps words": "unreached",
        "passes on an error": "unreached",
        "takes a word": "infected",
        "has counted it": "revealed",
      });
    });

    test("gets the right verdicts from wasm-bindgen-test", () => {
      const [run = "", check = ""] = documented("wasm-bindgen-test");
      project.run(run);
      project.edit("src/lib.rs", ...EDITS);
      expect(project.attempt(run.replace("recordings/old", "recordings/new")).status).not.toBe(0);
      expect(verdicts(project.json(check) as Checked)).toEqual({
        greets: "revealed",
        a_short_word_is_not_long: "executed",
        padding_leaves_no_spaces: "infected",
        counts_a_promised_word: "executed",
        panics_in_both: "unreached",
      });
    });
  },
);
