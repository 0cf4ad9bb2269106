import type { Page } from "wasm-ripple";
import { useSelection } from "./selection.ts";
import { Viewer } from "./Viewer.tsx";
import { printable } from "./words.ts";

const MISSING =
  "This report does not hold this test's ripple. `wasm-ripple explain` follows any test.";

/** The viewer with nothing but what the page holds. */
export function SavedReport({ page }: { page: Page }) {
  const selection = useSelection(page.check);
  const { finding, test } = selection;
  const ripples = page.ripples.filter((it) => it.test.name === test);
  const ripple =
    finding?.kind === "mutant"
      ? ripples.find((it) => it.graphs.some((graph) => graph.change === finding.id))
      : ripples[0];
  const { old, new: fresh } = page.builds;
  return (
    <>
      <p class="builds">
        {old === "" ? (
          "This report does not name its builds."
        ) : (
          <>
            From <bdi>{printable(old)}</bdi> to <bdi>{printable(fresh)}</bdi>
          </>
        )}
      </p>
      <Viewer page={page} selection={selection} ripple={ripple ?? MISSING} />
    </>
  );
}
