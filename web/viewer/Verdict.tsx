import type { Verdict } from "wasm-ripple";
import { MEANINGS } from "./words.ts";

/** A disc that fills as the verdict rises, so that its shape says what its colour does. */
export function Disc({ verdict }: { verdict: Verdict }) {
  return <span class="disc" data-verdict={verdict} aria-hidden="true" />;
}

export function Badge({ verdict }: { verdict: Verdict }) {
  return (
    <span class="badge" data-verdict={verdict} title={MEANINGS[verdict]}>
      <Disc verdict={verdict} />
      {verdict}
    </span>
  );
}
