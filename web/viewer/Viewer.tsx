// The view of one checked pair of builds, shared by the HTML report and the browser shell.

import type { ComponentChildren, ComponentType } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Page, RippleReport } from "wasm-ripple";
import { DiffView, type SourceProps } from "./DiffView.tsx";
import { FindingList } from "./FindingList.tsx";
import type { Finding } from "./findings.ts";
import { RipplePanel } from "./RipplePanel.tsx";
import { bringIntoView } from "./scroll.ts";
import { addressOf, addressOfTest, type Selection } from "./selection.ts";
import { Sources } from "./sources.ts";
import { go, useAddress } from "./state.ts";
import { usePlaying } from "./story.ts";
import { Summary } from "./Summary.tsx";
import { Tests } from "./Tests.tsx";
import { rank } from "./words.ts";

interface Props {
  page: Page;
  selection: Selection;
  /** The selected test's ripple, or why there is none. */
  ripple: RippleReport | string;
  /** Why the results are not those of the present inputs. */
  stale?: string | undefined;
  Source?: ComponentType<SourceProps> | undefined;
  onRemoveTest?: ((name: string) => void) | undefined;
  /** A panel to set below the source. */
  below?: (sources: Sources) => ComponentChildren;
  /** Panels to set beside the tests. */
  children?: ComponentChildren;
}

export function Viewer(props: Props) {
  const { page, selection, ripple, stale, Source = DiffView } = props;
  const { findings, shown, test } = selection;
  const { show } = useAddress();
  const sources = useMemo(
    () =>
      new Sources(
        page.sources,
        findings.flatMap((it) => [it.place, ...it.alsoAt]),
      ),
    [page.sources, findings],
  );

  const graphs = typeof ripple === "string" ? [] : ripple.graphs;
  const farthest = graphs.toSorted((a, b) => rank(b.verdict) - rank(a.verdict))[0];
  const finding = selection.finding ?? findings.find((it) => it.id === farthest?.change);
  const graph = graphs.find((it) => it.change === finding?.id);
  const [playing, moveTo] = usePlaying(graph);
  const marked = useMemo(
    () => (!finding || shown.includes(finding) ? shown : [...shown, finding]),
    [shown, finding],
  );

  // Until the user steps, the line to see is the change's own, even if its ripple starts elsewhere.
  const site = playing?.hasMoved ? playing.story.sites[playing.current] : undefined;
  const focus = [site, finding?.place].find((it) => it && sources.pairOf(it));

  const sourcePanel = useRef<HTMLElement>(null);
  const step = (position: number) => {
    moveTo(position);
    bringIntoView(sourcePanel.current);
  };
  const pick = (picked: Finding) => {
    go(addressOf(picked));
    moveTo(undefined);
    bringIntoView(sourcePanel.current);
  };
  const pickTest = (name: string) => {
    go(addressOfTest(name));
    bringIntoView(sourcePanel.current);
  };
  const goToSite = (site: number) => {
    const first = playing?.story.steps.findIndex((it) => it.to === site) ?? -1;
    if (first >= 0) step(first);
  };

  return (
    <div class={`viewer ${stale === undefined ? "" : "stale"}`}>
      <Summary check={page.check} selection={selection} stale={stale} />
      <div class="stage">
        <FindingList findings={shown} sources={sources} selected={finding} onPick={pick} />
        <RipplePanel
          page={page}
          sources={sources}
          finding={finding}
          test={test}
          ripple={ripple}
          graph={graph}
          playing={playing}
          onMove={step}
          onSite={goToSite}
        />
        <section class="panel diff" aria-label="Source" ref={sourcePanel}>
          <Source
            sources={sources}
            findings={marked}
            isFiltered={show !== undefined}
            edits={page.check.edits ?? []}
            selected={finding}
            playing={playing}
            focus={focus}
            onPick={pick}
            onSite={goToSite}
          />
        </section>
        {props.below?.(sources)}
      </div>
      <div class="panels">
        <Tests
          tests={page.check.tests}
          selected={test}
          onSelect={pickTest}
          onRemove={props.onRemoveTest}
        />
        {props.children}
      </div>
    </div>
  );
}
