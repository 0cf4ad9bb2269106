// The script of an HTML report. `host` embeds its build, and writes the data into the same file.

import { useMemo } from "preact/hooks";
import type { Page } from "wasm-ripple";
import { Masthead } from "./Masthead.tsx";
import { SavedReport } from "./SavedReport.tsx";
import { Guard, start } from "./start.tsx";
import styles from "./styles/index.css?inline";

function Report() {
  const page = useMemo(
    () => JSON.parse(document.getElementById("page")?.textContent ?? "") as Page,
    [],
  );
  return <SavedReport page={page} />;
}

void start(
  <>
    <style>{styles}</style>
    <Masthead />
    <main>
      <Guard>
        <Report />
      </Guard>
    </main>
  </>,
);
