// Stands in for the diff where the builds are text that can be edited.

import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Side } from "wasm-ripple";
import type { SourceProps } from "../viewer/DiffView.tsx";
import { lineClasses, marksOf, NO_MARKS } from "../viewer/marks.ts";
import { SIDES } from "../viewer/sources.ts";
import { shortValue } from "../viewer/words.ts";
import type { Editor, MarkedLine } from "./editor.ts";
import type { Inputs } from "./inputs.ts";
import { LoadFailure } from "./Status.tsx";
import { useLoaded } from "./useLoaded.ts";

interface Editing {
  inputs: Inputs;
  /** Why they could not be checked. */
  error: string | undefined;
  edit: (side: Side, text: string) => void;
}

export const Editing = createContext<Editing | undefined>(undefined);

export function Editors(props: SourceProps) {
  const editing = useContext(Editing);
  const { loaded, error } = useLoaded(() => import("./editor.ts"));
  if (error !== undefined) return <LoadFailure what="The editor's script" cause={error} />;
  if (!loaded || !editing) return null;
  return (
    <div class="editors">
      {SIDES.map((side) => (
        <OneEditor {...props} {...editing} side={side} Editor={loaded.Editor} />
      ))}
    </div>
  );
}

function OneEditor(props: SourceProps & Editing & { side: Side; Editor: typeof Editor }) {
  const { side, inputs, error, sources, findings, playing, focus } = props;
  const { name, bytes } = inputs[side];
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();

  useLayoutEffect(() => {
    if (!parent.current) return;
    const onEdit = (text: string) => props.edit(side, text);
    const created = new props.Editor(parent.current, `The ${side} build`, String(bytes), onEdit);
    setEditor(created);
    return () => created.destroy();
  }, []);
  useLayoutEffect(() => editor?.setText(String(bytes)), [editor, bytes]);

  const [pair] = sources.pairs;
  useEffect(() => {
    if (error !== undefined || !pair) return editor?.mark(errorLines(name, error ?? ""));
    const marks = marksOf(pair, findings, playing);
    const lines = pair.rows.flatMap((row): MarkedLine[] => {
      const [line, marked = NO_MARKS] = [row[side], marks.get(row)];
      if (line === undefined) return [];
      const value = marked.state && shortValue(marked.state[side]);
      const own = marked.findings.filter((it) => it.kind === "change" || side === "new");
      const statuses = [...new Set(own.map((it) => it.status))];
      return [{ line, classes: lineClasses(row, marked), value, statuses }];
    });
    editor?.mark(lines);
  }, [editor, error, pair, findings, playing?.story, playing?.position]);

  const line = focus && pair?.rowAt(focus)?.[side];
  useEffect(() => void (line && editor?.scrollTo(line)), [editor, line, playing?.position]);

  return (
    <div class={side}>
      <p>
        <b>{side}</b> {name}
      </p>
      <div ref={parent} />
    </div>
  );
}

/** The line of a module that an error is about, if it names one. */
function errorLines(module: string, error: string): MarkedLine[] {
  const [, line, message] =
    /^[^\n]*?line (\d+): (.*)/s.exec(error.split(`${module}: `)[1] ?? "") ?? [];
  return line ? [{ line: Number(line), classes: "mistake", value: message, statuses: [] }] : [];
}
