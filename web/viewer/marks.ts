// What to mark on the rows of a source file: verdicts, and the state of the ripple.

import type { Place } from "wasm-ripple";
import type { Finding } from "./findings.ts";
import type { Row, SourcePair } from "./sources.ts";
import type { Playing, SiteState } from "./story.ts";

export interface Marks {
  /** Those that cover the row, in the order of the list. */
  findings: Finding[];
  site?: number;
  state?: SiteState;
  isCurrent?: boolean;
}

export const NO_MARKS: Marks = { findings: [] };

export function marksOf(pair: SourcePair, findings: Finding[], playing: Playing | undefined) {
  const marks = new Map<Row, Marks>();
  const at = (place: Place) => {
    const row = pair.rowAt(place);
    if (row && !marks.has(row)) marks.set(row, { findings: [] });
    return row && marks.get(row);
  };
  for (const finding of findings) {
    const { place, endLine } = finding;
    if (place.line === null || !pair.rowAt(place)) continue;
    for (let line = place.line; line <= (endLine ?? place.line); line++) {
      const marked = at({ ...place, line });
      if (!marked) break;
      marked.findings.push(finding);
    }
  }
  playing?.story.sites.forEach((place, site) => {
    const marked = at(place);
    if (!marked || marked.isCurrent) return;
    marked.site = site;
    marked.state = playing.states.get(site) ?? marked.state;
    marked.isCurrent = site === playing.current;
  });
  return marks;
}

export function lineClasses({ isEdited }: Row, { state, isCurrent }: Marks): string {
  const outcome = state && (state.isInfected ? "infected" : "dead");
  return [isEdited && "edited", outcome, isCurrent && "current"].filter(Boolean).join(" ");
}
