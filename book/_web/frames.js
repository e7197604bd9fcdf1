// Show the frame that a slider points to. hfrl_lib.widgets writes the markup.
import { all, named } from "./elements.js";

for (const slider of all(".hfrl-slider")) {
  const range = slider.querySelector("input"), { back, forward } = named(slider);
  range.oninput = () => {
    for (const part of all("[data-frames]", slider)) {
      part.hidden = !part.dataset.frames.split(" ").includes(range.value);
    }
    const caption = JSON.parse(range.dataset.captions)[range.value];
    slider.querySelector("output").textContent = caption;
    range.setAttribute("aria-valuetext", caption);
  };
  if (back) {
    back.onclick = () => (range.stepDown(), range.oninput());
    forward.onclick = () => (range.stepUp(), range.oninput());
  }
}
