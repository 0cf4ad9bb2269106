// The npm package. Each job gives the data that its command prints with `--json`.

import * as analyzer from "#wasm/analyzer.js";
import { withAnalyzer } from "./analyzer.ts";
import {
  Comparison,
  type Augmenting,
  type Builds,
  type Checking,
  type Explaining,
  type Following,
  type GatedReport,
  type Mutating,
} from "./comparison.ts";
import { toBuild, toBytes, toRequest, type ModuleInput, type Running } from "./inputs.ts";
import { finish } from "./job.ts";
import { plain } from "./plain.ts";

export type * from "./reports.ts";
export type { Augmenter } from "./augmenter.ts";
export type {
  Augmenting,
  Builds,
  Checking,
  Comparison,
  Explaining,
  Following,
  GatedReport,
  GateResult,
  Mutating,
} from "./comparison.ts";
export type { CallerMemory, ImportObject, MakeImports } from "./imports.ts";
export type { Limits, ModuleInput, Running, SuiteInput, TestInput } from "./inputs.ts";
export type { Control, JobProgress } from "./job.ts";
export { init } from "./analyzer.ts";

/** Loads and matches two builds once, for any number of jobs. */
export function compare(builds: Builds): Promise<Comparison> {
  return Comparison.of(builds);
}

/** Lists what really changed between two builds. */
export function diff(options: Builds): Promise<analyzer.DiffReport> {
  return once(options, (it) => it.diff());
}

/** Says how far the tests carry each change, and where its effect dies. */
export function check(options: Builds & Checking): Promise<GatedReport> {
  return once(options, (it) => it.check(options));
}

/** Follows one test from a change to the output, or to where its effect died. */
export function explain(options: Builds & Explaining): Promise<analyzer.ExplainReport> {
  return once(options, (it) => it.explain(options));
}

/** Gives every dependence that carried a difference in one test, as a graph for each change. */
export function ripple(options: Builds & Following): Promise<analyzer.RippleReport> {
  return once(options, (it) => it.ripple(options));
}

/** Finds the few tests that are worth adding to a suite. */
export function augment(options: Builds & Augmenting): Promise<analyzer.AugmentReport> {
  return once(options, (it) => it.augment(options));
}

async function once<Report>(builds: Builds, job: (it: Comparison) => Promise<Report>) {
  const comparison = await Comparison.of(builds);
  try {
    return await job(comparison);
  } finally {
    comparison.free();
  }
}

/** Runs the tests on one build, and gives their outputs. */
export function run(options: { module: ModuleInput } & Running): Promise<analyzer.RunReport> {
  return withAnalyzer(async (hold) => {
    const build = await toBuild(hold, "module", options.module, options);
    return finish(hold(build.run(toRequest("tests", options))), options);
  });
}

/** Makes every small slip in a build's own code, and says which the tests would not catch. */
export function mutate(options: { module: ModuleInput } & Mutating): Promise<GatedReport> {
  const { gate, accept, sources = {} } = options;
  return withAnalyzer(async (hold) => {
    const build = await toBuild(hold, "module", options.module, options);
    const job = build.mutate(toRequest("tests", options), plain(sources), plain({ gate, accept }));
    return finish(hold(job), options);
  });
}

export interface Studying extends Running {
  old: ModuleInput;
  /** One new build or several, each of which is compared with the old one. */
  new: ModuleInput | ModuleInput[];
  distance?: number;
  seed?: number;
}

/** Compares the criteria: how many of the tests that each picks from a pool show a difference. */
export function study(options: Studying): Promise<analyzer.StudyReport> {
  const { distance, seed } = options;
  return withAnalyzer(async (hold) => {
    const old = await toBuild(hold, "old", options.old, options);
    const versions = [];
    for (const input of [options.new].flat()) {
      versions.push((await toBuild(hold, "new", input, options)).share());
    }
    const request = toRequest("tests", options);
    const given = plain({ distance, seed });
    return finish(hold(analyzer.study(old, versions, request, given)), options);
  });
}

export interface Recording extends Running {
  module: ModuleInput;
  entity?: analyzer.Entity;
  /** The coverage of an earlier build. Only the tests that `select` takes are run. */
  update?: Uint8Array;
}

/** Records what each test covers. `coverage` is the file that the command would write. */
export function record(
  options: Recording,
): Promise<analyzer.RecordReport & { coverage: Uint8Array }> {
  const { entity, update } = options;
  return withAnalyzer(async (hold) => {
    const build = await toBuild(hold, "module", options.module, options);
    const recording = hold(new analyzer.Recording());
    const earlier = update && toBytes("update", update);
    const request = toRequest("tests", options);
    const job = hold(recording.record(build, request, plain({ entity }), earlier));
    const report = await finish<analyzer.RecordReport>(job, options);
    return { ...report, coverage: recording.takeCoverage() };
  });
}

export interface Selecting extends Running {
  coverage: Uint8Array;
  new: ModuleInput;
  /** Takes only enough tests to cover each affected entity once. This is not safe. */
  minimize?: boolean;
}

/** Names the tests that must run again on a new build. */
export function select(options: Selecting): Promise<analyzer.SelectReport> {
  return withAnalyzer(async (hold) => {
    const coverage = toBytes("coverage", options.coverage);
    const build = await toBuild(hold, "new", options.new, options);
    const request = toRequest("tests", options);
    const job = analyzer.select(coverage, build, request, options.minimize === true);
    return finish(hold(job), options);
  });
}

/** Costs are in seconds. One that is not given is measured. */
export interface Predicting {
  coverage: Uint8Array;
  /** How many covered entities a change touches. */
  changed?: number;
  /** Counts the entities of libraries too. */
  allCode?: boolean;
  testCost?: number;
  recordCost?: number;
  selectCost?: number;
}

/** Predicts whether selecting tests pays. */
export function predict(options: Predicting): Promise<analyzer.PredictReport> {
  return withAnalyzer(() => {
    const { coverage, ...question } = options;
    return JSON.parse(analyzer.predict(toBytes("coverage", coverage), plain(question)));
  });
}
