// Both builds' outputs in one test, with the first difference marked and nothing invisible.

import { useMemo, useState } from "preact/hooks";
import type { Both, CheckedTest, Outputs } from "wasm-ripple";
import { firstDifference, outputTexts } from "./outputs.ts";
import { both, SIDES } from "./sources.ts";
import { Prose } from "./Text.tsx";
import { count, escaped, INVISIBLE, printable } from "./words.ts";

/** Characters shown before and after the first difference, until more are asked for. */
const EXCERPT = { before: 120, after: 240 };
/** Each press of "Show more" multiplies them by this. */
const GROWTH = 50;

/** Not worth showing when both builds have them. */
const DULL: unknown[] = ["", "exit status 0"];

interface Props {
  test: CheckedTest;
  outputs: Both<Outputs>;
  isCut: boolean;
  labels?: Both<string> | undefined;
}

export function OutputDiff({ test, outputs, isCut, labels = both((side) => side) }: Props) {
  const parts = useMemo(() => {
    const texts = both((side) => outputTexts(outputs[side]));
    return [...new Set([...texts.old.keys(), ...texts.new.keys()])]
      .map((name) => ({ name, texts: both((side) => texts[side].get(name)) }))
      .filter(
        ({ texts }) => texts.old !== texts.new || (!test.differs && !DULL.includes(texts.old)),
      );
  }, [outputs]);
  const heading = test.broken
    ? "The test passed, and now fails"
    : test.differs
      ? "The outputs differ"
      : parts.some(({ texts }) => texts.old !== texts.new)
        ? "It prints something else, which no assertion checks"
        : "The outputs are the same";
  return (
    <div class="outputs" role="group" aria-label="Outputs">
      <b>
        {heading}
        {test.mark && ` (${test.mark})`}
      </b>
      {test.failure && <Prose text={test.failure} />}
      {parts.map((part) => (
        <Output key={part.name} {...part} labels={labels} />
      ))}
      {isCut && <small>The report holds only the part around the first difference.</small>}
    </div>
  );
}

interface OutputProps {
  name: string;
  /** A file that one build left alone has no text. */
  texts: Both<string | undefined>;
  labels: Both<string>;
}

function Output({ name, texts, labels }: OutputProps) {
  const [scale, setScale] = useState(1);
  const whole = both((side) => texts[side] ?? "");
  const difference = firstDifference(whole);
  const at = difference?.start ?? 0;
  const [start, end] = [Math.max(0, at - EXCERPT.before * scale), at + EXCERPT.after * scale];
  const hidden = start + Math.max(0, whole.old.length - end, whole.new.length - end);
  const isSame = texts.old === texts.new;

  return (
    <div class="output" role="group" aria-label={printable(name)}>
      <span class="name">{printable(name)}</span>
      {(isSame ? (["new"] as const) : SIDES).map((side) => {
        const text = whole[side];
        const markEnd = Math.min(end, difference?.ends[side] ?? at);
        return (
          <div class={isSame ? "" : side}>
            <b>{isSame ? "both" : labels[side]}</b>
            <pre>
              {start > 0 && <i>…</i>}
              <Visible text={text.slice(start, at)} />
              {difference && (
                <mark>
                  <Visible text={text.slice(at, markEnd)} isMarked />
                </mark>
              )}
              <Visible text={text.slice(markEnd, end)} />
              {end < text.length && <i>…</i>}
              {text === "" && <i>{texts[side] === undefined ? "none" : "empty"}</i>}
            </pre>
          </div>
        );
      })}
      {hidden > 0 && (
        <button onClick={() => setScale(scale * GROWTH)}>
          Show more ({count(hidden, "character")})
        </button>
      )}
    </div>
  );
}

const SYMBOLS: Record<string, string> = { " ": "·", "\n": "↵" };

/** Spaces are drawn where they could hide: at the end of a line, and in a mark unless between words. */
function Visible({ text, isMarked = false }: { text: string; isMarked?: boolean }) {
  const spaces = isMarked ? "(?<!\\S) | (?!\\S)" : " (?= {0,80}\\r?\\n)";
  const parts = text.split(new RegExp(`(${INVISIBLE.source}|\\t|${spaces})`, "u"));
  return (
    <>
      {parts.map((part, index) =>
        index % 2 === 0 ? (
          part
        ) : (
          <>
            <span class="invisible">{SYMBOLS[part] ?? escaped(part)}</span>
            {part === "\n" && part}
          </>
        ),
      )}
    </>
  );
}
