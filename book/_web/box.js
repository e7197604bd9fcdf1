// A code box: an editor, its buttons and its output. book/_ext/code_box.py writes the markup.
// Whatever comes from a link, a file or the worker is only ever put into the page as text.
import { drawRegretCurves } from "./chart.js";
import { Editor } from "./editor.js";
import { named } from "./elements.js";
import * as python from "./python.js";
import { read, watch, write } from "./store.js";
import { Versions } from "./versions.js";

const AS_A_FILE =
  "A browser will not run code for a page opened as a file. In the site's folder, run " +
  "python -m http.server, and open the address that it prints.";

export class CodeBox {
  curves = [];
  unshown = "";

  constructor(root) {
    const find = (selector) => root.querySelector(selector);
    root.hidden = false;
    this.root = root;
    this.buttons = named(find(".hfrl-controls"));
    [this.status, this.progress, this.output, this.figure] =
      ["[role=status]", ".hfrl-progress", ".hfrl-output", "figure"].map(find);
    const { run, check, stop, reset } = this.buttons;
    this.editor = new Editor(find(".hfrl-editor"), {
      label: root.dataset.label,
      onEdit: () => (this.versions.store(), this.onChange?.()),
      onRun: () => (check ?? run).click(),
    });
    this.versions = new Versions(this.editor, find(".hfrl-versions"));
    run.onclick = () => this.run(false);
    stop.onclick = python.stop;
    reset.onclick = () => (this.versions.show(this.work.code), this.onChange?.());
    if (check) check.onclick = () => this.run(true);
    this.showPassed = () => (find(".hfrl-passed").hidden = !(this.work && read(this.work.name).passed));
    watch(this.showPassed);
    addEventListener("resize", () => drawRegretCurves(this.figure, this.curves));
  }

  // `work` is a Work of book/_ext/lessons.py.
  open(work, asSent = false) {
    if (this.running) python.stop();
    this.work = work;
    this.versions.open(work.name, work.code, asSent);
    this.showPassed();
    this.clear();
    this.finish("Ready.");
  }

  run(checking) {
    const { name, given, checker, check } = this.work, code = this.editor.code, began = performance.now();
    const handlers = {
      loading: () => this.say("Loading Python…"),
      started: () => this.say(checking ? "Checking…" : "Running…"),
      text: ({ text }) => this.print(text),
      progress: ({ label, done, total }) => {
        Object.assign(this.progress.firstElementChild, { max: total, value: done });
        this.progress.lastElementChild.textContent = `${label}: episode ${done} of ${total}`;
        this.progress.hidden = false;
      },
      curve: (curve) => drawRegretCurves(this.figure, (this.curves = [...this.curves, curve])),
      end: ({ error, line, verdict, passed }) => {
        this.unshown += error;
        if (code === this.editor.code) this.editor.blame(line);
        if (passed) write(name, { ...read(name), passed });
        const seconds = ((performance.now() - began) / 1000).toFixed(1);
        const failed = `Ended with an error${line ? `, at line ${line}` : ""}.`;
        this.finish(verdict || (error ? failed : `Finished in ${seconds} s.`), passed ? "hfrl-right" : (verdict || error) && "hfrl-wrong");
        if (this.root.contains(document.activeElement)) this.reveal();
      },
      broken: ({ error }) => this.finish(`Python failed (${error}). Press Run to start it afresh.`, "hfrl-wrong"),
      stopped: () => this.finish("Stopped."),
    };
    python.stop();
    this.clear();
    this.setRunning(true);
    const job = { code, given, checker, check: checking ? check : null };
    python.start(job, JSON.parse(this.root.dataset.runtime), (message) => handlers[message.kind](message));
    this.reveal();
  }

  // Bring the results into view, but never so far that the status leaves it.
  reveal() {
    const shown = [this.figure, this.output, this.status].filter((part) => !part.hidden);
    for (const part of shown) part.scrollIntoView({ block: "nearest", behavior: "instant" });
  }

  // The focus passes to Stop and back, since a button that is off would drop it.
  setRunning(running) {
    const { run, check, stop } = this.buttons, asFile = location.protocol === "file:";
    const pressed = [run, check].includes(document.activeElement) && document.activeElement;
    const stopping = document.activeElement === stop;
    this.running = running;
    for (const button of [run, check]) if (button) button.disabled = running || asFile;
    stop.disabled = !running;
    if (running && pressed) (this.pressed = pressed), stop.focus({ preventScroll: true });
    if (!running && stopping) (this.pressed ?? run).focus({ preventScroll: true });
  }

  say(text, className = "") {
    Object.assign(this.status, { textContent: location.protocol === "file:" ? AS_A_FILE : text, className });
  }

  print(text) {
    if (!this.unshown) setTimeout(() => this.flush(), 50); // many small pieces are laid out together
    this.unshown += text;
  }

  flush() {
    if (!this.unshown) return;
    this.output.append(this.unshown);
    [this.output.hidden, this.unshown] = [false, ""];
    this.output.scrollTop = this.output.scrollHeight;
  }

  clear() {
    [this.output.textContent, this.output.hidden, this.unshown, this.curves] = ["", true, "", []];
    drawRegretCurves(this.figure, this.curves);
    this.editor.blame();
  }

  finish(text, className) {
    this.flush();
    this.progress.hidden = true;
    this.setRunning(false);
    this.say(text, className);
  }
}
