// Pairs the two builds' source files, aligns their lines, and names places in them.

import { diffArrays } from "diff";
import type { Both, Page, Place, Side } from "wasm-ripple";
import { fileName, pairPaths, shortNames } from "./paths.ts";
import { printable } from "./words.ts";

export const SIDES = ["old", "new"] as const;

/** Past this many edits, lines are simply set beside those with the same number. */
const MOST_EDITS = 4000;

/** The line numbers that correspond. */
export interface Row extends Both<number | undefined> {
  isEdited: boolean;
}

/** One file in both builds. Either may lack it. */
export class SourcePair {
  #aligned?: { lines: Both<string[]>; rows: Row[]; byLine: Both<Row[]> };

  constructor(
    readonly paths: Both<string | undefined>,
    private readonly sources: Page["sources"],
  ) {}

  get path(): string {
    return this.paths.new ?? this.paths.old ?? "";
  }

  get lines(): Both<string[]> {
    return this.#align().lines;
  }

  get rows(): Row[] {
    return this.#align().rows;
  }

  rowAt({ side, file, line }: Place): Row | undefined {
    const isHere = file === this.paths[side] && line !== null;
    return isHere ? this.#align().byLine[side][line - 1] : undefined;
  }

  #align() {
    if (this.#aligned) return this.#aligned;
    const lines = both((side) => {
      const path = this.paths[side];
      const text = path === undefined ? undefined : this.sources[side][path];
      return text?.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/) ?? [];
    });
    const rows = align(lines);
    const byLine = both((side) => rows.filter((row) => row[side] !== undefined));
    return (this.#aligned = { lines, rows, byLine });
  }
}

/** All the source files of a page. */
export class Sources {
  readonly pairs: SourcePair[];
  readonly #byPath: Both<Map<string | null | undefined, SourcePair>>;
  readonly #names: Both<Map<string, string>>;

  /** `places` may lie in files that the page has no text of, whose names must still be distinct. */
  constructor(sources: Page["sources"], places: Place[]) {
    const paths = both((side) => Object.keys(sources[side]));
    this.pairs = pairFiles(paths).map((it) => new SourcePair(it, sources));
    this.#byPath = both((side) => new Map(this.pairs.map((it) => [it.paths[side], it])));
    this.#names = both((side) => {
      const named = places.flatMap((it) => (it.side === side && it.file !== null ? [it.file] : []));
      return shortNames([...paths[side], ...named]);
    });
  }

  pairOf({ side, file }: Place): SourcePair | undefined {
    return this.#byPath[side].get(file);
  }

  lineAt(place: Place): string | undefined {
    const line = this.pairOf(place)?.lines[place.side][(place.line ?? 0) - 1];
    return line === undefined ? undefined : printable(line.trim());
  }

  readonly where = ({ side, file, line, function: name, offset }: Place): string => {
    if (file !== null) {
      const short = this.#names[side].get(file) ?? fileName(file);
      if (line !== null || name === null) return printable(line ? `${short}:${line}` : short);
    }
    if (name === null) return "an unknown place";
    return printable(offset === null ? name : `${name}@0x${offset.toString(16)}`);
  };
}

export function both<Value>(of: (side: Side) => Value): Both<Value> {
  return { old: of("old"), new: of("new") };
}

function pairFiles(paths: Both<string[]>): SourcePair["paths"][] {
  // Modules in the text format are their own source, and their names need not be alike.
  const isText = (side: Side) => paths[side].length === 1 && /\.wat$/i.test(paths[side][0] ?? "");
  if (SIDES.every(isText)) return [both((side) => paths[side][0])];
  const partners = pairPaths(paths.new, paths.old);
  const paired = new Set(partners.values());
  return [
    ...paths.new.map((path) => ({ old: partners.get(path), new: path })),
    ...paths.old.filter((it) => !paired.has(it)).map((path) => ({ old: path, new: undefined })),
  ];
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
