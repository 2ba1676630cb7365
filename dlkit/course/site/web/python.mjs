// Stands in for pyodide.mjs in the kernel's worker, to load Python with the course's additions.

export async function loadPyodide(options) {
  // When a download fails, Pyodide waits for ever, or starts without the package. Fail instead.
  const plainFetch = fetch;
  const failure = new Promise((_, reject) => {
    self.fetch = (...request) => {
      const response = plainFetch(...request);
      response.then((r) => (r.ok ? r.clone().arrayBuffer() : reject(new Error(`${r.url}: ${r.status}`)))).catch(reject);
      return response;
    };
  });
  const indexURL = new URL(".", options.lockFileURL).href;
  const { loadPyodide } = await import(`${indexURL}pyodide.mjs`);
  const python = await Promise.race([failure, loadPyodide({ ...options, indexURL })]);
  self.fetch = plainFetch;
  await import(`${indexURL}bytecode.mjs`).then(({ keepBytecode }) => keepBytecode(python)).catch(console.warn);
  await import(`${indexURL}products.mjs`).then(({ quickenProducts }) => quickenProducts(python)).catch(console.warn);
  python.runPython("import dlkit.course.kernel; dlkit.course.kernel.prepare()");
  return python;
}
