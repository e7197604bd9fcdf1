// Paper is white, so the page takes its light colours while it is printed.
const { dataset } = document.documentElement;
let onScreen;

function printing(now) {
  if (now) [onScreen, dataset.theme] = [onScreen ?? dataset.theme, "light"];
  else [dataset.theme, onScreen] = [onScreen ?? dataset.theme, undefined];
}

addEventListener("beforeprint", () => printing(true));
addEventListener("afterprint", () => printing(false));
matchMedia("print").addEventListener("change", ({ matches }) => printing(matches));
