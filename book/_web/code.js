// What a page with code boxes loads besides. Python itself waits until a box is run.
import { CodeBox } from "./box.js";
import { makePlayground } from "./playground.js";

for (const root of document.querySelectorAll(".hfrl-box")) {
  const box = new CodeBox(root);
  if (root.dataset.work) {
    box.open(JSON.parse(root.dataset.work));
    root.previousElementSibling.classList.add("hfrl-replaced"); // the same code, as a listing
  } else {
    makePlayground(box, root.closest(".hfrl-playground"));
  }
}
