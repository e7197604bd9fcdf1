// The playground: one code box, with starters to choose from and links to share.
// book/_ext/playground.py writes the markup.
import { all, named } from "./elements.js";
import { read, write } from "./store.js";

// The code is quoted as JSON, so that a link that was cut short is noticed.
const SHARED = "#code-", LAST = "playground";
const encode = (code) => {
  const bytes = new TextEncoder().encode(JSON.stringify(code));
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
};
const decode = (text) => {
  const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  return String(JSON.parse(new TextDecoder().decode(bytes)));
};

export function makePlayground(box, root) {
  const starters = all("[data-starter]", root), { share, copy, link } = named(root);
  const sharing = root.querySelector(".hfrl-link");
  let opened;

  function contentAt(hash) {
    const starter = starters.find((each) => each.hash === hash);
    if (starter) return JSON.parse(starter.dataset.starter);
    if (!hash?.startsWith(SHARED)) return null;
    try {
      const code = decode(hash.slice(SHARED.length));
      return { code, about: "This link holds someone's code, and opens it as it was sent. Read it before you press Run." };
    } catch {
      return { code: "", about: "This link is damaged, or was cut short. Ask for it again." };
    }
  }

  function open() {
    const hash = [location.hash, opened, read(LAST).code, starters[0].hash].find(contentAt);
    if (hash === opened) return;
    const { code, about } = contentAt((opened = hash)), isShared = hash.startsWith(SHARED);
    box.open({ name: `playground/${hash.slice(1)}`, code }, isShared);
    root.querySelector(".hfrl-about").textContent = about;
    sharing.hidden = true;
    starters.forEach((each) => each.setAttribute("aria-current", each.hash === hash));
    if (!isShared) write(LAST, { code: hash });
  }

  box.onChange = () => (sharing.hidden = true);
  share.onclick = () => {
    link.value = new URL(SHARED + encode(box.editor.code), location.href);
    [sharing.hidden, copy.textContent] = [false, "Copy"];
    copy.focus();
  };
  copy.onclick = () => {
    link.select();
    // Unlike navigator.clipboard, this also works on a site that is served without https.
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  addEventListener("hashchange", open);
  open();
}
