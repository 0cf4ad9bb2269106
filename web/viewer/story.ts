// A ripple as steps to play: each infection in the order of the run, then each death, then how it ends.

import type { Dependence, Place, RippleGraph, RippleSite } from "wasm-ripple";
import { where } from "./words.ts";

export interface Step {
  from: number | null;
  to: number;
  dependence: Dependence;
  old: string | null;
  new: string | null;
  /** Set where the difference dies. */
  cause?: string;
  /** Set where the difference leaves for an output. */
  reveals?: boolean;
}

/** What is known of a site after some steps. */
export interface SiteState {
  old: string | null;
  new: string | null;
  isInfected: boolean;
  hasDeath: boolean;
  reveals: boolean;
}

export interface Story {
  sites: RippleSite[];
  steps: Step[];
}

export function storyOf(graph: RippleGraph): Story {
  const { sites, infections, end } = graph;
  const deaths = graph.deaths.map(({ value, ...death }): Step => {
    const shared = value.startsWith("on ") ? "same way" : value;
    return { ...death, dependence: "data", old: shared, new: shared };
  });
  const isEnd = (step: Step) => end !== null && isSamePlace(sites[step.to], end);
  const ending = deaths.find((death) => isEnd(death) && death.cause === end?.cause);
  const lastOf = (matches: (step: Step) => boolean, added: Partial<Step>) => {
    const step = infections.findLast(matches);
    return step && { ...step, from: step.to, ...added };
  };
  // It closes on what gave the verdict: an output, a death, or a difference that is never used.
  const closing =
    graph.verdict === "revealed"
      ? lastOf((step) => step.to === graph.trail.at(-1), { reveals: true })
      : (ending ?? lastOf(isEnd, { cause: end?.cause }));
  const steps = [...infections, ...deaths.filter((death) => death !== closing)];
  return { sites, steps: closing ? [...steps, closing] : steps };
}

function isSamePlace(one: Place | undefined, other: Place): boolean {
  return one?.file === other.file && one.line === other.line && one.offset === other.offset;
}

/** The state of each site that the steps up to `position` have come to. */
export function statesAt({ steps }: Story, position: number): Map<number, SiteState> {
  const states = new Map<number, SiteState>();
  for (const step of steps.slice(0, position + 1)) {
    const known = states.get(step.to);
    const isDeath = step.cause !== undefined;
    const shown = isDeath && known?.isInfected ? known : step;
    states.set(step.to, {
      old: shown.old,
      new: shown.new,
      isInfected: !isDeath || (known?.isInfected ?? false),
      reveals: step.reveals ?? false,
      hasDeath: isDeath || (known?.hasDeath ?? false),
    });
  }
  return states;
}

export function narrate({ sites, steps }: Story, position: number): string {
  const step = steps[position];
  if (!step) return "";
  const name = (index: number) => (sites[index] ? where(sites[index]) : "");
  const here = name(step.to);
  if (step.reveals) return `From ${here}, the difference reaches an output.`;
  if (step.cause !== undefined) {
    return step.from === null
      ? `The change runs at ${here}, but ${step.cause}.`
      : `The difference dies at ${here}, where ${step.cause}.`;
  }
  const effect =
    step.old === null || step.new === null
      ? `only the ${step.old === null ? "new" : "old"} build gets there`
      : `old has ${step.old}, new has ${step.new}`;
  if (step.from === null) return `The change makes a difference at ${here}: ${effect}.`;
  return step.dependence === "control"
    ? `The branch at ${name(step.from)} decides whether ${here} runs: ${effect}.`
    : `${here} uses the value from ${name(step.from)}: ${effect}.`;
}
