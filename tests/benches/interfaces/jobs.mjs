// The package's side of each job in main.rs, for Node and for a page alike.

import * as ripple from "wasm-ripple";

/** Reads the inputs, and gives a function that does the job. */
export async function prepare(job, read) {
  const files = ["old.wasm", "new.wasm", "coverage", "tests.jsonl", "first.jsonl"];
  const [old, fresh, coverage, ...suites] = await Promise.all(files.map(read));
  const [tests, first] = suites.map((bytes) => new TextDecoder().decode(bytes));
  const builds = { old, new: fresh };
  const options = {
    diff: builds,
    check: { ...builds, tests },
    explain: { ...builds, tests, test: "0" },
    augment: { ...builds, tests: first, pool: tests },
    study: { ...builds, tests, distance: 3 },
    record: { module: old, tests },
    select: { coverage, new: fresh, tests },
    predict: { coverage },
  };
  return async () => void (await ripple[job](options[job]));
}
