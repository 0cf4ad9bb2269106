// The edited files, those that need a test first.

import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { CheckReport, Place } from "wasm-ripple";
import { FileDiff } from "./FileDiff.tsx";
import type { Finding } from "./findings.ts";
import { scrollWithin } from "./scroll.ts";
import type { SourcePair, Sources } from "./sources.ts";
import type { Playing } from "./story.ts";
import { ACCOUNTS, printable } from "./words.ts";

/** Further files start out folded. */
const OPEN_FILES = 12;

export interface SourceProps {
  sources: Sources;
  findings: Finding[];
  /** Whether a filter has left out some findings, whose edits are then left out too. */
  isFiltered: boolean;
  edits: NonNullable<CheckReport["edits"]>;
  selected: Finding | undefined;
  playing: Playing | undefined;
  /** The line to keep in view. */
  focus: Place | undefined;
  onPick: (finding: Finding) => void;
  onSite: (site: number) => void;
}

export function DiffView(props: SourceProps) {
  const { sources, findings, isFiltered, edits, playing, focus } = props;
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => scrollWithin(scroller.current, "[data-focus]"), [focus, playing?.story]);

  const pairs = useMemo(() => {
    const places = [...findings.map((it) => it.place), ...(playing?.story.sites ?? [])];
    const edited = isFiltered ? [] : sources.pairs.filter(hasEdits);
    const pairs = [...places.map((it) => sources.pairOf(it)), ...edited];
    return [...new Set(pairs)].filter((it) => it !== undefined);
  }, [sources, findings, isFiltered, playing?.story]);
  const drawn = new Set(pairs.map((it) => it.path));
  const undrawn = isFiltered ? [] : edits.filter((it) => !drawn.has(it.file));

  if (pairs.length === 0 && undrawn.length === 0) {
    return (
      <p class="empty">
        {sources.pairs.length > 0
          ? "There are no lines to show."
          : "There is no source to show here. It takes a build with debug information, and its source files."}
      </p>
    );
  }
  return (
    <div class="source" ref={scroller} tabIndex={0} role="group" aria-label="Source lines">
      {pairs.map((pair, index) => (
        <FileDiff key={pair.path} {...props} pair={pair} startsOpen={index < OPEN_FILES} />
      ))}
      {undrawn.length > 0 && <OtherFiles edits={undrawn} />}
    </div>
  );
}

function OtherFiles({ edits }: Pick<SourceProps, "edits">) {
  const accounts = new Map<string, Set<string>>();
  for (const { file, account } of edits) {
    accounts.set(file, (accounts.get(file) ?? new Set<string>()).add(ACCOUNTS[account]));
  }
  return (
    <div class="file">
      <h4>Other edited files</h4>
      <ul class="other-files">
        {[...accounts].map(([file, said]) => (
          <li>
            <code>{printable(file)}</code> <small>{[...said].join("; ")}</small>
          </li>
        ))}
      </ul>
    </div>
  );
}

function hasEdits(pair: SourcePair): boolean {
  return pair.rows.some((row) => row.isEdited);
}
