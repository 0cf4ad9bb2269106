import { useMemo, useState } from "preact/hooks";
import type { AugmentReport, CheckReport, RippleReport, Test } from "wasm-ripple";
import { Badge } from "../viewer/Verdict.tsx";
import { count, rank, title } from "../viewer/words.ts";
import { linesOf, type Inputs } from "./inputs.ts";
import { Status } from "./Status.tsx";
import { parseTest, spellTest } from "./typed-test.ts";
import { useJob } from "./useJob.ts";

interface Props {
  inputs: Inputs;
  check: CheckReport;
  /** Set while the viewer follows the test that was typed. */
  following: { answer: RippleReport | undefined; error: string | undefined } | undefined;
  onTry: (test: Test | undefined) => void;
  onAdd: (tests: Test[]) => void;
}

export function TryInput({ inputs, check, following, onTry, onAdd }: Props) {
  const model = useMemo(() => JSON.parse(linesOf(inputs.tests)[0] ?? "{}") as Test, [inputs]);
  const [typed, setTyped] = useState<{ text: string; test?: Test; error?: string }>({ text: "" });
  const { test } = typed;
  const ripple = following?.answer;
  const weighing = useJob(
    "weigh",
    useMemo(() => test && { ...inputs, candidate: JSON.stringify(test) }, [inputs, test]),
  );
  const [searched, search] = useState<Inputs>();
  const searching = useJob(
    "search",
    searched?.tests === inputs.tests && searched.old === inputs.old && searched.new === inputs.new
      ? searched
      : undefined,
  );

  const type = (text: string, whole?: Test) => {
    try {
      const test = whole ?? (text.trim() ? parseTest(text, model) : undefined);
      setTyped({ text, test });
      onTry(test);
    } catch (error) {
      setTyped({ text, error: (error as Error).message });
    }
  };
  const add = (tests: Test[]) => {
    setTyped({ text: "" });
    onAdd(tests);
  };
  const isNew = test && !check.tests.some((it) => it.name === test.name);
  const error = typed.error ?? following?.error;

  return (
    <section class="panel try" aria-label="Try an input">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (isNew && ripple) add([test]);
        }}
      >
        <label for="typed">Try an input</label>
        <input
          id="typed"
          autocomplete="off"
          spellcheck={false}
          placeholder={spellTest(model)}
          value={typed.text}
          onInput={(event) => type(event.currentTarget.value)}
        />
        <button disabled={!(isNew && ripple)}>Add to suite</button>
        <button type="button" class="primary" onClick={() => search({ ...inputs })}>
          Search for a revealing one
        </button>
      </form>
      <div class="answers" aria-live="polite">
        {error !== undefined && <p class="hint">{error}</p>}
        {test && ripple && <Gains check={check} ripple={ripple} weighed={weighing.answer} />}
        <Status job={searching} doing="Searching" />
        {searching.answer && (
          <Found report={searching.answer} onTry={(it) => type(spellTest(it), it)} onAdd={add} />
        )}
      </div>
    </section>
  );
}

function Gains({
  check,
  ripple,
  weighed,
}: {
  check: CheckReport;
  ripple: RippleReport;
  weighed: AugmentReport | undefined;
}) {
  const raised = check.changes.flatMap((change) => {
    const verdict = ripple.graphs.find((graph) => graph.change === change.id)?.verdict;
    return verdict && rank(verdict) > rank(change.verdict) ? [{ change, verdict }] : [];
  });
  const adds = weighed && weighed.after.requirements - weighed.before.requirements;
  return (
    <>
      {raised.map(({ change, verdict }) => (
        <p>
          It takes <b>{title(change)}</b> from <Badge verdict={change.verdict} /> to{" "}
          <Badge verdict={verdict} />
        </p>
      ))}
      <p class="hint">
        {raised.length === 0 && "It takes no change further than the suite does. "}
        {adds !== undefined && `It carries a difference over ${count(adds, "new dependence")}.`}
      </p>
    </>
  );
}

function Found({
  report,
  onTry,
  onAdd,
}: {
  report: AugmentReport;
  onTry: (test: Test) => void;
  onAdd: (tests: Test[]) => void;
}) {
  const revealing = report.added.filter((it) => it.reveals.length > 0);
  if (revealing.length === 0) {
    return (
      <p class="hint">
        None of {count(report.generation?.runs ?? 0, "input")} reveals anything that the suite does
        not.
      </p>
    );
  }
  const named = (ids: string[]) =>
    report.changes
      .filter((it) => ids.includes(it.id))
      .map(title)
      .join(", ");
  return (
    <>
      {revealing.map(({ test, reveals }) => (
        <p>
          <button class="found" onClick={() => onTry(test)}>
            <code>{spellTest(test)}</code>
          </button>
          reveals <b>{named(reveals)}</b>
        </p>
      ))}
      <p>
        <button onClick={() => onAdd(revealing.map((it) => it.test))}>
          Add {count(revealing.length, "test")} to the suite
        </button>
      </p>
    </>
  );
}
