// Runs the package's jobs off the page's thread. Each job is given all of its inputs.

import { expose } from "comlink";
import {
  compare,
  init,
  predict,
  record,
  study,
  type Comparison,
  type Control,
  type JobProgress,
  type Page,
} from "wasm-ripple";
import { closestPath } from "../viewer/sources.ts";
import { pageOf, type Build, type Inputs } from "./inputs.ts";

const SEARCH_SECONDS = 10;

let latest: { key: string; comparison: Promise<Comparison> } | undefined;
const running = new Map<number, AbortController>();

const jobs = {
  async check(inputs: Inputs, control: Control): Promise<Page> {
    const comparison = await comparisonOf(inputs);
    const check = await comparison.check({ tests: inputs.tests, ...control });
    const files = await comparison.files();
    return {
      ...pageOf(check),
      builds: { old: inputs.old.name, new: inputs.new.name },
      sources: { old: sourcesOf(inputs.old, files.old), new: sourcesOf(inputs.new, files.new) },
    };
  },

  async ripple(inputs: Inputs & { name: string }, control: Control) {
    const { tests, name } = inputs;
    return (await comparisonOf(inputs)).ripple({ tests, test: name, ...control });
  },

  async weigh(inputs: Inputs & { candidate: string }, control: Control) {
    const { tests, candidate } = inputs;
    return (await comparisonOf(inputs)).augment({ tests, pool: candidate, ...control });
  },

  async search(inputs: Inputs, control: Control) {
    const generate = { seconds: SEARCH_SECONDS };
    return (await comparisonOf(inputs)).augment({
      tests: inputs.tests,
      generate,
      extra: 0,
      ...control,
    });
  },

  study(inputs: Inputs, control: Control) {
    return study({
      old: inputs.old,
      new: inputs.new,
      tests: inputs.pool ?? inputs.tests,
      ...control,
    });
  },

  async predict(inputs: Inputs, control: Control) {
    const { coverage } = await record({ module: inputs.new, tests: inputs.tests, ...control });
    return predict({ coverage });
  },
};

function comparisonOf(inputs: Inputs): Promise<Comparison> {
  const key = `${inputs.old.id} ${inputs.new.id}`;
  if (latest?.key !== key) latest = { key, comparison: compare(inputs) };
  return latest.comparison;
}

/** Files the given sources under the paths that the build knows them by. */
function sourcesOf({ bytes, sources }: Build, paths: string[]): Record<string, string> {
  if (typeof bytes === "string") return Object.fromEntries(paths.map((path) => [path, bytes]));
  const filed = Object.entries(sources).flatMap(([given, text]) => {
    const path = closestPath(given, paths);
    return path !== undefined && closestPath(path, Object.keys(sources)) === given
      ? [[path, text]]
      : [];
  });
  return Object.fromEntries(filed);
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
