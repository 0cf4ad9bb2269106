// Runs the package's jobs off the page's thread. Each job is given all of its inputs.

import { expose } from "comlink";
import {
  compare,
  diff,
  init,
  predict,
  record,
  study,
  type Comparison,
  type Control,
  type JobProgress,
} from "wasm-ripple";
import type { Inputs, Project, Suite } from "./inputs.ts";
import { verifySources } from "./verify.ts";

const SEARCH_SECONDS = 10;

let latest: { key: string; comparison: Promise<Comparison> } | undefined;
const running = new Map<number, AbortController>();

const jobs = {
  async check(inputs: Inputs, control: Control) {
    const { tests, limits, mutating } = inputs;
    const sources = await sourcesToMutate(inputs);
    const comparison = await comparisonOf(inputs);
    return comparison.check({ tests, limits, mutants: !!mutating, sources, ...control });
  },

  async sources(project: Project & { ignoresTimes: boolean }) {
    return verifySources(await comparisonOf(project.inputs), project, project.ignoresTimes);
  },

  async ripple(inputs: Inputs & { name: string; mutant: string | undefined }, control: Control) {
    const { tests, limits, name, mutant } = inputs;
    const sources = await sourcesToMutate(inputs);
    const comparison = await comparisonOf(inputs);
    return comparison.ripple({ tests, limits, test: name, mutant, sources, ...control });
  },

  async weigh({ tests, limits, pool, ...builds }: Inputs & { pool: Suite }, control: Control) {
    return (await comparisonOf(builds)).augment({ tests, limits, pool, ...control });
  },

  async search({ tests, limits, ...builds }: Inputs, control: Control) {
    const generate = { seconds: SEARCH_SECONDS };
    return (await comparisonOf(builds)).augment({ tests, limits, generate, extra: 0, ...control });
  },

  study(inputs: Inputs, control: Control) {
    return study({ ...inputs, ...control });
  },

  async predict({ tests, limits, new: module }: Inputs, control: Control) {
    const { coverage } = await record({ module, tests, limits, ...control });
    return predict({ coverage });
  },
};

type Builds = Pick<Inputs, "old" | "new">;

function comparisonOf(builds: Builds): Promise<Comparison> {
  const key = `${builds.old.id} ${builds.new.id}`;
  if (latest?.key !== key) {
    const comparison = compare(builds).catch((error: Error) => blameSide(builds, error));
    latest = { key, comparison };
  }
  return latest.comparison;
}

async function sourcesToMutate(inputs: Inputs): Promise<Record<string, string>> {
  if (!inputs.mutating) return {};
  const project = { inputs, sources: inputs.mutating };
  return (await verifySources(await comparisonOf(inputs), project, false)).sources.new;
}

/** An error names the module's file, and the two files often have one name. */
async function blameSide({ old, new: fresh }: Builds, cause: Error): Promise<never> {
  const isAbout = ({ name }: Builds["old"]) => cause.message.includes(name);
  if (!isAbout(old) && !isAbout(fresh)) throw cause;
  const isOld = await diff({ old, new: old }).then(
    () => false,
    () => true,
  );
  throw new Error(`${isOld ? "Old" : "New"} build: ${cause.message}`, { cause });
}

const worker = {
  async start(
    ticket: number,
    name: keyof Jobs,
    inputs: unknown,
    onProgress: (progress: JobProgress) => void,
  ) {
    const controller = new AbortController();
    running.set(ticket, controller);
    try {
      return await jobs[name](inputs as never, { signal: controller.signal, onProgress });
    } catch (error) {
      // The objects that a failure has lost must not be used again.
      if (!controller.signal.aborted) latest = undefined;
      throw error;
    } finally {
      running.delete(ticket);
    }
  },
  cancel: (ticket: number) => running.get(ticket)?.abort(),
};

export type Jobs = typeof jobs;
export type JobWorker = typeof worker;

// Each job waits for the same load, and reports its failure.
init().catch(() => undefined);
expose(worker);
