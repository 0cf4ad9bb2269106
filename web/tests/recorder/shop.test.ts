import { existsSync, readFileSync, readdirSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { check } from "wasm-ripple";
import { type Checked, Project, documented, verdicts } from "./project.ts";

const BUILD = `${process.env.RIPPLE_CLANG ?? "clang-19"} --target=wasm32-wasi -g -nostartfiles -Wl,--no-entry shop.c`;
const CHECK = "wasm-ripple check old.wasm new.wasm --tests recordings";

const [config = ""] = documented("Vitest");
const [nodeTest = "", jest = ""] = documented("node:test and Jest");
const FRAMEWORKS = {
  "node:test": nodeTest.replace("--test", "--test node.test.cjs"),
  Jest: `${jest.trim()} --testRegex jest.spec.cjs`,
  Vitest: "WASM_RIPPLE_RECORDINGS=recordings npx vitest run vitest.test.mjs",
};

const project = new Project("shop");
beforeAll(() => {
  project.write("vitest.config.mjs", config);
  project.run(`${BUILD} -o old.wasm`);
  project.edit(
    "shop.c",
    ["total += price;", "total += price + 1;"],
    ["price > 100", "price >= 100"],
    ["price / 5", "price / 6"],
    ["people < 1", "people < 0"],
    ["text[0] -= 32", "text[1] -= 32"],
    // This moves the stack and the heap, and so every pointer that crosses the boundary.
    [
      "static int total;",
      "static int total; __attribute__((used, retain)) char spare[4000] = {1};",
    ],
  );
  project.run(`${BUILD} -o new.wasm`);
});
afterAll(() => {
  project.remove();
});

function record(command: string): void {
  project.run(`rm -rf recordings; cp old.wasm shop.wasm; ${command}`);
  expect(project.attempt(`cp new.wasm shop.wasm; ${command}`).status).toBe(1);
}

test.each(Object.entries(FRAMEWORKS))("a suite in %s gets the right verdicts", (_, command) => {
  record(command);
  const report = project.json(CHECK) as Checked;
  expect(verdicts(report)).toEqual({
    "(set-up)": "unreached",
    buys: "infected",
    copies: "unreached",
    labels: "revealed",
    "copies the label": "revealed",
    "is cheap": "executed",
    "throws through": "unreached",
    "calls back in": "revealed",
    traps: "revealed",
    draws: "unreached",
    "has spent": "revealed",
  });
  // Each difference is put down to its own change, whatever earlier tests have revealed.
  const differing = report.tests.filter((it) => it.differs);
  expect(differing.map((it) => it.reveals.length)).toEqual(differing.map(() => 1));
  expect(
    Object.fromEntries(
      report.changes.filter((it) => it.function).map((it) => [it.function, it.verdict]),
    ),
  ).toEqual({
    buy: "revealed",
    is_dear: "executed",
    tax: "revealed",
    share: "revealed",
    label: "revealed",
  });
});

test("nothing is recorded unless a folder is named", () => {
  project.run(
    `rm -rf recordings; cp old.wasm shop.wasm; ${FRAMEWORKS["node:test"].replace(/^\S+/, "")}`,
  );
  expect(existsSync(project.path("recordings"))).toBe(false);
});

describe("recordings", () => {
  beforeAll(() => {
    record(FRAMEWORKS["node:test"]);
  });

  test("give the same report however the tests are shared out", () => {
    const whole = project.json(`${CHECK} --jobs 1`) as Checked;
    expect(project.json(`${CHECK} --jobs 4`)).toEqual(whole);
    project.run(`for k in 1 2 3; do ${CHECK} --shard $k/3 --json > $k.json; done`);
    expect(project.json("wasm-ripple merge 1.json 2.json 3.json")).toMatchObject({
      tests: whole.tests,
    });
  });

  test("give the package the command's report", async () => {
    const read = (name: string) => readFileSync(project.path(name));
    const recordings = readdirSync(project.path("recordings"))
      .filter((it) => it.endsWith(".recording"))
      .sort()
      .map((it) => read(`recordings/${it}`));
    const builds = { old: read("old.wasm"), new: read("new.wasm") };
    expect(await check({ ...builds, tests: { recordings } })).toEqual(project.json(CHECK));
  });

  test("explain a difference that an earlier test left behind", () => {
    const name = "node.test.cjs > has spent";
    expect(project.json(`${CHECK.replace("check", "explain")} --test '${name}'`)).toMatchObject({
      change: { function: "buy" },
      outputs: { old: { imports: "spent returns 3\n" }, new: { imports: "spent returns 4\n" } },
    });
  });

  test("select a test for what earlier ones did to its instance", () => {
    project.run(`mkdir -p newer; sed 's/price \\/ 6/price \\/ 7/' shop.c > newer/shop.c`);
    project.run(`${BUILD.replace("shop.c", "newer/shop.c")} -o newer.wasm`);
    const [commands = ""] = documented("Selecting tests");
    const names = project.run(
      `set -e; ${commands.replace("new.wasm", "newer.wasm").replace("old.wasm", "new.wasm")}`,
    );
    const selected = [...names.matchAll(/^node\.test\.cjs > (.*)/gm)].map((it) => it[1]);
    expect(selected).toEqual(["calls back in", "traps", "draws", "has spent"]);
  });

  test("show a test that only one build has as such, and not as a difference", () => {
    project.run("cp cases.cjs cases.kept");
    project.edit("cases.cjs", ['test("copies"', 'test("is dear", () => shop.is_dear(100));\n$&']);
    const command = FRAMEWORKS["node:test"].replace("=recordings", "=grown");
    project.attempt(`cp -r recordings grown; ${command}; mv cases.kept cases.cjs`);
    const { tests } = project.json(CHECK.replace("recordings", "grown")) as Checked;
    const added = tests.find((it) => it.name.endsWith("is dear"));
    expect(added).toMatchObject({ onlyIn: "new", verdict: "executed", differs: false });
    expect(tests.filter((it) => it !== added)).toEqual((project.json(CHECK) as Checked).tests);
  });

  function runOnAltered(alter: (text: string) => string) {
    project.run("rm -rf altered; mkdir altered");
    for (const file of readdirSync(project.path("recordings")).filter((it) =>
      it.endsWith(".recording"),
    )) {
      project.write(
        `altered/${file}`,
        alter(readFileSync(project.path(`recordings/${file}`), "utf8")),
      );
    }
    return project.attempt("wasm-ripple run old.wasm --tests altered");
  }

  test.each([
    [
      "are cut short",
      (text: string) => text.slice(0, 300),
      /\.recording:1: the recording is damaged/,
    ],
    ["are of a later format", (text: string) => text.replace(":1,", ":9,"), /format version 9/],
    [
      "are of other builds",
      (text: string) => text.replace('"module":"', '"module":"0'),
      /recorded on old\.wasm/,
    ],
  ])("are refused if they %s", (_, alter, message) => {
    expect(runOnAltered(alter)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message) as unknown,
    });
  });

  test("leave a test incomplete if the module does not do what they say", () => {
    const { status, stdout } = runOnAltered((text) => text.replace('"Tea"', '"Tee"'));
    expect(status).toBe(3);
    expect(stdout).toMatch(/`node.test.cjs > labels` went astray .* does not hold "Tee"/);
  });

  test("read the same with CRLF, blank lines and a byte-order mark", () => {
    const { stdout } = runOnAltered((text) => `\ufeff${text.replaceAll("\n", "\r\n\r\n")}`);
    expect(stdout).toBe(project.run("wasm-ripple run old.wasm --tests recordings"));
  });
});
