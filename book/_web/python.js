// The page's one Python. It starts on the first job, and does one job at a time.
import { inSite } from "./elements.js";

let worker, listener;

// `hear` gets each message of book/_ext/in_browser.py, and last an "end", "broken" or "stopped".
export function start(job, runtime, hear) {
  stop();
  listener = hear;
  hear({ kind: worker ? "started" : "loading" });
  worker ??= new Worker(inSite(runtime.worker), { type: "module" });
  worker.onmessage = ({ data }) => tell(JSON.parse(data));
  worker.onerror = (event) => tell({ kind: "broken", error: event.message ?? "it could not be loaded" });
  const addresses = Object.entries(runtime).map(([part, path]) => [part, inSite(path).href]);
  worker.postMessage({ job: JSON.stringify(job), runtime: Object.fromEntries(addresses) });
}

export function stop() {
  if (listener) tell({ kind: "stopped" });
}

function tell(message) {
  const hear = listener;
  if (["broken", "stopped"].includes(message.kind)) {
    worker.onmessage = worker.onerror = null;
    worker.terminate(); // nothing else can interrupt a loop
    worker = null;
  }
  if (message.kind === "end" || !worker) listener = null;
  hear?.(message);
}
