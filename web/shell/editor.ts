// All that knows of CodeMirror, which is loaded only when a build is edited.

import { wast } from "@codemirror/lang-wast";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Compartment, RangeSet } from "@codemirror/state";
import { Decoration, EditorView, gutter, GutterMarker, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { minimalSetup } from "codemirror";
import type { Verdict } from "wasm-ripple";

export interface MarkedLine {
  line: number;
  classes: string;
  value: string | undefined;
  verdict: Verdict | undefined;
}

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], class: "token-keyword" },
  { tag: [tags.number, tags.string], class: "token-string" },
  { tag: tags.comment, class: "token-comment" },
  { tag: tags.paren, class: "token-sign" },
]);

class VerdictMarker extends GutterMarker {
  constructor(readonly verdict: Verdict) {
    super();
  }

  override toDOM() {
    const disc = Object.assign(document.createElement("span"), {
      className: "disc",
      title: this.verdict,
    });
    disc.dataset.verdict = this.verdict;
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
      EditorView.updateListener.of(
        (update) => update.docChanged && onEdit(update.state.doc.toString()),
      ),
      this.#marks.of([]),
    ];
    this.#view = new EditorView({ parent, doc, extensions });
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
      present.flatMap(({ from, verdict }) =>
        verdict ? [new VerdictMarker(verdict).range(from)] : [],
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
