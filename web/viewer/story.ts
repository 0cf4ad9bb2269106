// A ripple as steps to play: each infection in the order of the run, then each death, then how it ends.

import { useMemo, useState } from "preact/hooks";
import type { Dependence, Place, RippleGraph, RippleSite } from "wasm-ripple";
import { destination, OPAQUE } from "./words.ts";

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

export interface Playing {
  story: Story;
  position: number;
  /** Whether the user has stepped since the story was opened. */
  hasMoved: boolean;
  /** The site of the current step. */
  current: number;
  states: Map<number, SiteState>;
}

/** Opens each graph at its first step. Moving to `undefined` opens it afresh. */
export function usePlaying(graph: RippleGraph | undefined) {
  const story = useMemo(() => graph && storyOf(graph), [graph]);
  const [moved, setMoved] = useState<{ story: Story; position: number }>();
  const hasMoved = moved !== undefined && moved.story === story;
  const position = hasMoved ? moved.position : 0;
  const current = story?.steps[position]?.to;
  const playing: Playing | undefined =
    story && current !== undefined
      ? { story, position, hasMoved, current, states: statesAt(story, position) }
      : undefined;
  const moveTo = (position: number | undefined) =>
    setMoved(story && position !== undefined ? { story, position } : undefined);
  return [playing, moveTo] as const;
}

function storyOf(graph: RippleGraph): Story {
  const { sites, infections, end } = graph;
  const deaths = graph.deaths.map(({ value, ...death }): Step => {
    const shared = destination(value) ? "same way" : value === OPAQUE ? "same effect" : value;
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

export function narrate(
  { sites, steps }: Story,
  position: number,
  where: (place: Place) => string,
): string {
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
  const effect = effectOf(step);
  if (step.from === null) return `The change makes a difference at ${here}: ${effect}.`;
  if (step.from === step.to) return `${here} uses its own earlier value: ${effect}.`;
  return step.dependence === "control"
    ? `The branch at ${name(step.from)} decides whether ${here} runs: ${effect}.`
    : `${here} uses the value from ${name(step.from)}: ${effect}.`;
}

function effectOf({ old, new: fresh }: Step): string {
  if (old === null || fresh === null) {
    return `only the ${old === null ? "new" : "old"} build gets there`;
  }
  if (old === OPAQUE || fresh === OPAQUE) return "it has a different effect in each build";
  const does = (value: string) => (destination(value) ? `goes ${value}` : `has ${value}`);
  return `the old build ${does(old)}, and the new one ${does(fresh)}`;
}
