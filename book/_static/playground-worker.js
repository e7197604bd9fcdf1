// Python runs here, off the page's thread. The page stops it by ending this worker.
const tell = (message) => postMessage(JSON.stringify(message));

async function start() {
  const download = async (name) => {
    const response = await fetch(`runtime/${name}`, { cache: "no-cache" });
    if (!response.ok) throw new Error(`${name}: ${response.status}`);
    return response.arrayBuffer();
  };
  // Pyodide logs a failure to fetch its own WebAssembly and then waits for ever, so ask first.
  const [{ loadPyodide }, , ...archives] = await Promise.all([
    import("./runtime/pyodide.mjs"),
    ...["pyodide.asm.wasm", "numpy.zip", "library.zip"].map(download),
  ]);
  const python = await loadPyodide();
  python.setStdin({ error: true });
  for (const archive of archives) python.unpackArchive(archive, "zip", { extractDir: "/packages" });
  python.runPython("import sys; sys.path.insert(0, '/packages'); sys.dont_write_bytecode = False");
  return python.pyimport("in_browser");
}

let runner;
onmessage = async ({ data: code }) => {
  try {
    runner ??= await start();
    tell({ kind: "started" });
    runner.execute(code, (message) => postMessage(message));
  } catch (error) {
    tell({ kind: "broken", error: String(error.message ?? error) });
  }
};
