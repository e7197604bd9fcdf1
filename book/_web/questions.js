// Let the reader answer a sitting's question. book/_ext/interactive.py puts a form in each, and the
// reasons come from the folded answer that follows it.
import { all, make } from "./elements.js";
import { read, watch, write } from "./store.js";

const ROUGHLY = 0.2; // the error allowed where the question asks for a rough figure

// The number that a person means by `typed`, or NaN.
function number(typed) {
  const text = typed.normalize("NFKC").trim().replaceAll("−", "-").replace(/\.$/, "");
  const [, base, operator, other] = text.match(/^(.+?)\s*(\/|\^|\*\*)\s*(.+)$/) ?? [];
  if (operator) return operator === "/" ? number(base) / number(other) : number(base) ** number(other);
  if (/^-?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$/.test(text)) return Number(text.replace(/[, ]/g, ""));
  return /^[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
}

for (const form of all("form.hfrl-question")) {
  const quote = form.closest("blockquote"), answer = quote.nextElementSibling, name = form.dataset.name;
  const key = answer.querySelector("strong").textContent.replace(/\.$/, "");
  const options = all("li", quote), verdict = form.querySelector("[role=status]");
  const inPercent = /what percentage/.test(quote.textContent);
  const allowed = /\b(roughly|about (what|how))\b/i.test(quote.textContent) ? ROUGHLY : 1e-9;
  const value = (given) => (given.endsWith("%") ? number(given.slice(0, -1)) / (inPercent ? 1 : 100) : number(given));
  const isRight = (given) =>
    options.length ? given === key : Math.abs(value(given) - number(key)) <= allowed * number(key);

  if (options.length) {
    const choices = options.map((option) => {
      const button = make("input", { type: "radio", name: "answer", value: option.textContent.slice(0, 3) });
      return make("label", {}, button, make("span", {}, ...option.firstElementChild.childNodes));
    });
    options[0].parentElement.remove();
    form.prepend(make("div", { role: "radiogroup", ariaLabel: "Your answer" }, ...choices));
  } else {
    form.prepend(make("label", {}, "Your answer", make("input", { name: "answer", autocomplete: "off" })));
  }
  form.hidden = false;

  function explain(given) {
    const right = isRight(given), own = all("li", answer).find((item) => item.textContent.startsWith(given));
    const reason = (options.length && !right ? own : answer).querySelector("p");
    verdict.className = right ? "hfrl-right" : "hfrl-wrong";
    verdict.replaceChildren(make("strong", {}, right ? "Right. " : "Not so. "), ...reason.cloneNode(true).childNodes);
  }

  let shown;
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = form.elements.answer.value.trim();
    shown = undefined;
    if (options.length ? given : Number.isFinite(value(given))) return write(name, { answer: given, right: isRight(given) });
    verdict.className = "";
    verdict.textContent = options.length ? "Choose an answer first." : "Type a number, such as 0.25, 1/4 or 2,000.";
    shown = read(name).answer;
  };
  watch(() => {
    const given = read(name).answer;
    if (given === undefined || given === shown) return;
    if (options.length && !all("input", form).some((button) => button.value === given)) return;
    form.elements.answer.value = shown = given;
    explain(given);
  });
}
