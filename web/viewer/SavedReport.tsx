import { useState } from "preact/hooks";
import type { Page } from "wasm-ripple";
import { firstSelection, Viewer } from "./Viewer.tsx";

const MISSING =
  "This report does not hold this test's ripple. `wasm-ripple explain` follows any test.";

/** The viewer with nothing but what the page holds. */
export function SavedReport({ page }: { page: Page }) {
  const [selection, select] = useState(() => firstSelection(page.check));
  const ripple = page.ripples.find((it) => it.test.name === selection.test);
  return <Viewer page={page} selection={selection} onSelect={select} ripple={ripple ?? MISSING} />;
}
