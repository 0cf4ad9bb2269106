import type { SiteState } from "./story.ts";
import { OPAQUE, shortValue } from "./words.ts";

/** What the two builds have at a site. */
export function Values({ state }: { state: SiteState }) {
  if (!state.isInfected) return <span class="values">both: {shortValue(state.new)}</span>;
  if (state.old === OPAQUE && state.new === OPAQUE) {
    return <span class="values">effects differ</span>;
  }
  return (
    <span class="values">
      <span class="old">{shortValue(state.old)}</span>
      <b> ≠ </b>
      <span class="new">{shortValue(state.new)}</span>
    </span>
  );
}
