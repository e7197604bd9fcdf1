// The playground's controls. book/_ext/playground.py writes the markup.
// Whatever comes from a link or from the worker is only ever put into the page as text.
(() => {
  const workerAddress = new URL("playground-worker.js", document.currentScript.src);
  const root = document.querySelector(".hfrl-playground");
  const find = (selector) => root.querySelector(selector);
  const [box, status, output, figure, progress, link] = [
    "textarea", "[role=status]", ".hfrl-output", "figure", ".hfrl-progress", ".hfrl-link",
  ].map(find);
  const { run, stop, share, reset } = Object.fromEntries(
    [...root.querySelectorAll("button")].map((button) => [button.name, button]),
  );
  const starters = [...root.querySelectorAll("[data-starter]")];
  const usable = !root.dataset.missing && location.protocol !== "file:";
  const say = (text) => usable && (status.textContent = text);

  // Each starter, and each shared link, keeps its own edits, under its part of the address.
  let opened, original;
  const key = (name) => `hfrl ${location.pathname} ${name}`;
  const recall = (name) => {
    try {
      return localStorage.getItem(key(name));
    } catch {
      return null;
    }
  };
  const remember = (name, value) => {
    try {
      value === null ? localStorage.removeItem(key(name)) : localStorage.setItem(key(name), value);
    } catch {
      say("This browser will not store your edits. Press Share for a link that keeps them.");
    }
  };

  // The code is quoted as JSON, so that a link that was cut short is noticed.
  const SHARED = "#code-";
  const encode = (code) => {
    const bytes = new TextEncoder().encode(JSON.stringify(code));
    const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  };
  const decode = (text) => {
    const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
    return String(JSON.parse(new TextDecoder().decode(bytes)));
  };

  function contentAt(hash) {
    const starter = starters.find((each) => each.hash === hash);
    if (starter) return JSON.parse(starter.dataset.starter);
    if (!hash?.startsWith(SHARED)) return null;
    try {
      const code = decode(hash.slice(SHARED.length));
      return { code, about: "This code came from a link. Read it before you press Run." };
    } catch {
      return { code: "", about: "This link is damaged, or was cut short. Ask for it again." };
    }
  }

  function open() {
    const hash = [location.hash, opened, recall("last"), starters[0].hash].find(contentAt);
    if (hash === opened) return;
    const content = contentAt(hash);
    if (!stop.disabled) finish("", true);
    clear();
    say("Ready.");
    [opened, original] = [hash, content.code];
    box.value = recall(hash) ?? original;
    find(".hfrl-about").textContent = content.about;
    link.hidden = true;
    starters.forEach((each) => each.setAttribute("aria-current", each.hash === hash));
    if (!hash.startsWith(SHARED)) remember("last", hash);
  }

  function edited() {
    remember(opened, box.value === original ? null : box.value);
    link.hidden = true;
  }

  let worker, curves, began, unshown = "";
  function clear() {
    [output.textContent, output.hidden, unshown, curves] = ["", true, "", []];
    drawRegretCurves(figure, curves);
  }

  function show() {
    if (!unshown) return;
    output.append(unshown);
    [output.hidden, unshown] = [false, ""];
    output.scrollTop = output.scrollHeight;
  }

  function finish(text, endWorker) {
    if (endWorker) {
      worker.onmessage = worker.onerror = null;
      worker.terminate();
      worker = null;
    }
    show();
    const focused = document.activeElement === stop;
    [run.disabled, stop.disabled, progress.hidden] = [false, true, true];
    if (focused) run.focus();
    say(text);
  }

  const handlers = {
    started: () => say("Running…"),
    text({ text }) {
      if (!unshown) setTimeout(show, 50); // many small pieces are laid out together
      unshown += text;
    },
    progress({ label, done, total }) {
      Object.assign(progress.firstElementChild, { max: total, value: done });
      progress.lastElementChild.textContent = `${label}: episode ${done} of ${total}`;
      progress.hidden = false;
    },
    curve: (curve) => drawRegretCurves(figure, (curves = [...curves, curve])),
    end({ error }) {
      unshown += error;
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      finish(error ? "Ended with an error." : `Finished in ${seconds} s.`, false);
    },
    broken: ({ error }) => finish(`Python failed (${error}). Press Run to start it afresh.`, true),
  };

  run.onclick = () => {
    clear();
    [run.disabled, stop.disabled, began] = [true, false, performance.now()];
    say(worker ? "Running…" : "Loading Python…");
    worker ??= new Worker(workerAddress, { type: "module" });
    worker.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      handlers[message.kind](message);
    };
    worker.onerror = (event) => handlers.broken({ error: event.message ?? "it could not be loaded" });
    worker.postMessage(box.value);
  };
  stop.onclick = () => finish("Stopped.", true);
  share.onclick = () => {
    const field = link.querySelector("input");
    field.value = new URL(SHARED + encode(box.value), location.href);
    link.hidden = false;
    field.focus();
    field.select();
  };
  reset.onclick = () => {
    if (box.value === original || !confirm("Discard your edits to this code?")) return;
    box.value = original;
    edited();
  };
  box.oninput = edited;
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return run.click();
    const line = box.value.slice(0, box.selectionStart).split("\n").at(-1);
    const indent = line.match(/^ */)[0] + (line.endsWith(":") ? "    " : "");
    document.execCommand("insertText", false, `\n${indent}`); // unlike setRangeText, it can be undone
  };
  addEventListener("hashchange", open);
  addEventListener("resize", () => drawRegretCurves(figure, curves));

  if (!usable && !root.dataset.missing) {
    status.textContent =
      "A browser will not run code for a page opened as a file. In the site's folder, run " +
      "python -m http.server, and open the address that it prints.";
  }
  run.disabled = !usable;
  open();
})();
