// The reader's work. Each question and each code box has a record of its own in localStorage, so
// that a tab writes only what was changed in it. A record's name holds no address and no edition.
//   a question: { answer, right }        a code box: { code, others, passed }
// `others` are further versions of the code, which are kept wherever two versions meet.
const PREFIX = "hfrl:", CHANGED = "hfrl-stored";

// Kept on the window, since a page may have two bundles. See book/_ext/interactive.py for `storageRefused`.
const unsaved = (window.hfrlUnsaved ??= new Map());

export function read(name) {
  return JSON.parse(unsaved.get(name) ?? localStorage.getItem(PREFIX + name)) ?? {};
}

export function write(name, record) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(record));
    unsaved.delete(name);
  } catch {
    unsaved.set(name, JSON.stringify(record)); // the storage is full
  }
  dispatchEvent(new Event(CHANGED));
}

export function everything() {
  const stored = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  const names = [...stored.map((key) => key.slice(PREFIX.length)), ...unsaved.keys()];
  return Object.fromEntries(names.map((name) => [name, read(name)]));
}

export const isLasting = () => !window.storageRefused && !unsaved.size;

// Call `listener` now, and whenever this tab or another one may have stored something.
export function watch(listener) {
  for (const event of [CHANGED, "storage", "pageshow"]) addEventListener(event, listener);
  listener();
}

// One record with all that is in either. Where they disagree, `ours` stays in front.
export function merged(ours, theirs) {
  if ("answer" in theirs) return "answer" in ours && (ours.right || !theirs.right) ? ours : theirs;
  const versions = [ours.code, theirs.code, ...(ours.others ?? []), ...(theirs.others ?? [])];
  const [code, ...others] = new Set(versions.filter((version) => version !== undefined));
  return { code, others, passed: Boolean(ours.passed || theirs.passed) };
}

// Release 0.2 kept the playground's edits as plain text, under the page's address.
for (const key of Object.keys(localStorage)) {
  const [, anchor] = key.match(/^hfrl \S+ #(.+)/) ?? [];
  if (!anchor) continue;
  const name = `playground/${anchor}`;
  write(name, merged(read(name), { code: localStorage.getItem(key) }));
  if (!unsaved.has(name)) localStorage.removeItem(key);
}
