// The browser shell: an example or the user's own files, on the package that users get.

import { render } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import type { Page } from "wasm-ripple";
import { Masthead } from "../viewer/Masthead.tsx";
import { SavedReport } from "../viewer/SavedReport.tsx";
import { EXAMPLES, type Example } from "./examples.ts";
import type { Inputs } from "./inputs.ts";
import { OpenFiles } from "./OpenFiles.tsx";
import "./shell.css";
import { Workbench } from "./Workbench.tsx";

function Shell() {
  const [example, setExample] = useState<Example | undefined>(EXAMPLES[0]);
  return (
    <>
      <Masthead>
        <nav aria-label="Examples">
          {EXAMPLES.map((it) => (
            <button aria-pressed={it === example} onClick={() => setExample(it)}>
              {it.name} <small>{it.language}</small>
            </button>
          ))}
          <button aria-pressed={!example} onClick={() => setExample(undefined)}>
            Your files
          </button>
        </nav>
      </Masthead>
      <Tab key={example?.name} example={example} />
    </>
  );
}

function Tab({ example }: { example: Example | undefined }) {
  const [{ opened, key }, setOpened] = useState<{ opened?: Inputs | Page; key: number }>({
    key: 0,
  });
  const open = (opened: Inputs | Page) => setOpened(({ key }) => ({ opened, key: key + 1 }));
  useEffect(() => void example?.load().then(open), []);
  return (
    <main>
      <p class="introduction">
        {example?.introduction ?? "Drop in two builds and their tests. Nothing leaves this page."}
      </p>
      {!example && <OpenFiles onOpen={open} />}
      {opened && <Opened key={key} opened={opened} isEditable={example?.isEditable ?? false} />}
    </main>
  );
}

function Opened({ opened, isEditable }: { opened: Inputs | Page; isEditable: boolean }) {
  const [error] = useErrorBoundary();
  if (error)
    return (
      <p class="warning" role="alert">
        This cannot be shown, and may be damaged: {String(error)}
      </p>
    );
  return "check" in opened ? (
    <SavedReport page={opened} />
  ) : (
    <Workbench opened={opened} isEditable={isEditable} />
  );
}

render(<Shell />, document.body.appendChild(document.createElement("div")));
