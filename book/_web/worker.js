// Python runs here, off the page's thread. The page stops it by ending this worker.
const tell = (message) => postMessage(JSON.stringify(message));

// A runtime file's name changes whenever its content does, so one download serves every page and
// later editions. The browser's own cache will not do: in a private window it drops large files.
async function keepDownloads(wanted) {
  const download = fetch, cache = await self.caches?.open(`hfrl ${new URL(".", location)}`).catch(() => null);
  for (const { url } of (await cache?.keys()) ?? []) {
    if (!wanted.some((address) => url.startsWith(address))) cache.delete(url);
  }
  self.fetch = async (address) => {
    const kept = await cache?.match(address);
    if (kept) return kept;
    const response = await download(address, { cache: "force-cache" });
    if (!response.ok) throw new Error(`${address}: ${response.status}`);
    await cache?.put(address, response.clone()).catch(() => null); // a full disk costs only time
    return response;
  };
}

async function start({ pyodide, numpy, library }) {
  await keepDownloads([pyodide, numpy, library]);
  // Pyodide logs a failure to fetch its own WebAssembly and then waits for ever, so ask first.
  const [{ loadPyodide }, , ...archives] = await Promise.all([
    import(`${pyodide}pyodide.mjs`),
    ...[`${pyodide}pyodide.asm.wasm`, numpy, library].map(async (file) => (await fetch(file)).arrayBuffer()),
  ]);
  const python = await loadPyodide({ indexURL: pyodide });
  python.setStdin({ error: true });
  for (const archive of archives) python.unpackArchive(archive, "zip", { extractDir: "/packages" });
  python.runPython("import sys; sys.path.insert(0, '/packages'); sys.dont_write_bytecode = False");
  return python.pyimport("in_browser");
}

let runner;
onmessage = async ({ data: { job, runtime } }) => {
  try {
    runner ??= await start(runtime);
    tell({ kind: "started" });
    runner.execute(job, (message) => postMessage(message));
  } catch (error) {
    tell({ kind: "broken", error: String(error.message ?? error) });
  }
};
