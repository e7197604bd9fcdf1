// The code editor: CodeMirror, in the page's own colours.
import { defaultKeymap, history, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

// The line at which the last run failed stays marked until the next edit or run.
const blame = StateEffect.define();
const blamed = StateField.define({
  create: () => Decoration.none,
  update: (marks, change) =>
    change.effects.find((effect) => effect.is(blame))?.value ?? (change.docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  constructor(parent, { label, onEdit, onRun }) {
    // Tab indents only once the reader is at work here. One who is tabbing by passes through.
    let atWork = false;
    this.extensions = [
      lineNumbers(), history(), bracketMatching(), indentOnInput(), indentUnit.of("    "), blamed,
      pythonLanguage, syntaxHighlighting(classHighlighter), EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit()),
      keymap.of([
        ...["Ctrl-Enter", "Meta-Enter"].map((key) => ({ key, run: () => (onRun(), true) })),
        { key: "Tab", run: (view) => atWork && indentMore(view), shift: (view) => atWork && indentLess(view) },
        ...defaultKeymap,
        ...historyKeymap,
      ]),
    ];
    this.view = new EditorView({ parent });
    parent.addEventListener("pointerdown", () => (atWork = true));
    parent.addEventListener("focusout", () => (atWork = false));
    parent.addEventListener("keydown", (event) => {
      if (!["Tab", "Shift"].includes(event.key)) atWork = event.key !== "Escape";
      event.stopPropagation(); // the site's own shortcuts, such as / for search, are not for code
    });
  }

  get code() {
    return this.view.state.doc.toString();
  }

  // Show other code, which is no edit. Undo does not reach back into what was there before.
  set code(doc) {
    this.view.setState(EditorState.create({ doc, extensions: this.extensions }));
  }

  // Mark a line, counting from 1, and bring it into view. Given none, mark nothing.
  blame(number) {
    const { state, scrollDOM } = this.view, line = number <= state.doc.lines && number > 0 && state.doc.line(number);
    const marks = line ? [Decoration.line({ class: "hfrl-blamed" }).range(line.from)] : [];
    this.view.dispatch({ effects: blame.of(Decoration.set(marks)) });
    if (line) scrollDOM.scrollTop = this.view.lineBlockAt(line.from).top - scrollDOM.clientHeight / 2;
  }
}
