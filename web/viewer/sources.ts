// Pairs the two builds' source files, aligns their lines, and says what to mark on each.

import { diffArrays } from "diff";
import type { Both, CheckedChange, Page, Place, Side, Verdict } from "wasm-ripple";
import type { SiteState, Story } from "./story.ts";
import { rank } from "./words.ts";

export const SIDES = ["old", "new"] as const;

/** Past this many edits, lines are simply set beside those with the same number. */
const MOST_EDITS = 2000;

export interface SourcePair {
  paths: Both<string | undefined>;
  lines: Both<string[]>;
  rows: Row[];
}

/** The line numbers that stand side by side. */
export interface Row extends Both<number | undefined> {
  isEdited: boolean;
}

export interface Marks {
  change?: CheckedChange;
  site?: number;
  state?: SiteState;
  isCurrent?: boolean;
}

/** Finds the pair of files that a place is in. */
export type Library = (place: Place) => SourcePair | undefined;

export function libraryOf(sources: Page["sources"]): Library {
  const pairs = new Map<string, SourcePair>();
  return ({ side, file }) => {
    if (file === null || !Object.hasOwn(sources[side], file)) return undefined;
    const path = (wanted: Side) =>
      wanted === side ? file : closestPath(file, Object.keys(sources[wanted]));
    const key = `${side} ${file}`;
    if (!pairs.has(key)) pairs.set(key, pairOf(sources, { old: path("old"), new: path("new") }));
    return pairs.get(key);
  };
}

/** The candidate whose path ends in the most of the same parts. A lone WAT file matches any other. */
export function closestPath(path: string, candidates: string[]): string | undefined {
  const partsOf = (it: string) => it.split(/[/\\]/).reverse();
  const parts = partsOf(path);
  const shared = (candidate: string) =>
    [...partsOf(candidate), undefined].findIndex((part, at) => !part || part !== parts[at]);
  const best = candidates.toSorted((a, b) => shared(b) - shared(a))[0];
  const areTexts = candidates.length === 1 && [path, best].every((it) => it?.endsWith(".wat"));
  return best !== undefined && (shared(best) > 0 || areTexts) ? best : undefined;
}

function pairOf(sources: Page["sources"], paths: SourcePair["paths"]): SourcePair {
  const linesOf = (side: Side) => {
    const text = paths[side] === undefined ? undefined : sources[side][paths[side]];
    return text?.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/) ?? [];
  };
  const lines = { old: linesOf("old"), new: linesOf("new") };
  return { paths, lines, rows: align(lines) };
}

function align(lines: Both<string[]>): Row[] {
  const rows: Row[] = [];
  const done = { old: 0, new: 0 };
  const addUpTo = (end: Both<number>, isEdited: boolean) => {
    const next = (side: Side) => (done[side] < end[side] ? ++done[side] : undefined);
    while (done.old < end.old || done.new < end.new) {
      rows.push({ old: next("old"), new: next("new"), isEdited });
    }
  };
  const hasBoth = lines.old.length > 0 && lines.new.length > 0;
  const runs = hasBoth
    ? diffArrays(lines.old, lines.new, { maxEditLength: MOST_EDITS })
    : undefined;
  const seen = { old: 0, new: 0 };
  for (const { added, removed, count } of runs ?? []) {
    if (!added && !removed) addUpTo(seen, true);
    if (!added) seen.old += count;
    if (!removed) seen.new += count;
    if (!added && !removed) addUpTo(seen, false);
  }
  addUpTo({ old: lines.old.length, new: lines.new.length }, runs !== undefined);
  return rows;
}

export function lineAt(library: Library, place: Place): string | undefined {
  return place.line === null
    ? undefined
    : library(place)?.lines[place.side][place.line - 1]?.trim();
}

export function rowAt(pair: SourcePair, { side, file, line }: Place): Row | undefined {
  return file === pair.paths[side] ? pair.rows.find((row) => row[side] === line) : undefined;
}

export interface Playing {
  story: Story;
  states: Map<number, SiteState>;
  current: number | undefined;
}

export function marksOf(pair: SourcePair, changes: CheckedChange[], playing?: Playing) {
  const rows = { old: new Map<unknown, Row>(), new: new Map<unknown, Row>() };
  for (const row of pair.rows) for (const side of SIDES) rows[side].set(row[side], row);
  const marks = new Map<Row, Marks>();
  const mark = ({ side, file, line }: Place, added: Marks) => {
    const row = file === pair.paths[side] ? rows[side].get(line) : undefined;
    if (row) marks.set(row, { ...marks.get(row), ...added });
  };
  // Of several changes on one line, the weakest verdict is the one to see.
  const strength = (it: { verdict: Verdict }) => rank(it.verdict);
  for (const change of changes.toSorted((a, b) => strength(b) - strength(a)))
    mark(change, { change });
  playing?.story.sites.forEach((place, site) => {
    const state = playing.states.get(site);
    mark(place, {
      site,
      ...(state && { state }),
      ...(site === playing.current && { isCurrent: true }),
    });
  });
  return marks;
}
