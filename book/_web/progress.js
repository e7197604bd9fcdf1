// How far the reader has got, on the front page, and their work as a file.
import { all, inSite, make, named } from "./elements.js";
import { everything, isLasting, merged, read, watch, write } from "./store.js";

const KIND = "horizon-free-rl progress", FORMAT = 1, MAX_BYTES = 5e6;

function save() {
  const file = new Blob([JSON.stringify({ kind: KIND, format: FORMAT, work: everything() }, null, 1)]);
  make("a", { href: URL.createObjectURL(file), download: "horizon-free-rl-progress.json" }).click();
}

const isText = (value) => typeof value === "string";
const isRecord = (record) =>
  record?.constructor === Object &&
  ("answer" in record
    ? isText(record.answer)
    : Array.isArray(record.others ?? []) && [record.code ?? "", ...(record.others ?? [])].every(isText));

// Adds the file's work to this browser's, or changes nothing. Returns what to tell the reader.
async function load(file) {
  if (file.size > MAX_BYTES) return `${file.name} is too large to be saved progress. Nothing was changed.`;
  const saved = await new Response(file).json().catch(() => null);
  if (saved?.kind === KIND && saved.format > FORMAT) return `${file.name} comes from a newer edition of this site. Nothing was changed.`;
  if (saved?.kind !== KIND || !saved.work || !Object.values(saved.work).every(isRecord)) {
    return `${file.name} is not progress saved from this book, or is damaged. Nothing was changed.`;
  }
  for (const [name, record] of Object.entries(saved.work)) write(name, merged(read(name), record));
  return `Loaded ${file.name}, and kept the work that was already here.`;
}

const isDone = ({ name }) => "answer" in read(name) || read(name).passed;
const linkTo = ({ address, label }) => make("a", { href: inSite(address) }, label);

for (const panel of all(".hfrl-journey")) {
  const chapters = JSON.parse(panel.dataset.chapters), steps = chapters.flatMap((chapter) => chapter.steps);
  const [summary, next, message] = all("p", panel), controls = named(panel);
  const tally = (some, kind) => {
    const own = some.filter((step) => step.name.startsWith(kind));
    return `${own.filter(isDone).length} of ${own.length} ${kind}s`;
  };
  watch(() => {
    const done = steps.map(isDone), after = steps[done.lastIndexOf(true) + 1] ?? steps[done.indexOf(false)];
    Object.assign(panel.querySelector("progress"), { max: steps.length, value: done.filter(Boolean).length });
    summary.textContent = `You have answered ${tally(steps, "question")}, and passed ${tally(steps, "exercise")} in code.`;
    if (after) next.replaceChildren(done.some(Boolean) ? "Go on with " : "Begin with ", linkTo(after), ".");
    else next.textContent = "You have finished the main line.";
    const line = ({ title, steps }) =>
      make("li", {}, linkTo({ ...(steps.find((step) => !isDone(step)) ?? steps[0]), label: title }),
        `: ${tally(steps, "question")}, ${tally(steps, "exercise")}`);
    panel.querySelector("ul").replaceChildren(...chapters.map(line));
  });
  controls.save.onclick = save;
  controls.load.onclick = () => controls.file.click();
  controls.file.onchange = async () => {
    message.textContent = await load(controls.file.files[0]);
    controls.file.value = "";
  };
  panel.hidden = false;
}

// Without storage a page still works, but its work ends with it, so it offers the file itself.
if (document.querySelector(".hfrl-journey, .hfrl-question, .hfrl-box")) {
  const notice = make("div", { className: "hfrl-notice", role: "alert" },
    "This browser will not store your work, so it lasts only while this page is open. ",
    make("button", { type: "button", onclick: save }, "Save it to a file"));
  watch(() => (isLasting() ? notice.remove() : notice.isConnected || document.querySelector("article").append(notice)));
}
