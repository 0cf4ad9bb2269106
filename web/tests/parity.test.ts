// The package and `npx wasm-ripple` against the native command.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as ripple from "wasm-ripple";
import {
  call,
  DEMO,
  load,
  loadModule,
  native,
  npx,
  ROOT,
  scratch,
  succeed,
  words,
  type Files,
} from "./support.ts";

const cases = readdirSync(join(ROOT, "tests/cases")).map((name) => {
  const file = (file: string) => join(ROOT, "tests/cases", name, file);
  return { name, old: file("old.wat"), new: file("new.wat"), tests: file("tests.jsonl") };
});

const json = (...args: string[]) => JSON.parse(native(...args, "--json").stdout);

async function expectSameReports(files: Files) {
  const { tests, ...builds } = load(files);
  const comparison = await ripple.compare(builds);
  const report = await comparison.check({ tests });
  expect(report).toEqual(json("check", ...words(files)));
  expect(await comparison.diff()).toEqual(json("diff", files.old, files.new));
  const test = report.changes[0]?.witness ?? report.tests[0]?.name ?? "";
  expect(await comparison.explain({ tests, test })).toEqual(
    json("explain", ...words(files), "--test", test),
  );
  comparison.free();
}

test.for(cases)("the reports on $name are the command's", expectSameReports);

test("the reports on the real pairs are the command's", { timeout: 900_000 }, async () => {
  const example = join(process.env.CARGO_TARGET_DIR ?? "target", "debug/examples/real_pairs");
  const pairs: Files[] = JSON.parse(succeed(ROOT, example));
  expect(pairs).toHaveLength(12);
  for (const pair of pairs) await expectSameReports(pair);
});

test("run, augment and study give the command's reports", async () => {
  const pool = Array.from({ length: 60 }, (_, at) =>
    call(`${at}`, "quote", at * 100, at * 7, at % 2),
  );
  const poolFile = join(scratch({ pool: pool.map((it) => JSON.stringify(it)).join("\n") }), "pool");
  const demo = load(DEMO);
  expect(await ripple.run({ module: demo.new, tests: demo.tests })).toEqual(
    json("run", DEMO.new, "--tests", DEMO.tests),
  );
  expect(await ripple.augment({ ...demo, pool, criterion: "prop", distance: 3 })).toEqual(
    json("augment", ...words(DEMO), "--pool", poolFile, "--criterion", "prop", "--distance", "3"),
  );
  expect(await ripple.study({ ...demo, tests: pool, seed: 7 })).toEqual(
    json("study", ...words({ ...DEMO, tests: poolFile }), "--seed", "7"),
  );
});

test("record, select and predict give the command's reports, and read its coverage", async () => {
  const [demo, file] = [load(DEMO), join(scratch(), "coverage")];
  const { coverage, ...recorded } = await ripple.record({ module: demo.old, tests: demo.tests });
  expect(recorded).toEqual(json("record", DEMO.old, "--tests", DEMO.tests, "-o", file));
  const selected = json("select", file, DEMO.new, "--tests", DEMO.tests);
  expect(await ripple.select({ ...demo, coverage })).toEqual(selected);
  expect(await ripple.select({ ...demo, coverage: readFileSync(file) })).toEqual(selected);
  expect(
    await ripple.predict({ coverage, changed: 2, testCost: 1, recordCost: 2, selectCost: 3 }),
  ).toEqual({
    ...json("predict", file, "--changed=2", "--test-cost=1", "--record-cost=2", "--select-cost=3"),
    versions: [expect.objectContaining({ name: "coverage" })],
  });
  expect((await ripple.predict({ coverage })).costs.select).toBeGreaterThan(0);
});

test("a test binary's own tests give the command's reports", async () => {
  const source = (step: number) => `package count
    func Next(from int) int { return from + ${step} }`;
  const folder = scratch({
    "go.mod": "module count",
    "data/from.txt": "1",
    "count_test.go": `package count
      import ("os"; "testing")
      func TestOther(t *testing.T) {}
      func TestNext(t *testing.T) {
        if from, _ := os.ReadFile("from.txt"); Next(len(from)) != 2 { t.Fail() }
      }`,
  });
  const [old = "", fresh = ""] = [1, 2].map((step) => {
    writeFileSync(join(folder, "count.go"), source(step));
    succeed(folder, "env", "GOOS=wasip1", "GOARCH=wasm", "go", "test", "-c", "-o", `${step}.wasm`);
    return join(folder, `${step}.wasm`);
  });
  const builds = { old: loadModule(old), new: loadModule(fresh) };
  const report = await ripple.check({ ...builds, files: { "from.txt": "1" } });
  expect(report.tests.map((it) => [it.name, it.differs])).toEqual([
    ["TestOther", false],
    ["TestNext", true],
  ]);
  expect(report).toEqual(json("check", old, fresh, "--files", join(folder, "data")));
});

test.for([
  ["the demo", ["demo"], 0],
  ["a report as text", ["check", ...words(DEMO)], 0],
  ["a gate that is not met", ["check", ...words(DEMO), "--require", "revealed", "--json"], 1],
  ["a missing file", ["diff", "missing.wasm", DEMO.new], 2],
  ["an unknown option", ["check", "--fast"], 2],
  ["a limit", ["check", ...words(DEMO), "--max-depth", "1"], 3],
] as const)("npx prints what the command prints for %s", ([, args, status]) => {
  expect(npx(...args)).toEqual({ ...native(...args), status });
});

test("npx reads a folder of inputs and writes a report as the command does", () => {
  const pair = cases.find((it) => it.name === "extra-read") as Files;
  const folder = scratch({ "inputs/a.txt": "one", "inputs/a/b": "two", "inputs/é": "" });
  const args = (report: string) => [
    "check",
    ...words({ ...pair, tests: join(folder, "inputs") }),
    "--html",
    join(folder, report),
  ];
  expect(npx(...args("npx.html"))).toEqual({ ...native(...args("native.html")), status: 0 });
  expect(readFileSync(join(folder, "npx.html"), "utf8")).toBe(
    readFileSync(join(folder, "native.html"), "utf8"),
  );
});
