// The viewer on live inputs: any test can be followed, and the suite and the builds can be edited.

import { useMemo, useState } from "preact/hooks";
import type { Side, Test } from "wasm-ripple";
import { firstSelection, Viewer, type Selection } from "../viewer/Viewer.tsx";
import { Charts } from "./Charts.tsx";
import { Editing, Editors } from "./Editors.tsx";
import { build, type Inputs } from "./inputs.ts";
import { Status } from "./Status.tsx";
import { TryInput } from "./TryInput.tsx";
import { useJob } from "./useJob.ts";

export function Workbench({ opened, isEditable }: { opened: Inputs; isEditable: boolean }) {
  const [inputs, setInputs] = useState(opened);
  const checking = useJob("check", inputs);
  const { given: checked, answer: page } = checking.last ?? {};

  // A test that is being tried is followed like any other, but it is no part of the suite.
  const [chosen, choose] = useState<Selection & { tried?: Test }>();
  const isGone =
    chosen?.change !== undefined && !page?.check.changes.some((it) => it.id === chosen.change);
  const selection = chosen && !isGone ? chosen : page ? firstSelection(page.check) : {};
  const { test: name } = selection;
  const tried = chosen?.tried;
  const following = useJob(
    "ripple",
    useMemo(() => {
      if (!checked || name === undefined) return undefined;
      return { ...checked, name, ...(tried && { tests: JSON.stringify(tried) }) };
    }, [checked, name, tried]),
  );
  const awaited = following.isRunning && (tried || following.last?.given.name === name);
  const ripple = following.answer ?? (awaited ? following.last?.answer : undefined);

  const edit = (side: Side, text: string) =>
    setInputs((it) => ({ ...it, [side]: build(it[side].name, text) }));
  const add = (tests: Test[]) => {
    const lines = tests.map((test) => JSON.stringify(test));
    setInputs((it) => ({ ...it, tests: [it.tests.trimEnd(), ...lines, ""].join("\n") }));
    choose(undefined);
  };

  return (
    <Editing.Provider value={{ inputs, edit }}>
      <div class="toasts">
        <Status job={checking} doing="Checking" />
        {following.isRunning && <Status job={following} doing="Following the test" />}
      </div>
      {page && checked && (
        <Viewer
          page={page}
          selection={selection}
          onSelect={choose}
          ripple={ripple ?? following.error ?? ""}
          Source={isEditable ? Editors : undefined}
          below={
            <TryInput
              inputs={checked}
              check={page.check}
              following={tried && following}
              onTry={(test) => choose(test && { test: test.name, tried: test })}
              onAdd={add}
            />
          }
        >
          <Charts inputs={checked} />
        </Viewer>
      )}
    </Editing.Provider>
  );
}
