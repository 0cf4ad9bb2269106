import newLoanModule from "#examples/new/loan.wasm?url";
import oldLoanModule from "#examples/old/loan.wasm?url";
import newPostage from "../../host/assets/demo/new/postage.c?raw";
import newPostageModule from "../../host/assets/demo/new/postage.wasm?url";
import oldPostage from "../../host/assets/demo/old/postage.c?raw";
import oldPostageModule from "../../host/assets/demo/old/postage.wasm?url";
import postageTests from "../../host/assets/demo/tests.jsonl?raw";
import newLoan from "./examples/loan/new/loan.rs?raw";
import oldLoan from "./examples/loan/old/loan.rs?raw";
import loanTests from "./examples/loan/tests.jsonl?raw";
import newThermostat from "./examples/thermostat/new.wat?raw";
import oldThermostat from "./examples/thermostat/old.wat?raw";
import thermostatTests from "./examples/thermostat/tests.jsonl?raw";
import { build, type Inputs } from "./inputs.ts";

export interface Example {
  name: string;
  language: string;
  introduction: string;
  isEditable?: boolean;
  load: () => Promise<Inputs>;
}

const POOL_SIZE = 300;

export const EXAMPLES: [Example, ...Example[]] = [
  {
    name: "Postage",
    language: "C",
    introduction:
      "Three lines of a postage calculator were edited, and its tests run all three. Would they notice a mistake? Pick a change to follow it.",
    load: async () => ({
      old: await compiled(oldPostageModule, "postage.c", oldPostage),
      new: await compiled(newPostageModule, "postage.c", newPostage),
      tests: postageTests,
      pool: pool("quote", (upTo) => [upTo(40) * 100, upTo(1200), Number(upTo(9) === 0)]),
    }),
  },
  {
    name: "Loan",
    language: "Rust",
    introduction:
      "Interest is now rounded to the nearest cent, and no longer down. The odd cent goes round the loop, yet no test sees it come out.",
    load: async () => ({
      old: await compiled(oldLoanModule, "loan.rs", oldLoan),
      new: await compiled(newLoanModule, "loan.rs", newLoan),
      tests: loanTests,
      pool: pool("months", (upTo) => [upTo(4000), upTo(15), 50 + upTo(250)]),
    }),
  },
  {
    name: "Thermostat",
    language: "editable",
    introduction:
      "The heater now works harder for each degree that is missing. Change any number in either build, and watch the ripple follow.",
    isEditable: true,
    load: async () => ({
      old: build("old.wat", oldThermostat),
      new: build("new.wat", newThermostat),
      tests: thermostatTests,
      pool: pool("heater", (upTo) => [upTo(60) - 35, 16 + upTo(8)]),
    }),
  },
];

async function compiled(url: string, path: string, source: string) {
  const bytes = new Uint8Array(await (await fetch(url)).arrayBuffer());
  return build(path.replace(/\w+$/, "wasm"), bytes, { [path]: source });
}

/** Random calls for the study, the same on every visit. */
function pool(name: string, args: (upTo: (most: number) => number) => number[]): string {
  let state = 1;
  const upTo = (most: number) => (state = (state * 48271) % 0x7fffffff) % (most + 1);
  const line = (_: unknown, index: number) =>
    JSON.stringify({ name: `${index}`, calls: [{ export: name, args: args(upTo) }] });
  return Array.from({ length: POOL_SIZE }, line).join("\n");
}
