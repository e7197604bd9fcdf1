// Whatever is wider than the page says so, and can be scrolled by keyboard. A formula that is cut
// at a plus sign would otherwise read as complete.
import { all, make } from "./elements.js";

const MAY_SCROLL = "div.math, mjx-container[display], p:has(span.math), .pst-scrollable-table-container, .cell_output .text_html, pre";
const signs = new Map();

function mark(element, wide) {
  if (wide === signs.has(element)) return;
  element.classList.toggle("hfrl-wide", wide);
  if (wide) {
    signs.set(element, make("div", { className: "hfrl-wide-sign" }, "scroll sideways for the rest →"));
    element.after(signs.get(element));
    element.tabIndex = 0;
    element.onscroll = () => {
      const atEnd = element.scrollLeft + element.clientWidth > element.scrollWidth - 2;
      element.classList.toggle("hfrl-at-end", atEnd);
    };
  } else {
    signs.get(element).remove();
    signs.delete(element);
  }
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  // All are measured before any is changed, so that the page is laid out once.
  const observer = new ResizeObserver((entries) => {
    const widths = entries.map(({ target }) => [target, target.scrollWidth > target.clientWidth + 2]);
    requestAnimationFrame(() => widths.forEach((each) => mark(...each)));
  });
  for (const article of all("article")) all(MAY_SCROLL, article).forEach((each) => observer.observe(each));
});
