// All that knows of CodeMirror, which is loaded only when a build is edited.

import { wast } from "@codemirror/lang-wast";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, RangeSet, Transaction } from "@codemirror/state";
import { Decoration, EditorView, gutter, GutterMarker, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { minimalSetup } from "codemirror";
import type { Status } from "../viewer/findings.ts";

export interface MarkedLine {
  line: number;
  classes: string;
  value: string | undefined;
  statuses: Status[];
}

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], class: "token-keyword" },
  { tag: [tags.number, tags.string], class: "token-string" },
  { tag: tags.comment, class: "token-comment" },
  { tag: tags.paren, class: "token-sign" },
]);

class VerdictMarker extends GutterMarker {
  constructor(readonly status: Status) {
    super();
  }

  override toDOM() {
    const disc = Object.assign(document.createElement("span"), {
      className: "disc",
      title: this.status,
    });
    disc.dataset.status = this.status;
    return disc;
  }
}

export class Editor {
  #view: EditorView;
  #marks = new Compartment();
  #verdicts = RangeSet.of<GutterMarker>([]);

  constructor(parent: HTMLElement, label: string, doc: string, onEdit: (text: string) => void) {
    const extensions = [
      minimalSetup,
      gutter({ class: "verdicts", markers: () => this.#verdicts }),
      lineNumbers(),
      wast(),
      syntaxHighlighting(colours),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of(({ docChanged, state, transactions }) => {
        const isTyped = !transactions.some((it) => it.annotation(Transaction.remote));
        if (docChanged && isTyped) onEdit(state.doc.toString());
      }),
      this.#marks.of([]),
    ];
    this.#view = new EditorView({ parent, doc, extensions });
  }

  /** Replaces the text, unless the editor has it already. That is not reported as an edit. */
  setText(insert: string) {
    const { doc } = this.#view.state;
    if (doc.toString() === insert) return;
    const changes = { from: 0, to: doc.length, insert };
    this.#view.dispatch({ changes, annotations: Transaction.remote.of(true) });
  }

  /** Scrolls the editor and not the page, unless the user is typing in it. */
  scrollTo(line: number) {
    const { state, scrollDOM, hasFocus } = this.#view;
    if (hasFocus || line > state.doc.lines) return;
    this.#view.requestMeasure({
      read: (view) => view.lineBlockAt(state.doc.line(line).from),
      write({ top, bottom }) {
        const { scrollTop, clientHeight } = scrollDOM;
        if (top >= scrollTop && bottom <= scrollTop + clientHeight) return;
        scrollDOM.scrollTop = (top + bottom - clientHeight) / 2;
      },
    });
  }

  mark(lines: MarkedLine[]) {
    const { doc } = this.#view.state;
    const present = lines
      .filter(({ line }) => line <= doc.lines)
      .map((it) => ({ ...it, from: doc.line(it.line).from }));
    const decorations = present.map(({ from, classes, value }) =>
      Decoration.line({
        class: classes,
        attributes: value === undefined ? {} : { "data-value": value },
      }).range(from),
    );
    this.#verdicts = RangeSet.of(
      present.flatMap(({ from, statuses }) =>
        statuses.map((status) => new VerdictMarker(status).range(from)),
      ),
    );
    this.#view.dispatch({
      effects: this.#marks.reconfigure(EditorView.decorations.of(Decoration.set(decorations))),
    });
  }

  destroy() {
    this.#view.destroy();
  }
}
