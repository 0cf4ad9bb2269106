import { useMemo } from "preact/hooks";
import type { RippleReport } from "wasm-ripple";
import { outputTexts } from "./words.ts";

/** Characters shown before and after the first difference. */
const EXCERPT = { before: 80, after: 240 };

/** The outputs that differ, or all of them if none does. */
export function Outcome({ ripple: { outputs, test } }: { ripple: RippleReport }) {
  const rows = useMemo(() => {
    const [old, fresh] = [outputTexts(outputs.old), outputTexts(outputs.new)];
    return [...new Set([...old.keys(), ...fresh.keys()])]
      .map((name) => ({ name, old: old.get(name) ?? "", new: fresh.get(name) ?? "" }))
      .filter((row) => (test.differs ? row.old !== row.new : row.old !== ""))
      .map((row) => ({
        name: row.name,
        old: excerpt(row.old, row.new),
        new: excerpt(row.new, row.old),
      }));
  }, [outputs]);
  return (
    <div class={`outcome ${test.differs ? "differs" : ""}`} role="group" aria-label="Outputs">
      <b>
        The outputs {test.differs ? "differ" : "are the same"}
        {test.mark && ` (${test.mark})`}
      </b>
      {rows.map((row) => (
        <div class="output">
          <span>{row.name}</span>
          <pre class="old">{row.old}</pre>
          <b>{test.differs ? "≠" : "="}</b>
          <pre class="new">{row.new}</pre>
        </div>
      ))}
    </div>
  );
}

function excerpt(text: string, other: string): string {
  let shared = 0;
  while (text !== other && shared < text.length && text[shared] === other[shared]) shared += 1;
  const [start, end] = [Math.max(0, shared - EXCERPT.before), shared + EXCERPT.after];
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}
