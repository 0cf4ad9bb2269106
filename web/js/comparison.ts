import * as analyzer from "#wasm/analyzer.js";
import { Lease, withAnalyzer } from "./analyzer.ts";
import { Augmenter } from "./augmenter.ts";
import {
  toBuild,
  toBytes,
  toRequest,
  type Limits,
  type ModuleInput,
  type Running,
  type SuiteInput,
  type TestInput,
} from "./inputs.ts";
import { finish, type Control } from "./job.ts";
import { plain } from "./plain.ts";

export interface Builds extends Pick<Control, "signal"> {
  old: ModuleInput;
  new: ModuleInput;
}

export interface Mutating extends Running {
  /** The text of the build's source files, by path. With it, mutants are told in its words. */
  sources?: Record<string, string>;
  /** What the report must show. With one, the report says whether it does. */
  gate?: analyzer.Gate;
  /** Changes that no gate refuses, as `[[accept]]` in ripple.toml. */
  accept?: analyzer.Accept[];
}

export interface Checking extends Mutating {
  /** Mutates the changed lines of the new build too. A gate with `requireCaught` implies it. */
  mutants?: boolean;
}

export interface GatedReport extends analyzer.CheckReport {
  gate?: GateResult;
}

export interface GateResult {
  /** Whether the command would exit with 0. */
  passed: boolean;
  /** Some tests could not be judged, for which the command exits with 3. */
  incomplete: boolean;
  /** What the gate refuses or cannot vouch for, in words. */
  failure: string | null;
}

export interface Explaining extends Running {
  /** The name of the test to follow. */
  test: string;
  /** The id of the change to follow. Without one, it is the change that the test takes farthest. */
  change?: string;
}

export interface Following extends Omit<Mutating, "gate" | "accept"> {
  /** The id of a mutant to follow, from the new build to that mutant of it. */
  mutant?: string | undefined;
  /** A test, or the name of one in the suite. */
  test: TestInput | string;
}

export interface Augmenting extends Running, analyzer.Strategy {
  /** The candidates to choose from. */
  pool?: SuiteInput;
  /**
   * In place of a pool, varies the suite until every change is revealed or a budget is spent.
   * With `mutants` it also catches those that survive on the changed lines, or in all own code.
   */
  generate?: { seconds?: number; runs?: number; seed?: number; mutants?: boolean | "all" };
  /** The text of the new build's source files, by path. A search in a test binary needs its tests'. */
  sources?: Record<string, string>;
  /** After one test for each way in which a change shows, at most this many for the criterion. */
  extra?: number;
}

/** Two builds that have been loaded and matched. */
export class Comparison {
  #builds: Lease<analyzer.Builds>;

  private constructor(builds: analyzer.Builds) {
    this.#builds = new Lease(builds);
  }

  static of(builds: Builds): Promise<Comparison> {
    return withAnalyzer(async (hold) => {
      const load = (side: analyzer.Side) => toBuild(hold, side, builds[side], builds);
      const [old, fresh] = [await load("old"), await load("new")];
      const compared = new analyzer.Builds();
      await finish(hold(compared.compare(old, fresh)), { signal: builds.signal });
      return new Comparison(compared);
    });
  }

  diff(): Promise<analyzer.DiffReport> {
    return withAnalyzer(() => JSON.parse(this.#builds.get().report()));
  }

  /** The paths of each build's own source files. */
  files(): Promise<analyzer.Both<string[]>> {
    return withAnalyzer(() => JSON.parse(this.#builds.get().files()));
  }

  /** Whether one of those files was compiled from this text. Only DWARF 5 can tell. */
  wasCompiledFrom(
    side: analyzer.Side,
    path: string,
    text: Uint8Array | string,
  ): Promise<boolean | undefined> {
    return withAnalyzer(() =>
      this.#builds.get().wasCompiledFrom(side, path, toBytes("text", text)),
    );
  }

  check(options: Checking): Promise<GatedReport> {
    const { gate, accept, mutants = gate?.requireCaught, sources = {} } = options;
    return this.#run(options, (builds, request) =>
      builds.check(request, mutants ? plain(sources) : undefined, plain({ gate, accept })),
    );
  }

  explain(options: Explaining): Promise<analyzer.ExplainReport> {
    const { test, change } = options;
    return this.#run(options, (builds, request) =>
      builds.explain(request, String(test), change && String(change)),
    );
  }

  ripple(options: Following): Promise<analyzer.RippleReport> {
    const { test, mutant, sources = {} } = options;
    const [name, tests] = typeof test === "object" ? [test.name, [test]] : [test, options.tests];
    return this.#run({ ...options, tests }, (builds, request) =>
      mutant === undefined
        ? builds.ripple(request, String(name))
        : builds.rippleOfMutant(request, String(name), String(mutant), plain(sources)),
    );
  }

  augment(options: Augmenting): Promise<analyzer.AugmentReport> {
    const { pool, generate, criterion, distance, extra, sources = {} } = options;
    const given = plain({ criterion, distance, extra });
    return this.#run(options, (builds, request) => {
      if (generate && pool === undefined)
        return builds.generate(request, plain(generate), plain(sources), given);
      if (!generate && pool !== undefined)
        return builds.augment(request, toRequest("pool", { tests: pool }), given);
      throw new TypeError("`augment` takes either `pool` or `generate`");
    });
  }

  /** Starts from no tests. */
  augmenter(options: analyzer.Strategy & { limits?: Limits } = {}): Promise<Augmenter> {
    const { limits = {}, ...strategy } = options;
    return withAnalyzer(
      () => new Augmenter(this.#builds.get().offers(plain(limits), plain(strategy))),
    );
  }

  /** Gives the memory back now, and not when the object is collected. Running jobs go on. */
  free(): void {
    this.#builds.free();
  }

  #run<Report>(
    options: Running,
    start: (builds: analyzer.Builds, request: analyzer.Request) => analyzer.Job,
  ) {
    return withAnalyzer((hold) => {
      const job = start(this.#builds.get(), toRequest("tests", options));
      return finish<Report>(hold(job), options);
    });
  }
}
