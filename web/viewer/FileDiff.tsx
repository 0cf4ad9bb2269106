// One file as a unified diff, with verdicts in the gutter and each finding below its lines.

import { Fragment, type ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { SourceProps } from "./DiffView.tsx";
import { highlight, Tokens } from "./highlight.tsx";
import { stretchesOf, unified, type Line } from "./hunks.ts";
import { lineClasses, marksOf, NO_MARKS } from "./marks.ts";
import { both, type Row, type SourcePair } from "./sources.ts";
import { Prose } from "./Text.tsx";
import { Values } from "./Values.tsx";
import { Badge, Disc } from "./Verdict.tsx";
import { ACCOUNTS, count, printable, shortValue } from "./words.ts";

const ROWS_AT_A_TIME = 200;

interface Props extends SourceProps {
  pair: SourcePair;
  startsOpen: boolean;
}

export function FileDiff(props: Props) {
  const { pair, findings, focus, startsOpen } = props;
  const [isChosenOpen, setOpen] = useState(startsOpen);
  const isOpen = isChosenOpen || (focus !== undefined && pair.rowAt(focus) !== undefined);
  const weak = findings.filter((it) => it.needsTest && it.place.file === pair.paths[it.place.side]);
  return (
    <div class="file" role="group" aria-label={printable(pair.path)}>
      <h4>
        <button aria-expanded={isOpen} onClick={() => setOpen(!isChosenOpen)}>
          <bdi>{printable(pair.path)}</bdi>
        </button>
        {pair.paths.old === undefined && <small>no old version to show</small>}
        {pair.paths.new === undefined && <small>no new version to show</small>}
        {weak.length > 0 && <small>{weak.length} to test</small>}
      </h4>
      {isOpen && <Hunks {...props} />}
    </div>
  );
}

function Hunks(props: Props) {
  const { pair, sources, findings, isFiltered, edits, selected, playing, focus } = props;
  const parsed = useMemo(
    () => both((side) => highlight(pair.paths[side] ?? "", pair.lines[side])),
    [pair],
  );
  const marks = marksOf(pair, findings, playing);
  const focused = focus && pair.rowAt(focus);
  const harmless = edits.filter((it) => it.file === pair.path && it.account !== "change");
  const accounts = new Map(harmless.map((it) => [it.endLine, ACCOUNTS[it.account]]));

  const draw = ({ row, side }: Line) => {
    const marked = marks.get(row) ?? NO_MARKS;
    const number = row[side] ?? 0;
    const here = marked.findings.filter((it) => !row.isEdited || it.place.side === side);
    const [first] = here;
    const { site, state } = marked;
    const isSplit = row.isEdited && row.old !== undefined && row.new !== undefined;
    const account = side === "new" ? accounts.get(number) : undefined;
    return (
      <Fragment key={`${side} ${number}`}>
        <div
          class={`row ${side} ${lineClasses(row, marked)}`}
          data-focus={(row === focused && (!isSplit || side === focus?.side)) || undefined}
        >
          <span class="gutter">
            {here
              .filter((it) => it === first || it === here.find(({ kind }) => kind !== first?.kind))
              .map((it) => (
                <button
                  aria-label={`${side} line ${number}: ${it.status}`}
                  title={it.status}
                  onClick={() => props.onPick(it)}
                >
                  <Disc status={it.status} />
                </button>
              ))}
          </span>
          <span class="number other">{side === "new" && row.isEdited ? "" : row.old}</span>
          {side === "old" ? (
            <span class="number" />
          ) : site === undefined ? (
            <span class="number">{number}</span>
          ) : (
            <button
              class="number"
              aria-label={`Go to ${side} line ${number} in the ripple`}
              onClick={() => props.onSite(site)}
            >
              {number}
            </button>
          )}
          <span class="sign">{row.isEdited && (side === "old" ? "−" : "+")}</span>
          <code>
            <Tokens text={pair.lines[side][number - 1] ?? ""} parsed={parsed[side][number - 1]} />
            {state &&
              (isSplit ? (
                <span class="value">{shortValue(state[side])}</span>
              ) : (
                <Values state={state} />
              ))}
          </code>
        </div>
        {here
          .filter((it) => it.endLine === row[it.place.side] && (it.needsTest || it === selected))
          .map((it) => (
            <p class={`note ${it === selected ? "selected" : ""}`} data-status={it.status}>
              <Badge status={it.status} /> <Prose text={it.summary(sources.where)} />
            </p>
          ))}
        {account && <p class="note account">No change: {account}.</p>}
      </Fragment>
    );
  };
  const drawRows = (rows: Row[]) => unified(rows).map(draw);

  const matters = (row: Row) => marks.has(row) || (row.isEdited && !isFiltered);
  return (
    <>
      {stretchesOf(pair.rows, matters, focused).map(({ start, end, isShown }) => {
        const rows = pair.rows.slice(start, end);
        return isShown ? drawRows(rows) : <Gap key={start} rows={rows} draw={drawRows} />;
      })}
    </>
  );
}

function Gap({ rows, draw }: { rows: Row[]; draw: (rows: Row[]) => ComponentChildren }) {
  const [shown, setShown] = useState(0);
  const left = rows.length - shown;
  return (
    <div>
      {draw(rows.slice(0, shown))}
      {left > 0 && (
        <button class="more" onClick={() => setShown(shown + ROWS_AT_A_TIME)}>
          Show {left > ROWS_AT_A_TIME && `${ROWS_AT_A_TIME} of `}
          {count(left, "more line")}
        </button>
      )}
    </div>
  );
}
