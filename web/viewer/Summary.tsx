// The top of a report: the headline, the counts that filter, and all that qualifies them.

import type { CheckReport } from "wasm-ripple";
import type { Status } from "./findings.ts";
import { addressOfTest, type Selection } from "./selection.ts";
import { go, linkTo, useAddress } from "./state.ts";
import { Prose } from "./Text.tsx";
import { Disc } from "./Verdict.tsx";
import { count, MEANINGS, printable, VERDICTS } from "./words.ts";

const NAMED_TESTS = 10;
const UNFOLDED_LINES = 2;

interface Props {
  check: CheckReport;
  selection: Selection;
  /** Why the results are not those of the present inputs. It replaces the headline. */
  stale: string | undefined;
}

export function Summary({ check, selection: { findings, missing }, stale }: Props) {
  const { show } = useAddress();
  const statuses: Status[] = check.changes.length === 0 && check.mutants ? [] : [...VERDICTS];
  if (check.mutants?.length) statuses.push("survived", "caught");
  const { leftOut = [] } = check;
  const broken = check.tests.filter((test) => test.broken);
  return (
    <section aria-label="Summary" class="summary">
      <h2 class={broken.length > 0 ? "broken" : ""}>{stale ?? headline(check)}</h2>
      <div class="counts" role="group" aria-label="Filter by verdict">
        {statuses.map((status) => (
          <button
            data-status={status}
            aria-pressed={status === show}
            title={MEANINGS[status]}
            onClick={() =>
              go({
                show: status === show ? undefined : status,
                change: undefined,
                mutant: undefined,
              })
            }
          >
            <Disc status={status} />
            <b>
              {findings.filter((it) => it.status === status).length} {status}
            </b>
            <small>{MEANINGS[status]}</small>
          </button>
        ))}
      </div>
      {broken.length > 0 && (
        <p class="warning broken">
          Passed on the old build, and {broken.length === 1 ? "fails" : "fail"} now:{" "}
          {broken.slice(0, NAMED_TESTS).map(({ name }) => (
            <a href={linkTo(addressOfTest(name))}>{printable(name)}</a>
          ))}
          {broken.length > NAMED_TESTS && `and ${broken.length - NAMED_TESTS} more`}
        </p>
      )}
      {warnings(check, missing).map((warning) => (
        <p class="warning">
          <Prose text={warning} />
        </p>
      ))}
      <Folded
        title={`${count(leftOut.length, "test")} or ${leftOut.length === 1 ? "target" : "targets"} could not run`}
        lines={leftOut.map(({ name, reason }) => `\`${name}\`: ${reason}`)}
      />
      <Folded title={count(check.notes.length, "note")} lines={check.notes} />
    </section>
  );
}

function Folded({ title, lines }: { title: string; lines: string[] }) {
  if (lines.length === 0) return null;
  return (
    <details class="notes" open={lines.length <= UNFOLDED_LINES}>
      <summary>{title}</summary>
      {lines.map((line) => (
        <p>
          <Prose text={line} />
        </p>
      ))}
    </details>
  );
}

function headline({ changes, tests, mutants = [] }: CheckReport): string {
  const broken = tests.filter((test) => test.broken).length;
  if (broken > 0) return `The edit breaks ${count(broken, "test")}`;
  const revealed = changes.filter((change) => change.verdict === "revealed").length;
  const missed = mutants.filter((mutant) => mutant.verdict !== "revealed").length;
  if (changes.length === 0 && mutants.length === 0) return "Nothing changed between these builds";
  if (changes.length === 0) return `The tests miss ${missed} of ${count(mutants.length, "mutant")}`;
  const reveal = `The tests reveal ${revealed} of ${count(changes.length, "change")}`;
  return missed === 0 ? reveal : `${reveal}, and miss ${count(missed, "mutant")}`;
}

function warnings({ tests, interrupted, shard }: CheckReport, missing?: string): string[] {
  const ofTests = (
    has: (test: (typeof tests)[number]) => unknown,
    say: (tests: string) => string,
  ) => tests.some(has) && say(count(tests.filter(has).length, "test"));
  return [
    missing !== undefined && `The address names the ${missing}, which is not in these results.`,
    interrupted &&
      "The run was interrupted, so some tests are missing and verdicts may be too low.",
    shard &&
      `This is shard ${shard.index} of ${shard.count}, with only a part of the suite. \`wasm-ripple merge\` gives the verdicts of the whole.`,
    ofTests(
      (test) => test.mark === "unexplained",
      (tests) => `The outputs differ in ${tests}, and no change explains it.`,
    ),
    ofTests(
      (test) => test.incomplete,
      (tests) => `Both builds were cut short in ${tests}, so verdicts may be too low.`,
    ),
    ofTests(
      (test) => test.partlyTracked,
      (tests) =>
        `Values were followed through only a part of ${tests}, so a change may get farther than is shown. \`--track-steps\` allows more.`,
    ),
    ofTests(
      (test) => test.failsOnBoth,
      (tests) => `Both builds fail ${tests}, so verdicts may be too low.`,
    ),
  ].filter((warning) => typeof warning === "string");
}
