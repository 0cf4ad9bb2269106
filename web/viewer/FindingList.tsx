// The index of a report. It is one stop for the Tab key, and the arrow keys move within it.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Finding } from "./findings.ts";
import { scrollWithin } from "./scroll.ts";
import type { Sources } from "./sources.ts";
import { Prose } from "./Text.tsx";
import { Badge } from "./Verdict.tsx";
import { printable } from "./words.ts";

const AT_A_TIME = 200;

interface Props {
  findings: Finding[];
  sources: Sources;
  selected: Finding | undefined;
  onPick: (finding: Finding) => void;
}

export function FindingList({ findings, sources, selected, onPick }: Props) {
  const [asked, ask] = useState(AT_A_TIME);
  const position = selected ? findings.indexOf(selected) : -1;
  const drawn = findings.slice(0, Math.max(asked, position + 1));
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => scrollWithin(list.current, "[aria-pressed=true]"), [selected]);

  const onKeyDown = (event: KeyboardEvent, from: number) => {
    const moves = { ArrowDown: from + 1, ArrowUp: from - 1, Home: 0, End: drawn.length - 1 };
    const to = moves[event.key as keyof typeof moves];
    if (!drawn[to]) return;
    event.preventDefault();
    list.current?.querySelectorAll("button")[to]?.focus();
    onPick(drawn[to]);
  };

  return (
    <section class="panel findings" aria-label="Changes">
      <ul ref={list}>
        {drawn.map((finding, index) => {
          const line = finding.kind === "change" ? sources.lineAt(finding.place) : undefined;
          return (
            <li key={`${finding.kind} ${finding.id}`}>
              <button
                aria-pressed={finding === selected}
                data-status={finding.status}
                tabIndex={index === Math.max(0, position) ? 0 : -1}
                onClick={() => onPick(finding)}
                onKeyDown={(event) => onKeyDown(event, index)}
              >
                <b class="place">{titleOf(finding, sources)}</b>
                <Badge status={finding.status} />
                <span class="what">
                  {line ? <code>{line}</code> : <Prose text={finding.summary(sources.where)} />}
                </span>
                <small class="id">{printable(finding.id)}</small>
              </button>
            </li>
          );
        })}
        {drawn.length < findings.length && (
          <li>
            <button class="more" onClick={() => ask(drawn.length + AT_A_TIME)}>
              Show more of the {findings.length}
            </button>
          </li>
        )}
        {findings.length === 0 && <li class="hint">There is nothing to list.</li>}
      </ul>
    </section>
  );
}

export function titleOf({ name, place }: Finding, sources: Sources): string {
  return name === undefined ? sources.where(place) : printable(name);
}
