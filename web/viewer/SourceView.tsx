import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { CheckedChange, Side } from "wasm-ripple";
import { highlight, Tokens } from "./highlight.tsx";
import { scrollToCurrent } from "./scroll.ts";
import { SIDES, type Marks, type Row, type SourcePair } from "./sources.ts";
import { Disc } from "./Verdict.tsx";

/** Rows drawn before and after the one in focus, until more are asked for. */
const REACH = 80;

export interface SourceProps {
  pair: SourcePair | undefined;
  marks: Map<Row, Marks>;
  focus: Row | undefined;
  onChange: (change: CheckedChange) => void;
  onSite: (site: number) => void;
}

export function SourceView(props: SourceProps) {
  if (props.pair) return <SideBySide key={props.pair.paths.new} {...props} pair={props.pair} />;
  return (
    <p class="empty">
      There is no source to show here. It takes a build with debug information, and its source
      files.
    </p>
  );
}

function SideBySide({ pair, marks, focus, onChange, onSite }: SourceProps & { pair: SourcePair }) {
  const [reach, setReach] = useState(REACH);
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => scrollToCurrent(scroller.current, "[data-focus]"), [focus]);
  const parsed = useMemo(() => {
    const of = (side: Side) => highlight(pair.paths[side] ?? "", pair.lines[side]);
    return { old: of("old"), new: of("new") };
  }, [pair]);

  const middle = focus ? pair.rows.indexOf(focus) : 0;
  const [start, end] = [Math.max(0, middle - reach), middle + reach];
  const more = (
    <button class="more" onClick={() => setReach(reach * 4)}>
      Show more lines
    </button>
  );

  const half = (row: Row, side: Side, { change, site, state }: Marks) => {
    const line = row[side];
    if (line === undefined) return <div class="half absent" />;
    return (
      <div class={`half ${side}`}>
        <span class="gutter">
          {change && (
            <button
              aria-label={`${side} line ${line}: ${change.verdict}`}
              title={change.verdict}
              onClick={() => onChange(change)}
            >
              <Disc verdict={change.verdict} />
            </button>
          )}
        </span>
        {site === undefined ? (
          <span class="number">{line}</span>
        ) : (
          <button
            class="number"
            aria-label={`Go to ${side} line ${line} in the ripple`}
            onClick={() => onSite(site)}
          >
            {line}
          </button>
        )}
        <code>
          <Tokens text={pair.lines[side][line - 1] ?? ""} parsed={parsed[side][line - 1]} />
          {state && <span class="value">{state[side] ?? "not run"}</span>}
        </code>
      </div>
    );
  };

  return (
    <>
      <SideNames paths={pair.paths} />
      <div class="source" ref={scroller} tabIndex={0} role="group" aria-label="Source lines">
        {start > 0 && more}
        {pair.rows.slice(start, end).map((row) => {
          const marked = marks.get(row) ?? {};
          return (
            <div
              key={`${row.old} ${row.new}`}
              class={`row ${lineClasses(row, marked)}`}
              data-focus={row === focus || undefined}
            >
              {SIDES.map((side) => half(row, side, marked))}
            </div>
          );
        })}
        {end < pair.rows.length && more}
      </div>
    </>
  );
}

export function SideNames({ paths }: Pick<SourcePair, "paths">) {
  return (
    <div class="side-names">
      {SIDES.map((side) => (
        <span title={paths[side]}>
          <b class={side}>{side}</b> <bdi>{paths[side] ?? "no source"}</bdi>
        </span>
      ))}
    </div>
  );
}

export function lineClasses({ isEdited }: Row, { state, isCurrent }: Marks): string {
  const outcome = state && (state.isInfected ? "infected" : "dead");
  return [isEdited && "edited", outcome, isCurrent && "current"].filter(Boolean).join(" ");
}
