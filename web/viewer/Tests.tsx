import { useMemo, useState } from "preact/hooks";
import type { CheckedTest } from "wasm-ripple";
import { Badge } from "./Verdict.tsx";
import { count, printable, rank } from "./words.ts";

const TESTS_PER_PAGE = 50;

interface Props {
  tests: CheckedTest[];
  selected: string | undefined;
  onSelect: (name: string) => void;
  onRemove: ((name: string) => void) | undefined;
}

export function Tests({ tests, selected, onSelect, onRemove }: Props) {
  const [filter, setFilter] = useState("");
  const [wanted, setPage] = useState(0);
  const matching = useMemo(() => {
    const words = filter.toLowerCase();
    const matches = (test: CheckedTest) =>
      `${test.name} ${test.verdict} ${remark(test)}`.toLowerCase().includes(words);
    return tests.filter(matches).sort((a, b) => interest(b) - interest(a));
  }, [tests, filter]);
  const pages = Math.max(1, Math.ceil(matching.length / TESTS_PER_PAGE));
  const page = Math.min(wanted, pages - 1);

  return (
    <section class="panel tests" aria-label="Tests">
      <header>
        <h3>{count(tests.length, "test")}</h3>
        <input
          type="search"
          aria-label="Filter the tests"
          placeholder="Name or verdict"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </header>
      <ul>
        {matching.slice(page * TESTS_PER_PAGE, (page + 1) * TESTS_PER_PAGE).map((test) => (
          <li key={test.name}>
            <button aria-pressed={test.name === selected} onClick={() => onSelect(test.name)}>
              <span class="name">{printable(test.name)}</span>
              <small>{remark(test)}</small>
              <Badge status={test.verdict} />
            </button>
            {onRemove && tests.length > 1 && (
              <button
                class="remove"
                aria-label={`Remove the test ${printable(test.name)}`}
                onClick={() => onRemove(test.name)}
              >
                ✕
              </button>
            )}
          </li>
        ))}
      </ul>
      {matching.length === 0 && <p class="empty">No test matches.</p>}
      {pages > 1 && (
        <footer>
          <button onClick={() => setPage(Math.max(0, page - 1))}>Previous</button>
          Page {page + 1} of {pages}
          <button onClick={() => setPage(page + 1)}>Next</button>
        </footer>
      )}
    </section>
  );
}

/** Broken tests come first, then those that differ, and then the others by verdict. */
function interest({ broken, differs, verdict }: CheckedTest): number {
  return (broken ? 20 : differs ? 10 : 0) + rank(verdict);
}

function remark(test: CheckedTest): string {
  const { broken, differs, mark, incomplete, failsOnBoth, failure, onlyIn } = test;
  const remarks = [
    broken ? "broken" : differs && "outputs differ",
    mark,
    incomplete && "incomplete",
    test.partlyTracked && "partly tracked",
    failsOnBoth ? "fails on both" : !broken && failure && "fails",
    onlyIn && `only in the ${onlyIn} build`,
  ];
  return remarks.filter(Boolean).join(", ");
}
