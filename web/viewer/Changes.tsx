import { useState } from "preact/hooks";
import type { CheckedChange, CheckReport } from "wasm-ripple";
import { lineAt, type Library } from "./sources.ts";
import { Badge, Disc } from "./Verdict.tsx";
import { count, finding, MEANINGS, title, VERDICTS } from "./words.ts";

const CARDS_AT_A_TIME = 12;

interface Props {
  check: CheckReport;
  library: Library;
  selected: string | undefined;
  onSelect: (change: CheckedChange) => void;
}

export function Changes({ check, library, selected, onSelect }: Props) {
  const [shown, setShown] = useState(CARDS_AT_A_TIME);
  const { changes } = check;
  return (
    <section aria-label="Changes" class="changes">
      <div class="summary">
        <h2>{headline(check)}</h2>
        <ol class="ladder">
          {VERDICTS.map((verdict) => (
            <li data-verdict={verdict}>
              <Disc verdict={verdict} />
              <b>
                {changes.filter((it) => it.verdict === verdict).length} {verdict}
              </b>
              <small>{MEANINGS[verdict]}</small>
            </li>
          ))}
        </ol>
      </div>
      {warnings(check).map((warning) => (
        <p class="warning">{warning}</p>
      ))}
      <div class="cards">
        {changes.slice(0, shown).map((change) => (
          <button
            key={change.id}
            class="card"
            data-verdict={change.verdict}
            aria-pressed={change.id === selected}
            onClick={() => onSelect(change)}
          >
            <span class="place">{title(change)}</span>
            <Badge verdict={change.verdict} />
            <code>{lineAt(library, change) ?? change.function ?? change.kind}</code>
            <span class="finding">{finding(change)}</span>
          </button>
        ))}
      </div>
      {changes.length > shown && (
        <button onClick={() => setShown(shown * 4)}>
          Show more of the {count(changes.length, "change")}
        </button>
      )}
    </section>
  );
}

function headline({ changes }: CheckReport): string {
  const revealed = changes.filter((change) => change.verdict === "revealed").length;
  if (changes.length === 0) return "Nothing changed between these builds";
  return `The tests reveal ${revealed} of ${count(changes.length, "change")}`;
}

function warnings({ tests, notes, interrupted }: CheckReport): string[] {
  const unexplained = tests.filter((test) => test.mark === "unexplained").length;
  const incomplete = tests.filter((test) => test.incomplete).length;
  return [
    unexplained > 0 &&
      `The outputs differ in ${count(unexplained, "test")}, and no change explains it.`,
    incomplete > 0 &&
      `Both builds were cut short in ${count(incomplete, "test")}, so verdicts may be too low.`,
    interrupted && "The run was interrupted, so some tests are missing.",
    ...notes,
  ].filter((warning) => warning !== false);
}
