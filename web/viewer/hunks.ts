// Chooses the rows of a file to draw, as a pull request does: what matters, with some context.

import type { Side } from "wasm-ripple";
import type { Row } from "./sources.ts";

const CONTEXT = 3;
/** A shorter gap takes less room as its rows than as a button. */
const LEAST_GAP = 5;
const MOST_ROWS = 400;

export interface Stretch {
  start: number;
  end: number;
  isShown: boolean;
}

/** A line of a unified diff: a row that both builds share, or one side of an edited row. */
export interface Line {
  row: Row;
  side: Side;
}

/** Divides the rows into hunks and gaps. Of very many rows, those nearest to `focus` are shown. */
export function stretchesOf(rows: Row[], matters: (row: Row) => boolean, focus?: Row): Stretch[] {
  const wanted = new Set<number>();
  rows.forEach((row, index) => {
    if (!matters(row) && row !== focus) return;
    const end = Math.min(rows.length, index + CONTEXT + 1);
    for (let near = Math.max(0, index - CONTEXT); near < end; near++) wanted.add(near);
  });
  const indices = [...wanted];
  const middle = focus ? indices.indexOf(rows.indexOf(focus)) : 0;
  const first = Math.max(0, Math.min(middle - MOST_ROWS / 2, indices.length - MOST_ROWS));

  const stretches: Stretch[] = [];
  const extendTo = (end: number, isShown: boolean) => {
    const last = stretches.at(-1);
    if (last?.isShown === isShown) last.end = end;
    else stretches.push({ start: last?.end ?? 0, end, isShown });
  };
  const skipTo = (end: number) => {
    const length = end - (stretches.at(-1)?.end ?? 0);
    if (length > 0) extendTo(end, length < LEAST_GAP);
  };
  for (const index of indices.slice(first, first + MOST_ROWS)) {
    skipTo(index);
    extendTo(index + 1, true);
  }
  skipTo(rows.length);
  return stretches;
}

/** Each run of edited rows becomes its old lines, and then its new ones. */
export function unified(rows: Row[]): Line[] {
  const lines: Line[] = [];
  let added: Line[] = [];
  for (const row of rows) {
    if (row.isEdited) {
      if (row.old !== undefined) lines.push({ row, side: "old" });
      if (row.new !== undefined) added.push({ row, side: "new" });
    } else {
      lines.push(...added, { row, side: row.new === undefined ? "old" : "new" });
      added = [];
    }
  }
  return [...lines, ...added];
}
