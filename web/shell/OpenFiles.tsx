import { useState } from "preact/hooks";
import type { Page } from "wasm-ripple";
import { count } from "../viewer/words.ts";
import { isModule, readBuild, readReport, readSuite, type Inputs } from "./inputs.ts";

type Chosen = Record<"old" | "new" | "tests", File[]>;

/** Checks as soon as it has two modules and a suite, and again whenever a file is added. */
export function OpenFiles({ onOpen }: { onOpen: (opened: Inputs | Page) => void }) {
  const [chosen, setChosen] = useState<Chosen>({ old: [], new: [], tests: [] });
  const [error, setError] = useState<string>();

  const open = (reading: Promise<Inputs | Page | undefined>) => {
    setError(undefined);
    reading.then(
      (opened) => opened && onOpen(opened),
      (error: Error) => setError(error.message),
    );
  };
  const choose = (role: keyof Chosen, files: File[]) => {
    // Sources add to a module that is there. A module or a suite starts afresh.
    const isAdded = role !== "tests" && !(files.some(isModule) && chosen[role].some(isModule));
    const next = { ...chosen, [role]: isAdded ? [...chosen[role], ...files] : files };
    setChosen(next);
    open(read(next));
  };

  return (
    <section class="zones" aria-label="Your files">
      <Zone
        title="Old build"
        hint="A .wasm or .wat file, with any sources and source map"
        files={chosen.old}
        onFiles={(it) => choose("old", it)}
      />
      <Zone
        title="New build"
        hint="A .wasm or .wat file, with any sources and source map"
        files={chosen.new}
        onFiles={(it) => choose("new", it)}
      />
      <Zone
        title="Tests"
        hint="A .jsonl suite, or one input file for each test"
        files={chosen.tests}
        onFiles={(it) => choose("tests", it)}
      />
      <Zone
        title="Or a saved report"
        hint="From check --html or check --json"
        files={[]}
        onFiles={([file]) => file && open(readReport(file))}
      />
      {error !== undefined && (
        <p class="warning" role="alert">
          {error}
        </p>
      )}
    </section>
  );
}

async function read(chosen: Chosen): Promise<Inputs | undefined> {
  const [old, fresh] = [chosen.old.find(isModule), chosen.new.find(isModule)];
  if (!old || !fresh || chosen.tests.length === 0) return undefined;
  const sources = (files: File[]) => files.filter((file) => !isModule(file));
  return {
    old: await readBuild(old, sources(chosen.old)),
    new: await readBuild(fresh, sources(chosen.new)),
    tests: await readSuite(chosen.tests),
  };
}

interface ZoneProps {
  title: string;
  hint: string;
  files: File[];
  onFiles: (files: File[]) => void;
}

function Zone({ title, hint, files, onFiles }: ZoneProps) {
  const first = files.find(isModule) ?? files[0];
  return (
    <label
      class={`zone ${first ? "filled" : ""}`}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => {
        event.preventDefault();
        onFiles([...(event.dataTransfer?.files ?? [])]);
      }}
    >
      <b>{title}</b>
      <small>
        {first ? `✓ ${first.name}` : hint}
        {files.length > 1 && ` and ${count(files.length - 1, "other file")}`}
      </small>
      <input
        type="file"
        multiple
        onChange={({ currentTarget: input }) => {
          if (input.files?.length) onFiles([...input.files]);
          input.value = "";
        }}
      />
    </label>
  );
}
