import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  check,
  compare,
  diff,
  explain,
  mutate,
  ripple,
  run,
  type JobProgress,
  type MakeImports,
} from "wasm-ripple";
import { withAnalyzer } from "../../dist/js/analyzer.js";
import { call, DEMO, load, ROOT, spinner } from "./support.ts";

const spinners = { old: spinner(1), new: spinner(2) };
const quick = { ...spinners, tests: [call("quick", "spin", 1)] };

test("a job reports its progress up to the end", async () => {
  const seen: JobProgress[] = [];
  const tests = Array.from({ length: 40 }, (_, at) => call(`${at}`, "spin", 300_000));
  await check({ ...spinners, tests, onProgress: (progress) => seen.push(progress) });
  expect(seen.length).toBeGreaterThan(1);
  expect(seen.at(-1)).toEqual({ done: 40, total: 40 });
});

test("a timer can abort a job in the middle of one long test", async () => {
  const job = check({
    ...spinners,
    tests: [call("long", "spin", 0)],
    signal: AbortSignal.timeout(100),
  });
  await expect(job).rejects.toMatchObject({ name: "TimeoutError" });
  expect((await check(quick)).changes[0]?.verdict).toBe("revealed");
});

test("the event loop turns while large builds are loaded and matched", async () => {
  const bytes = readFileSync(join(ROOT, "node_modules/sql.js/dist/sql-wasm.wasm"));
  let turns = 0;
  const timer = setInterval(() => (turns += 1));
  await diff({ old: bytes, new: bytes }).finally(() => clearInterval(timer));
  expect(turns).toBeGreaterThan(4);
});

test("a source map gives a change its line", async () => {
  const built = (step: number) => ({
    name: "out/f.wasm",
    // `f` adds `step` to its argument. Its body starts at offset 31, and the constant at 34.
    bytes: Buffer.from(
      `0061736d0100000001060160017f017f03020100070501016600000a090107002000410${step}6a0b`,
      "hex",
    ),
    debug: JSON.stringify({ version: 3, sources: ["f.ts"], mappings: "+BAKA,GACA" }),
  });
  const { changes } = await diff({ old: built(1), new: built(2) });
  expect(changes).toMatchObject([{ file: "out/f.ts", line: 7 }]);
});

test.for([
  [{ old: new Uint8Array([0, 97, 115, 109, 9]) }, /^old\.wasm: /],
  [{ new: "(module (fun))" }, /^new\.wat: line 1/],
  [{ new: undefined }, /`new` must be a Uint8Array/],
  [{ tests: [] }, /no tests/],
  [{ new: "" }, /^new\.wasm: the file is empty/],
  [{ new: { bytes: load(DEMO).new.bytes, debug: "{" } }, /cannot be the debug file of new\.wasm/],
  [{ tests: null }, /`tests` must be an array/],
  [{ tests: undefined }, /no suite was given, and this is no test binary/],
  [{ files: {} }, /leave out `tests`/],
  [{ tests: { recordings: ["{"] } }, /^recordings\[0\]:1: the recording is damaged/],
  [{ tests: { recordings: [] } }, /nothing here was recorded on old\.wat/],
  [{ tests: [{ name: "a", stdn: "" }] }, /^tests:1: unknown field `stdn`/],
  [{ tests: [{ name: "a", calls: [{ export: "spin", arg: [] }] }] }, /unknown field `arg`/],
  [{ tests: [call("a", "missing")] }, /missing/],
  [{ tests: [{ name: "a", stdin: { path: "in.txt" } }] }, /reads no files/],
  [{ limits: { step: 1 } }, /unknown field `step`/],
] as const)("bad input %# is an Error, and the next job works", async ([fault, message]) => {
  const job = check({ ...quick, ...(fault as object) });
  await expect(job).rejects.toBeInstanceOf(Error);
  await expect(job).rejects.toThrow(message);
  expect((await check(quick)).tests[0]?.differs).toBe(true);
});

