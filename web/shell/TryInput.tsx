import { useMemo, useRef, useState } from "preact/hooks";
import type { AugmentReport, Change, CheckReport, RippleReport, Test } from "wasm-ripple";
import { titleOf } from "../viewer/FindingList.tsx";
import { statusOf, type Finding } from "../viewer/findings.ts";
import type { Sources } from "../viewer/sources.ts";
import { go, useStored } from "../viewer/state.ts";
import { Prose } from "../viewer/Text.tsx";
import { Badge } from "../viewer/Verdict.tsx";
import { count, printable, rank } from "../viewer/words.ts";
import { isSuite, suiteOf, testsOf, type Inputs, type Suite } from "./inputs.ts";
import { Status } from "./Status.tsx";
import { parseTest, spellTest } from "./typed-test.ts";
import { useJob } from "./useJob.ts";

/** The name of the suite that holds only the typed test. Errors begin with it. */
const TYPED = "typed";

interface Typed {
  text: string;
  /** A test that the search found, which its short form may not give in full. */
  found?: Test | undefined;
}

/** What is in the box, and the test that it stands for. */
export function useTyped(tab: string, tests: Inputs["tests"]) {
  const [{ text, found }, set] = useStored<Typed>(`${tab} typed`, { text: "" });
  const model = useMemo(
    () => (isSuite(tests) ? testsOf(tests.bytes).find(Boolean) : undefined),
    [tests],
  );
  const parsed = useMemo((): { test?: Test; suite?: Suite; error?: string } => {
    if (!model || !isSuite(tests) || text.trim() === "") return {};
    try {
      const test = found ?? parseTest(text, model);
      return { test, suite: suiteOf(TYPED, [test], tests.files) };
    } catch (error) {
      return { error: (error as Error).message };
    }
  }, [text, found, tests]);
  const type = (text: string, found?: Test) => {
    set(() => ({ text, found }));
    go({ test: undefined }, { replace: true });
  };
  return { ...parsed, text, model, type };
}

interface Props {
  /** Without them, the builds have a mistake, and nothing can be tried. */
  inputs: Inputs | undefined;
  check: CheckReport;
  findings: Finding[];
  sources: Sources;
  typed: ReturnType<typeof useTyped>;
  /** Set while the viewer follows the test that was typed. */
  following: { answer: RippleReport | undefined; error: string | undefined } | undefined;
  onAdd: (tests: Test[]) => void;
}

export function TryInput({ inputs, check, findings, sources, typed, following, onAdd }: Props) {
  const { test, suite } = typed;
  const ripple = following?.answer;
  const box = useRef<HTMLInputElement>(null);
  const weighing = useJob(
    "weigh",
    useMemo(() => inputs && suite && { ...inputs, pool: suite }, [inputs, suite]),
  );
  const [searched, search] = useState<Inputs>();
  const searching = useJob("search", searched === inputs ? searched : undefined);

  const add = (tests: Test[]) => {
    typed.type("");
    onAdd(tests);
    box.current?.focus();
  };
  const isKnown = check.tests.some((it) => it.name === test?.name);
  const canAdd = test && ripple && !isKnown;
  const hint = !inputs
    ? "Inputs can be tried once both builds have been checked."
    : (typed.error ??
      following?.error?.replace(new RegExp(`^${TYPED}:1: (test \`.*?\`: )?`), "") ??
      (isKnown ? "The suite has this test already." : undefined));
  const title = (change: Change) => sources.where(change);

  return (
    <section class="panel try" aria-label="Try an input">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (canAdd) add([test]);
        }}
      >
        <label for="typed">Try an input</label>
        <input
          id="typed"
          ref={box}
          autocomplete="off"
          spellcheck={false}
          placeholder={typed.model && spellTest(typed.model)}
          value={typed.text}
          onInput={(event) => typed.type(event.currentTarget.value)}
        />
        <button disabled={!canAdd}>Add to suite</button>
        <button
          type="button"
          class="primary"
          disabled={!inputs}
          onClick={() => (searched === inputs ? searching.restart() : search(inputs))}
        >
          Search for a revealing one
        </button>
      </form>
      <div class="answers" aria-live="polite">
        {hint !== undefined ? (
          <p class="hint">
            <Prose text={hint} />
          </p>
        ) : (
          ripple && (
            <Gains
              findings={findings}
              sources={sources}
              ripple={ripple}
              weighed={weighing.answer}
            />
          )
        )}
        <Status job={searching} doing="Searching" />
        {searching.answer && !searching.isRunning && (
          <Found
            report={searching.answer}
            title={title}
            onTry={(it) => typed.type(spellTest(it), it)}
            onAdd={add}
          />
        )}
      </div>
    </section>
  );
}

interface GainsProps {
  findings: Finding[];
  sources: Sources;
  ripple: RippleReport;
  weighed: AugmentReport | undefined;
}

function Gains({ findings, sources, ripple, weighed }: GainsProps) {
  const raised = findings.flatMap((finding) => {
    const verdict = ripple.graphs.find((graph) => graph.change === finding.id)?.verdict;
    if (!verdict || rank(verdict) <= rank(finding.verdict)) return [];
    const status = statusOf(finding.kind, verdict);
    return status === finding.status ? [] : [{ finding, status }];
  });
  const adds = weighed && weighed.after.requirements - weighed.before.requirements;
  return (
    <>
      {raised.map(({ finding, status }) => (
        <p>
          It takes <b>{titleOf(finding, sources)}</b> from <Badge status={finding.status} /> to{" "}
          <Badge status={status} />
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
  title,
  onTry,
  onAdd,
}: {
  report: AugmentReport;
  title: (change: Change) => string;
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
            <code>{printable(spellTest(test))}</code>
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
