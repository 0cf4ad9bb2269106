import newCheckoutModule from "#examples/new/checkout.wasm?url";
import oldCheckoutModule from "#examples/old/checkout.wasm?url";
import newLoanModule from "#examples/new/loan.wasm?url";
import oldLoanModule from "#examples/old/loan.wasm?url";
import type { Both, Side } from "wasm-ripple";
import newPostage from "../../host/assets/demo/new/postage.c?raw";
import newPostageModule from "../../host/assets/demo/new/postage.wasm?url";
import oldPostage from "../../host/assets/demo/old/postage.c?raw";
import oldPostageModule from "../../host/assets/demo/old/postage.wasm?url";
import postageTests from "../../host/assets/demo/tests.jsonl?raw";
import { both } from "../viewer/sources.ts";
import newCheckout from "./examples/checkout/new/checkout.rs?raw";
import oldCheckout from "./examples/checkout/old/checkout.rs?raw";
import checkoutTests from "./examples/checkout/tests.jsonl?raw";
import newLoan from "./examples/loan/new/loan.rs?raw";
import oldLoan from "./examples/loan/old/loan.rs?raw";
import loanTests from "./examples/loan/tests.jsonl?raw";
import newThermostat from "./examples/thermostat/new.wat?raw";
import oldThermostat from "./examples/thermostat/old.wat?raw";
import thermostatTests from "./examples/thermostat/tests.jsonl?raw";
import { build, suiteOf, type Project, type Suite } from "./inputs.ts";

export interface Example {
  /** Its name in addresses. */
  id: string;
  name: string;
  language: string;
  introduction: string;
  isEditable?: boolean;
  /** Whether the edited lines are mutated too. */
  hasMutants?: boolean;
  /** Random calls, for the study. */
  pool: Suite;
  load: () => Promise<Project>;
}

const POOL_SIZE = 300;

/** Far more than any example needs, and few enough that an endless loop is stopped at once. */
const LIMITS = { steps: 200_000 };

export const EXAMPLES: [Example, ...Example[]] = [
  {
    id: "postage",
    name: "Postage",
    language: "C",
    introduction:
      "Three lines of a postage calculator were edited, and its tests run all three. Would they notice a mistake? Pick a change to follow it.",
    pool: pool("quote", (upTo) => [upTo(40) * 100, upTo(1200), Number(upTo(9) === 0)]),
    load: () =>
      compiled("postage.c", postageTests, {
        old: [oldPostageModule, oldPostage],
        new: [newPostageModule, newPostage],
      }),
  },
  {
    id: "loan",
    name: "Loan",
    language: "Rust",
    introduction:
      "Interest is now rounded to the nearest cent, and no longer down. The odd cent goes round the loop, yet no test sees it come out.",
    pool: pool("months", (upTo) => [upTo(4000), upTo(15), 50 + upTo(250)]),
    load: () =>
      compiled("loan.rs", loanTests, {
        old: [oldLoanModule, oldLoan],
        new: [newLoanModule, newLoan],
      }),
  },
  {
    id: "checkout",
    name: "Checkout",
    language: "a feature",
    introduction:
      "A commit adds a discount, and one test of it. New code has nothing to be compared with, so small slips are made in it: mutants. Those that survive show what the test leaves out.",
    hasMutants: true,
    pool: pool("total", (upTo) => [50 * (1 + upTo(60)), 1 + upTo(30)]),
    load: () =>
      compiled("checkout.rs", checkoutTests, {
        old: [oldCheckoutModule, oldCheckout],
        new: [newCheckoutModule, newCheckout],
      }),
  },
  {
    id: "thermostat",
    name: "Thermostat",
    language: "editable",
    introduction:
      "The heater now works harder for each degree that is missing. Change any number in either build, and watch the ripple and the mutants follow.",
    isEditable: true,
    hasMutants: true,
    pool: pool("heater", (upTo) => [upTo(60) - 35, 16 + upTo(8)]),
    load: async () => ({
      inputs: {
        old: build("old.wat", oldThermostat),
        new: build("new.wat", newThermostat),
        ...running(thermostatTests),
      },
      sources: { old: [], new: [] },
    }),
  },
];

async function compiled(
  path: string,
  tests: string,
  sides: Both<[url: string, source: string]>,
): Promise<Project> {
  const load = async (side: Side) => {
    const response = await fetch(sides[side][0]);
    if (!response.ok) throw new Error(`${response.url} gave the status ${response.status}`);
    return build(path.replace(/\w+$/, "wasm"), new Uint8Array(await response.arrayBuffer()));
  };
  const [old, fresh] = await Promise.all([load("old"), load("new")]);
  return {
    inputs: { old, new: fresh, ...running(tests) },
    sources: both((side) => [{ path, bytes: sides[side][1] }]),
  };
}

function running(jsonLines: string) {
  return { tests: { name: "tests.jsonl", bytes: jsonLines, files: {} }, limits: LIMITS };
}

/** The same on every visit. */
function pool(name: string, args: (upTo: (most: number) => number) => number[]): Suite {
  let state = 1;
  const upTo = (most: number) => (state = (state * 48271) % 0x7fffffff) % (most + 1);
  const test = (_: unknown, index: number) => ({
    name: `${index}`,
    calls: [{ export: name, args: args(upTo) }],
  });
  return suiteOf("pool", Array.from({ length: POOL_SIZE }, test));
}
