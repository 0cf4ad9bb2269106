// The viewer on live inputs: any test can be followed, and the suite and the builds can be edited.

import { useMemo, useState } from "preact/hooks";
import type { Side } from "wasm-ripple";
import { useSelection } from "../viewer/selection.ts";
import { go, useStored } from "../viewer/state.ts";
import { Viewer } from "../viewer/Viewer.tsx";
import { Charts } from "./Charts.tsx";
import { Editing, Editors } from "./Editors.tsx";
import type { Example } from "./examples.ts";
import * as edited from "./inputs.ts";
import { NO_RESULTS, pageOf } from "./saved.ts";
import { Failure, Status } from "./Status.tsx";
import { TryInput, useTyped } from "./TryInput.tsx";
import { useJob } from "./useJob.ts";

interface Props {
  tab: string;
  project: edited.Project;
  example?: Example;
}

export function useEdits(tab: string) {
  return useStored(`${tab} edits`, edited.NO_EDITS);
}

export function Workbench({ tab, project, example }: Props) {
  const [edits, edit] = useEdits(tab);
  const [mutates, setMutates] = useStored(`${tab} mutates`, example?.hasMutants ?? false);
  const unmutated = useEditedInputs(project.inputs, edits);
  const mutating = mutates ? project.sources : undefined;
  const inputs = useMemo(() => ({ ...unmutated, mutating }), [unmutated, mutating]);
  const checking = useJob("check", inputs);

  // All that is shown is about these, the last inputs whose check came to an end.
  const { given: checked, answer: check = NO_RESULTS } = checking.last ?? {};
  const [ignoresTimes, ignoreTimes] = useState(false);
  const verifying = useJob(
    "sources",
    useMemo(
      () => checked && { inputs: checked, sources: project.sources, ignoresTimes },
      [checked?.old, checked?.new, project.sources, ignoresTimes],
    ),
  );
  const verified = verifying.last?.answer;
  const page = useMemo(() => pageOf(check, verified?.sources), [check, verified]);

  const isStale = checking.error !== undefined;
  const typed = useTyped(tab, inputs.tests);
  const selection = useSelection(check, isStale ? undefined : typed.test?.name);
  const { test: name, finding } = selection;
  const mutant = finding?.kind === "mutant" ? finding.id : undefined;
  const tried = name === typed.test?.name && !isStale ? typed.suite : undefined;
  const following = useJob(
    "ripple",
    useMemo(
      () =>
        checked && name !== undefined
          ? { ...checked, name, mutant, tests: tried ?? checked.tests }
          : undefined,
      [checked, name, mutant, tried],
    ),
  );
  // The last ripple stays for a moment, so that typing an input does not make the picture flicker.
  const before = following.last?.given;
  const isAlike =
    before?.old === checked?.old && before?.new === checked?.new && before?.mutant === mutant;
  const isKept = following.isRunning && isAlike && (tried || before?.name === name);
  const ripple = following.answer ?? (isKept ? following.last?.answer : undefined);

  const changeInputs = (change: (edits: edited.Edits) => edited.Edits) => {
    edit(change);
    go({ change: undefined, mutant: undefined, test: undefined }, { replace: true });
  };
  const editText = (side: Side, text: string) =>
    changeInputs((it) => ({ ...it, texts: { ...it.texts, [side]: text } }));
  const isEdited = unmutated !== project.inputs;
  const isEditable = example?.isEditable ?? false;
  const canEditSuite = edited.isSuite(inputs.tests);

  return (
    <Editing.Provider value={{ inputs, error: checking.error, edit: editText }}>
      <div class="toasts">
        {checking.isRunning && <Status job={checking} doing="Checking" />}
        {following.isRunning && <Status job={following} doing="Following the test" />}
      </div>
      {isStale && !isEditable && <Status job={checking} doing="Checking" />}
      {verified?.problems.map((message) => (
        <Failure
          message={message}
          {...(verified.restsOnTimes && { action: "Show anyway", onAct: () => ignoreTimes(true) })}
        />
      ))}
      {(verified || (isEditable && isStale)) && (
        <Viewer
          page={page}
          selection={selection}
          ripple={ripple ?? following.error ?? ""}
          stale={
            isStale
              ? checked
                ? "These results are out of date"
                : "There are no results"
              : undefined
          }
          Source={isEditable ? Editors : undefined}
          onRemoveTest={
            canEditSuite ? (name) => changeInputs((it) => edited.withoutTest(it, name)) : undefined
          }
          below={(sources) => (
            <div class="below">
              {isStale && isEditable && <Status job={checking} doing="Checking" />}
              {canEditSuite && (
                <TryInput
                  inputs={isStale ? undefined : checked}
                  check={check}
                  findings={selection.findings}
                  sources={sources}
                  typed={typed}
                  following={tried && following}
                  onAdd={(tests) => changeInputs((it) => edited.withTests(it, tests))}
                />
              )}
            </div>
          )}
        >
          {checked && (
            <Charts inputs={checked} pool={example?.pool} isEager={!!example && !isEdited} />
          )}
        </Viewer>
      )}
      <p class="options">
        <label>
          <input type="checkbox" checked={mutates} onChange={() => setMutates((it) => !it)} /> Try
          mutants of the changed lines
        </label>
        {isEdited && (
          <button onClick={() => changeInputs(() => edited.NO_EDITS)}>Undo all my edits</button>
        )}
      </p>
    </Editing.Provider>
  );
}

/** With no edits, it gives the very object that it was given. */
function useEditedInputs(original: edited.Inputs, { texts, added, removed }: edited.Edits) {
  const useBuild = (side: Side) => {
    const [build, text] = [original[side], texts[side]];
    const isSame = text === undefined || text === build.bytes;
    return useMemo(() => (isSame ? build : edited.build(build.name, text)), [build, text]);
  };
  const [old, fresh] = [useBuild("old"), useBuild("new")];
  const tests = useMemo(
    () =>
      edited.isSuite(original.tests)
        ? edited.editedSuite(original.tests, added, removed)
        : original.tests,
    [original.tests, added, removed],
  );
  return useMemo(() => {
    const isSame = old === original.old && fresh === original.new && tests === original.tests;
    return isSame ? original : { ...original, old, new: fresh, tests };
  }, [original, old, fresh, tests]);
}
