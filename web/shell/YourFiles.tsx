// The tab for the user's own builds, or a saved report.

import { useMemo } from "preact/hooks";
import { SavedReport } from "../viewer/SavedReport.tsx";
import { Guard } from "../viewer/start.tsx";
import { go, useStored } from "../viewer/state.ts";
import * as chosen from "./chosen.ts";
import type { ChosenFile } from "./files.ts";
import { NO_EDITS, type Project } from "./inputs.ts";
import { readReport } from "./saved.ts";
import { Failure } from "./Status.tsx";
import { useEdits, Workbench } from "./Workbench.tsx";
import { Zone } from "./Zone.tsx";

export const YOUR_FILES = "files";

const BUILD_HINT = "A .wasm or .wat file, with its sources and any source map";
const ZONES = {
  old: { title: "Old build", hint: BUILD_HINT },
  new: { title: "New build", hint: BUILD_HINT },
  tests: {
    title: "Tests",
    hint: "A suite with the files that it names, or a file of input for each test. A test binary needs none",
  },
};

export function YourFiles() {
  const [old, fresh, tests] = [useChosen("old"), useChosen("new"), useChosen("tests")];
  const [report, setReport] = useStored<ChosenFile | undefined>("files report", undefined);
  const [, edit] = useEdits(YOUR_FILES);
  const project = useProject(old.files, fresh.files, tests.files);
  const page = useMemo(() => report && readReport(report), [report]);
  const isTwice = useMemo(
    () => old.files.main && fresh.files.main && chosen.areSame(old.files.main, fresh.files.main),
    [old.files.main, fresh.files.main],
  );

  const showAnew = (opened?: ChosenFile) => {
    setReport(() => opened);
    go(
      { show: undefined, change: undefined, mutant: undefined, test: undefined },
      { replace: true },
    );
  };
  return (
    <>
      <p class="introduction">Drop in two builds and their tests. Nothing leaves this browser.</p>
      <section class="zones" aria-label="Your files">
        {[old, fresh, tests].map(({ role, files: { main, others }, update }) => {
          const change = (changed: (files: chosen.Chosen) => chosen.Chosen) => {
            update(changed);
            if (role === "tests") edit(() => NO_EDITS);
            showAnew();
          };
          const lacksModule = role !== "tests" && !main && others.length > 0;
          return (
            <Zone
              {...ZONES[role]}
              takesFolders
              files={main ? [main, ...others] : others}
              problem={lacksModule ? noModule(others) : undefined}
              onFiles={(added) => change((it) => chosen.withFiles(role, it, added))}
              onRemove={(file) =>
                change((it) => (file ? chosen.withoutFile(it, file) : chosen.NOTHING))
              }
            />
          );
        })}
        <Zone
          title="Or a saved report"
          hint="From check --html or check --json"
          files={report ? [report] : []}
          onFiles={([file]) => file && readReport(file) && showAnew(file)}
          onRemove={() => showAnew()}
        />
      </section>
      {page ? (
        <Guard key={page}>
          <SavedReport page={page} />
        </Guard>
      ) : isTwice ? (
        <Failure message="The old and the new build are the same module, byte for byte." />
      ) : (
        project && (
          <Guard key={project.inputs}>
            <Workbench tab={YOUR_FILES} project={project} />
          </Guard>
        )
      )}
    </>
  );
}

function useChosen(role: chosen.Role) {
  const [files, update] = useStored(`files ${role}`, chosen.NOTHING);
  return { role, files, update };
}

/** Its inputs stay the same object when only sources change, so that nothing is run again. */
function useProject(old: chosen.Chosen, fresh: chosen.Chosen, tests: chosen.Chosen) {
  const [oldBuild, newBuild] = [useBuild(old), useBuild(fresh)];
  const inputs = useMemo(
    () => oldBuild && newBuild && { old: oldBuild, new: newBuild, tests: chosen.testsIn(tests) },
    [oldBuild, newBuild, tests],
  );
  return useMemo(
    (): Project | undefined =>
      inputs && { inputs, sources: { old: chosen.sourcesOf(old), new: chosen.sourcesOf(fresh) } },
    [inputs, old, fresh],
  );
}

function useBuild(files: chosen.Chosen) {
  const debug = chosen.debugFileOf(files);
  return useMemo(() => files.main && chosen.buildOf(files.main, debug), [files.main, debug]);
}

function noModule([first, ...rest]: ChosenFile[]): string {
  const what = rest.length > 0 ? "none of these files is a" : `${first?.path} is no`;
  return `${what} WebAssembly module. Add a .wasm or .wat file.`;
}
