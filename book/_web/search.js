// Sphinx cuts a result's excerpt from the page's raw text. Cut it from the prose instead, with each
// formula whole and typeset.
import { all, make } from "./elements.js";

const WORDS_BEFORE = 15, WORDS = 45;

function excerpt(html, keywords, anchor) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const part = (anchor && page.getElementById(anchor.slice(1))) || page.querySelector("article");
  all(".headerlink, script, style, .cell, .hfrl-box, form", part).forEach((each) => each.remove());
  all("div.math", part).forEach((display) => display.replaceWith(" … "));
  const words = part.textContent.match(/(?:\\\([^]*?\\\)|\S)+/g) ?? [];
  const isKeyword = (word) => [...keywords].some((keyword) => word.toLowerCase().includes(keyword));
  const first = anchor ? 0 : Math.max(words.findIndex(isKeyword) - WORDS_BEFORE, 0), last = first + WORDS;
  const text = [...(first ? ["…"] : []), ...words.slice(first, last), ...(last < words.length ? ["…"] : [])];
  // The odd pieces are formulas. They are filled in later, out of reach of Sphinx's highlighting.
  const pieces = text.join(" ").split(/\\\(([^]*?)\\\)/).map((piece, i) => (i % 2 ? formula(piece) : piece));
  return make("p", { className: "context mathjax_ignore" }, ...pieces);
}

function formula(tex) {
  const place = make("span");
  MathJax.startup.promise = MathJax.startup.promise.then(async () => {
    place.append(await MathJax.tex2chtmlPromise(tex, { display: false }));
    MathJax.startup.document.reset().updateDocument(); // this adds the styles of its characters
  });
  return place;
}

if (typeof Search !== "undefined" && document.getElementById("search-results")) Search.makeSearchSummary = excerpt;
