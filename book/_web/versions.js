// Keeps one editor and its stored record in step, and loses no version of the reader's code.
import { named } from "./elements.js";
import { read, watch, write } from "./store.js";

export class Versions {
  constructor(editor, bar) {
    Object.assign(this, { editor, bar });
    const { other, discard } = named(bar);
    other.onclick = () => this.show(this.others()[0]);
    discard.onclick = () => {
      if (!confirm("Discard the other version of this code, for good?")) return;
      this.store(this.others().slice(1));
    };
    watch(() => this.refresh());
  }

  // Open the record `name`. With `asSent`, show `original` even if the reader has edited it before.
  open(name, original, asSent) {
    Object.assign(this, { name, original, asSent });
    this.editor.code = this.seen = original;
    this.refresh();
  }

  // The stored versions that are not on show. Another tab's is one, if we did not hear of it in time.
  others() {
    const { code, others = [] } = read(this.name);
    const versions = new Set(code === this.seen ? others : [code, ...others]);
    return [...versions].filter((each) => ![undefined, this.original, this.editor.code].includes(each));
  }

  store(others = this.others()) {
    const { passed } = read(this.name);
    this.seen = this.editor.code;
    write(this.name, { code: this.seen === this.original ? undefined : this.seen, others, passed });
  }

  // Put `code` in the editor, and keep what was there as another version.
  show(code) {
    const others = [...this.others(), this.editor.code];
    this.editor.code = code;
    this.store(others.filter((each) => each !== code && each !== this.original));
  }

  refresh() {
    if (!this.name) return;
    const { code = this.original } = read(this.name);
    if (!this.asSent && code !== this.seen) this.editor.code = this.seen = code; // from another tab
    const count = this.others().length;
    this.bar.hidden = !count;
    this.bar.firstElementChild.textContent =
      count > 1 ? `${count} other versions of your code are kept.` : "Another version of your code is kept.";
  }
}
