import type { Status } from "./findings.ts";
import { MEANINGS } from "./words.ts";

/** A disc that fills as the verdict rises, or a mutant's diamond, so that colour is not needed. */
export function Disc({ status }: { status: Status }) {
  return <span class="disc" data-status={status} aria-hidden="true" />;
}

export function Badge({ status }: { status: Status }) {
  return (
    <span class="badge" data-status={status} title={MEANINGS[status]}>
      <Disc status={status} />
      {status}
    </span>
  );
}
