// Stands in for the source view where the builds are text that can be edited.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Side } from "wasm-ripple";
import { SIDES } from "../viewer/sources.ts";
import { lineClasses, SideNames, type SourceProps } from "../viewer/SourceView.tsx";
import type { Editor, MarkedLine } from "./editor.ts";
import type { Inputs } from "./inputs.ts";

export const Editing = createContext<
  { inputs: Inputs; edit: (side: Side, text: string) => void } | undefined
>(undefined);

export function Editors(props: SourceProps) {
  const inputs = useContext(Editing)?.inputs;
  return (
    <>
      <SideNames paths={{ old: inputs?.old.name, new: inputs?.new.name }} />
      <div class="editors">
        {SIDES.map((side) => (
          <OneEditor {...props} side={side} />
        ))}
      </div>
    </>
  );
}

function OneEditor({ side, pair, marks }: SourceProps & { side: Side }) {
  const editing = useContext(Editing);
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();

  useEffect(() => {
    const created = import("./editor.ts").then(({ Editor }) => {
      if (!parent.current || !editing) return undefined;
      return new Editor(
        parent.current,
        `The ${side} build`,
        String(editing.inputs[side].bytes),
        (text) => editing.edit(side, text),
      );
    });
    void created.then(setEditor);
    return () => void created.then((it) => it?.destroy());
  }, []);

  useEffect(() => {
    const lines = pair?.rows.flatMap((row): MarkedLine[] => {
      const [line, marked = {}] = [row[side], marks.get(row)];
      if (line === undefined) return [];
      const value = marked.state && (marked.state[side] ?? "not run");
      return [{ line, classes: lineClasses(row, marked), value, verdict: marked.change?.verdict }];
    });
    editor?.mark(lines ?? []);
  }, [editor, marks]);

  return <div class={side} ref={parent} />;
}