test("a test may hold bytes, and numbers that JSON cannot", async () => {
  const types = "i64 i64 f64 f64 f64 f64";
  const module = `(module (func (export "echo") (param ${types}) (result ${types})
    ${[0, 1, 2, 3, 4, 5].map((index) => `(local.get ${index})`).join(" ")}))`;
  const args = [2n ** 60n + 1n, 2 ** 60, NaN, -Infinity, -0, 1.5];
  const test = { name: "a", stdin: Buffer.from([0, 255]), calls: [{ export: "echo", args }] };
  expect((await run({ module, tests: [test] })).tests[0]?.results).toEqual([
    ["1152921504606846977", "1152921504606846976", "nan", "-inf", "-0.0", 1.5],
  ]);
});

const FIRST_BYTE = `(module (memory (export "memory") 1)
  (func (export "malloc") (param i32) (result i32) (i32.const 8))
  (func (export "first") (param i32 i32) (result i32) (i32.load8_u (local.get 0))))`;

test("bytes reach the module from an array, and from a file that a suite names", async () => {
  const bytes = Uint8Array.of(255, 0);
  const naming = <Given>(bytes: Given) => ({
    name: "a",
    calls: [{ export: "first", args: [{ bytes }] }],
  });
  const suite = { name: "suite.jsonl", bytes: JSON.stringify(naming({ path: "in/a.bin" })) };
  for (const tests of [[naming(bytes)], { ...suite, files: { "in/a.bin": bytes } }]) {
    expect((await run({ module: FIRST_BYTE, tests })).tests[0]?.results).toEqual([[255]]);
  }
  await expect(run({ module: FIRST_BYTE, tests: { ...suite, files: {} } })).rejects.toThrow(
    "suite.jsonl:1: `in/a.bin` is not among the files",
  );
});

test("after a trap in the analyzer, old objects are refused and new jobs work", async () => {
  const before = await compare(spinners);
  const trap = () => Promise.reject(new WebAssembly.RuntimeError("unreachable"));
  await expect(withAnalyzer(trap)).rejects.toThrow("wasm-ripple failed");
  await expect(before.diff()).rejects.toThrow("was lost");
  expect((await check(quick)).tests[0]?.differs).toBe(true);
});

test("a gate refuses weak changes unless they are accepted", async () => {
  const gated = { ...load(DEMO), gate: { require: "infected" } } as const;
  expect((await check(gated)).gate).toEqual({
    passed: false,
    incomplete: false,
    failure: "`--require infected` is not met by 1 change",
  });
  const accept = [{ file: "postage.c", line: 4, reason: "no parcel weighs 2 kg exactly" }];
  const report = await check({ ...gated, accept });
  expect([report.gate?.passed, report.changes[0]?.accepted]).toEqual([true, accept[0]?.reason]);
  expect((await check({ ...quick, gate: { expectSame: true } })).gate?.passed).toBe(false);
  await expect(check({ ...gated, accept: [{ reason: "all" }] })).rejects.toThrow("accept[0]");
});

test("mutants show an untested bound, and fail the gate until a test catches them", async () => {
  const adult = (age: number) => `(module (func (export "adult") (param $age i32) (result i32)
    (i32.ge_s (local.get $age) (i32.const ${age}))))`;
  const tests = [call("child", "adult", 3), call("grown", "adult", 40)];
  const gate = { requireCaught: true };
  const weak = await mutate({ module: adult(18), tests, gate });
  expect(weak.mutants).toContainEqual(expect.objectContaining({ line: 2, verdict: "executed" }));
  expect(weak.gate?.passed).toBe(false);

  const builds = { old: adult(21), new: adult(18) };
  const bound = [call("just", "adult", 18), call("nearly", "adult", 17)];
  const checked = await check({ ...builds, tests, gate });
  const survivor = checked.mutants?.find((it) => it.verdict !== "revealed") ?? expect.fail();
  expect(checked.gate?.passed).toBe(false);
  expect((await check({ ...builds, tests: [...tests, ...bound], gate })).gate?.passed).toBe(true);
  const followed = bound.map((test) => ripple({ ...builds, test, mutant: survivor.id }));
  expect((await Promise.all(followed)).flatMap((it) => it.graphs)).toContainEqual(
    expect.objectContaining({ change: survivor.id, verdict: "revealed" }),
  );
});

