import { parse, type ParsedLine, type ParseOptions } from "sugar-high/core";
import * as c from "sugar-high/lang/c";
import * as rust from "sugar-high/lang/rust";
import { printable } from "./words.ts";

const COLOURED = new Set(["keyword", "class", "string", "comment", "sign"]);

const wat: ParseOptions = {
  keywords: new Set(
    "module func param result local global export import if then else loop block memory data table".split(
      " ",
    ),
  ),
  onCommentStart: (current, next) => current + next === ";;",
  onCommentEnd: (_, current) => current === "\n",
};

/** Other languages are close enough to C in their comments, strings and numbers. */
export function highlight(path: string, lines: string[]): readonly ParsedLine[] {
  const language = path.endsWith(".rs") ? rust : path.endsWith(".wat") ? wat : c;
  return parse(lines.join("\n"), language).lines;
}

export function Tokens({ text, parsed }: { text: string; parsed: ParsedLine | undefined }) {
  // Colour is never worth showing other text than the source has.
  if (parsed?.tokens.map((token) => token.value).join("") !== text) return <>{printable(text)}</>;
  return (
    <>
      {parsed.tokens.map(({ type, value }) =>
        COLOURED.has(type) ? (
          <span class={`token-${type}`}>{printable(value)}</span>
        ) : (
          printable(value)
        ),
      )}
    </>
  );
}
