// Times one job on one workload, in a process of its own.

import { readFileSync } from "node:fs";
import { check, run } from "wasm-ripple";
import { timeCalls } from "../interfaces/calls.mjs";

const [job, ...paths] = process.argv.slice(2);
const [suite, module, other] = paths.map((path) => readFileSync(path));
const tests = [JSON.parse(suite.toString())];
let wasmi;

const jobs = {
  check: () => check({ old: module, new: other, tests }),
  run: () => run({ module, tests }),
  async wasmi() {
    wasmi ??= (await WebAssembly.instantiate(other)).instance.exports;
    const [{ export: name, args }] = tests[0].calls;
    const input = Buffer.concat([Buffer.from(name), module]);
    const start = wasmi.input(input.length);
    new Uint8Array(wasmi.memory.buffer).set(input, start);
    wasmi.run(name.length, ...args);
  },
};

await timeCalls(jobs[job]);
