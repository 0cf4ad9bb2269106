// The script of an HTML report. `host` embeds its build, and writes the data into the same file.

import { render } from "preact";
import type { Page } from "wasm-ripple";
import { Masthead } from "./Masthead.tsx";
import { SavedReport } from "./SavedReport.tsx";
import styles from "./styles/index.css?inline";

const page = JSON.parse(document.getElementById("page")?.textContent ?? "") as Page;

render(
  <>
    <style>{styles}</style>
    <Masthead>
      <p class="builds">
        <bdi>{page.builds.old}</bdi> → <bdi>{page.builds.new}</bdi>
      </p>
    </Masthead>
    <main>
      <SavedReport page={page} />
    </main>
  </>,
  document.body.appendChild(document.createElement("div")),
);
