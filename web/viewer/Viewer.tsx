// The view of one checked pair of builds, shared by the HTML report and the browser shell.

import type { ComponentChildren, ComponentType } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { CheckedChange, CheckReport, Page, RippleReport } from "wasm-ripple";
import { Changes } from "./Changes.tsx";
import { Outcome } from "./Outcome.tsx";
import { Key, Picture } from "./Picture.tsx";
import { Player } from "./Player.tsx";
import { libraryOf, marksOf, rowAt } from "./sources.ts";
import { SourceView, type SourceProps } from "./SourceView.tsx";
import { statesAt, storyOf, type Story } from "./story.ts";
import { Tests } from "./Tests.tsx";
import { Badge } from "./Verdict.tsx";
import { rank } from "./words.ts";

export interface Selection {
  /** Without one, the change that the test takes farthest. */
  change?: string | undefined;
  test?: string | undefined;
}

interface Props {
  page: Page;
  selection: Selection;
  onSelect: (selection: Selection) => void;
  /** The selected test's ripple, or why there is none. */
  ripple: RippleReport | string;
  Source?: ComponentType<SourceProps> | undefined;
  /** A panel to set below the source. */
  below?: ComponentChildren;
  /** Panels to set beside the tests. */
  children?: ComponentChildren;
}

export function Viewer({
  page,
  selection,
  onSelect,
  ripple,
  Source = SourceView,
  below,
  children,
}: Props) {
  const { changes, tests } = page.check;
  const library = useMemo(() => libraryOf(page.sources), [page.sources]);
  const graphs = typeof ripple === "string" ? [] : ripple.graphs;
  const farthest = graphs.toSorted((a, b) => rank(b.verdict) - rank(a.verdict))[0];
  const change = changes.find((it) => it.id === (selection.change ?? farthest?.change));
  const graph = graphs.find((it) => it.change === change?.id);
  const story = useMemo(() => graph && storyOf(graph), [graph]);

  // A story opens at its end, with the whole ripple in view.
  const [moved, setMoved] = useState<{ story: Story; position: number }>();
  const position = moved && moved.story === story ? moved.position : (story?.steps.length ?? 0) - 1;
  const moveTo = (position: number) => story && setMoved({ story, position });
  const goToSite = (site: number) => {
    const first = story?.steps.findIndex((step) => step.to === site) ?? -1;
    if (first >= 0) moveTo(first);
  };
  const current = story?.steps[position]?.to;
  const playing =
    story && current !== undefined
      ? { story, current, states: statesAt(story, position) }
      : undefined;

  const places = [playing?.story.sites[playing.current], change, changes[0]];
  const place = places.find((it) => it && library(it));
  const pair = place && library(place);
  const selectChange = (it: CheckedChange) => onSelect(selectionOf(it));

  return (
    <>
      <Changes check={page.check} library={library} selected={change?.id} onSelect={selectChange} />
      <div class="stage">
        <div class="column">
          <section class="panel" aria-label="Source">
            <Source
              pair={pair}
              marks={pair ? marksOf(pair, changes, playing) : new Map()}
              focus={pair && rowAt(pair, place)}
              onChange={selectChange}
              onSite={goToSite}
            />
          </section>
          {below}
        </div>
        <section class="panel ripple" aria-label="Ripple">
          <header>
            <h3>
              The ripple{" "}
              {selection.test !== undefined && (
                <>
                  in <q>{selection.test}</q>
                </>
              )}
            </h3>
            {typeof ripple !== "string" && <Badge verdict={graph?.verdict ?? "unreached"} />}
          </header>
          {playing ? (
            <>
              <Player story={playing.story} position={position} onMove={moveTo} />
              <Picture {...playing} position={position} library={library} onSite={goToSite} />
              <Key />
            </>
          ) : (
            <p class="empty">{whyNoPicture(selection, ripple, graph !== undefined)}</p>
          )}
          {typeof ripple !== "string" && <Outcome ripple={ripple} />}
        </section>
      </div>
      <div class="panels">
        <Tests tests={tests} selected={selection.test} onSelect={(test) => onSelect({ test })} />
        {children}
      </div>
    </>
  );
}

/** A difference that dies is the most telling thing to open on. */
export function firstSelection({ changes, tests }: CheckReport): Selection {
  const change =
    changes.find((it) => it.verdict === "infected") ??
    changes.find((it) => it.witness) ??
    changes[0];
  return change ? selectionOf(change) : { test: tests[0]?.name };
}

function selectionOf(change: CheckedChange): Selection {
  return { change: change.id, test: change.witness ?? undefined };
}

function whyNoPicture({ test, change }: Selection, ripple: Props["ripple"], isReached: boolean) {
  if (test === undefined) return "No test reaches this change, so nothing ripples.";
  if (typeof ripple === "string") return ripple;
  if (isReached) return "The change runs, but no line of your own code is left different.";
  return `This test reaches ${change === undefined ? "no change" : "other code, and not this change"}.`;
}