test("jobs can run at the same time", async () => {
  const demo = load(DEMO);
  const jobs = [
    () => check(demo),
    () => check({ ...spinners, tests: [call("slow", "spin", 5e6)] }),
  ];
  expect(await Promise.all(jobs.map((job) => job()))).toEqual([
    await jobs[0]?.(),
    await jobs[1]?.(),
  ]);
});

test("the ripple has each site's distance and values, and where the difference died", async () => {
  const { graphs } = await ripple({ ...load(DEMO), test: call("letter", "quote", 20, 30, 0) });
  const { sites, infections, deaths } =
    graphs.find((it) => it.verdict === "infected") ?? expect.fail();
  expect(sites.map(({ line, distance }) => [line, distance])).toEqual([
    [11, 0],
    [12, 1],
    [13, 2],
  ]);
  expect(infections.map((it) => [it.from, it.to, it.old, it.new])).toEqual([
    [null, 0, "600", "750"],
    [0, 1, "30600", "30750"],
  ]);
  expect(deaths).toEqual([{ from: 1, to: 2, value: "0", cause: "both sides compute 0" }]);
});

test("an offered test adds only what earlier offers lacked", async () => {
  const augmenter = await (await compare(load(DEMO))).augmenter();
  const tests = [
    call("a", "quote", 20, 30, 0),
    call("b", "quote", 20, 31, 0),
    call("c", "quote", 2000, 30, 0),
  ];
  const offers = await Promise.all(tests.map((test) => augmenter.offer(test)));
  expect(offers.map((it) => [it.adds > 0, it.test.differs])).toEqual([
    [true, false],
    [false, false],
    [true, true],
  ]);
});

const caller = (text: string) => `(module
  (import "env" "next" (func $next (param i64) (result i64)))
  (import "env" "log" (func $log (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 8) "${text}")
  (func (export "count") (param i64) (result i64) (drop (call $next (local.get 0))) (call $next (local.get 0)))
  (func (export "greet") (result i32) (call $log (i32.const 8) (i32.const 2)) (i32.load8_u (i32.const 0))))`;

const imports: MakeImports = (memory) => {
  let total = 0n;
  const next = (step: bigint) => (total += step);
  const log = (start: number, length: number) =>
    memory.write(0, Uint8Array.of(memory.read(start, length).length));
  return { env: { next, log } };
};

test("each build gets JavaScript imports of its own", async () => {
  const tests = [{ name: "count", imports, calls: [{ export: "count", args: [2n ** 60n] }] }];
  const { outputs } = await explain({ old: caller("hi"), new: caller("ho"), tests, test: "count" });
  expect([outputs.old.results, outputs.new.results]).toEqual(Array(2).fill([[`${2n ** 61n}`]]));
});

test("what an import reads is an output, and what it writes reaches the module", async () => {
  const tests = [{ ...call("greet", "greet"), imports }];
  const report = await explain({ old: caller("hi"), new: caller("ho"), tests, test: "greet" });
  expect(report.test).toMatchObject({ verdict: "revealed", mark: null });
  expect(report.outputs.new).toMatchObject({
    results: [[2]],
    imports: 'env.log(8, 2)\n  read "ho"\n',
  });
});

test("an import that throws stops its test and nothing else", async () => {
  const failing: MakeImports = (memory) => ({ env: { log: () => memory.read(1 << 20, 1) } });
  const tests = [
    { ...call("fails", "greet"), imports: failing },
    { ...call("works", "greet"), imports },
  ];
  const report = await run({ module: caller("hi"), tests });
  expect(report.tests.map((it) => it.ending)).toEqual([
    { kind: "stuck", cause: "the import `env.log` threw RangeError: a read is out of bounds" },
    { kind: "exit", status: 0 },
  ]);
});
