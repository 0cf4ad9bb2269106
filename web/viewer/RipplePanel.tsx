// The selected change or mutant in the selected test: its ripple, and both builds' outputs.

import type { Page, RippleGraph, RippleReport } from "wasm-ripple";
import { titleOf } from "./FindingList.tsx";
import { statusOf, type Finding } from "./findings.ts";
import { OutputDiff } from "./OutputDiff.tsx";
import { Key, Picture } from "./Picture.tsx";
import { Player } from "./Player.tsx";
import { addressOf, addressOfTest } from "./selection.ts";
import type { Sources } from "./sources.ts";
import { linkTo } from "./state.ts";
import { narrate, type Playing } from "./story.ts";
import { Prose } from "./Text.tsx";
import { Badge } from "./Verdict.tsx";
import { printable } from "./words.ts";

const NAMED_PLACES = 8;

interface Props {
  page: Page;
  sources: Sources;
  finding: Finding | undefined;
  test: string | undefined;
  ripple: RippleReport | string;
  graph: RippleGraph | undefined;
  playing: Playing | undefined;
  onMove: (position: number) => void;
  onSite: (site: number) => void;
}

export function RipplePanel(props: Props) {
  const { page, sources, finding, test, ripple, graph, playing } = props;
  const followed = typeof ripple === "string" ? undefined : ripple;
  // The page's outputs are those of the two builds, and not of a mutant.
  const saved =
    finding?.kind === "mutant" ? undefined : page.outputs?.find((it) => it.test === test);
  const checked = followed?.test ?? page.check.tests.find((it) => it.name === test);
  const outputs = followed?.outputs ?? saved?.outputs;
  // The check's verdict rests on experiments, which following one test does not repeat.
  const status = isWitness(props)
    ? finding?.status
    : followed && finding && statusOf(finding.kind, graph?.verdict ?? "unreached");
  const last = (playing?.story.steps.length ?? 0) - 1;

  return (
    <section class="panel ripple" aria-label="Ripple">
      <header>
        <h3>
          {finding ? titleOf(finding, sources) : "The ripple"}
          {test !== undefined && (
            <>
              {" in "}
              <q>{printable(test)}</q>
            </>
          )}
        </h3>
        {status && <Badge status={status} />}
      </header>
      {playing ? (
        <>
          <Player playing={playing} sources={sources} onMove={props.onMove} />
          <Picture playing={playing} sources={sources} onSite={props.onSite} />
          <Key />
          {last > 0 && <p class="conclusion">{narrate(playing.story, last, sources.where)}</p>}
        </>
      ) : (
        <p class="empty">
          <Prose text={whyNoPicture(props)} />
        </p>
      )}
      {outputs && checked && (
        <OutputDiff
          key={test}
          test={checked}
          outputs={outputs}
          isCut={!followed && (saved?.isCut ?? false)}
          labels={finding?.kind === "mutant" ? { old: "new", new: "mutant" } : undefined}
        />
      )}
      <Details {...props} />
    </section>
  );
}

function Details({ finding, test, page, sources }: Props) {
  const alsoAt = finding?.alsoAt.map(sources.where) ?? [];
  const isInSuite = page.check.tests.some((it) => it.name === test);
  return (
    <footer>
      {alsoAt.length > 0 && (
        <p>
          It also changes the code at {alsoAt.slice(0, NAMED_PLACES).join(", ")}
          {alsoAt.length > NAMED_PLACES && ` and ${alsoAt.length - NAMED_PLACES} more places`}.
        </p>
      )}
      {finding && (
        <a href={linkTo(addressOf(finding))}>
          {finding.kind} {printable(finding.id)}
        </a>
      )}
      {test !== undefined && isInSuite && (
        <a href={linkTo(addressOfTest(test))}>test {printable(test)}</a>
      )}
    </footer>
  );
}

function isWitness({ finding, test }: Props): boolean {
  return finding !== undefined && test === finding.witness;
}

function whyNoPicture(props: Props): string {
  const { finding, ripple, graph, sources } = props;
  const isRippleMissing =
    typeof ripple === "string" && finding?.kind === "change" && finding.witness;
  if (finding && isWitness(props) && !isRippleMissing) return finding.summary(sources.where);
  if (typeof ripple === "string") return ripple;
  if (graph) return "It runs, but no line of your own code is left different.";
  return finding
    ? `This test does not reach this ${finding.kind}.`
    : "This test reaches no change.";
}
