// The browser shell: an example or the user's own files, on the package that users get.

import { Masthead } from "../viewer/Masthead.tsx";
import { Guard, start } from "../viewer/start.tsx";
import { go, useAddress, useStorageFailure, type Address } from "../viewer/state.ts";
import { EXAMPLES, type Example } from "./examples.ts";
import "./shell.css";
import { Failure, LoadFailure } from "./Status.tsx";
import { useLoaded } from "./useLoaded.ts";
import { Workbench } from "./Workbench.tsx";
import { YOUR_FILES, YourFiles } from "./YourFiles.tsx";

/** Where the user was in each tab that has been left. */
const visited = new Map<string, Address>();

function Shell() {
  const address = useAddress();
  const storageFailure = useStorageFailure();
  const example =
    address.tab === YOUR_FILES
      ? undefined
      : (EXAMPLES.find((it) => it.id === address.tab) ?? EXAMPLES[0]);
  const current = example?.id ?? YOUR_FILES;
  const open = (tab: string) => {
    visited.set(current, address);
    const blank = Object.fromEntries(Object.keys(address).map((field) => [field, undefined]));
    go({ ...blank, ...visited.get(tab), tab });
  };
  return (
    <>
      <Masthead>
        <nav aria-label="Examples">
          {EXAMPLES.map((it) => (
            <button aria-pressed={it === example} onClick={() => open(it.id)}>
              {it.name} <small>{it.language}</small>
            </button>
          ))}
          <button aria-pressed={!example} onClick={() => open(YOUR_FILES)}>
            Your files
          </button>
        </nav>
      </Masthead>
      <main>
        {storageFailure !== undefined && (
          <Failure message={`A reload will lose your files and edits: ${storageFailure}`} />
        )}
        <Guard key={current}>{example ? <ExampleTab example={example} /> : <YourFiles />}</Guard>
      </main>
    </>
  );
}

function ExampleTab({ example }: { example: Example }) {
  const { loaded: project, error } = useLoaded(example.load);
  return (
    <>
      <p class="introduction">{example.introduction}</p>
      {error !== undefined && <LoadFailure what={`The ${example.name} example`} cause={error} />}
      {project && <Workbench tab={example.id} project={project} example={example} />}
    </>
  );
}

void start(<Shell />);
