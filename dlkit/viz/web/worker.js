// The web worker that runs a live figure's function in Pyodide. See python.js and streaming.py.

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
const report = (text, share) => postMessage({ progress: { text, share } });

// Pyodide fetches its own files and reports nothing, so count the bytes as they pass.
function countDownloads(sizes) {
  const total = Object.values(sizes).reduce((a, b) => a + b);
  const plainFetch = self.fetch;
  let loaded = 0;
  self.fetch = async (url) => {
    const name = String(url).split("/").at(-1);
    const response = await plainFetch(url).catch(() => null);
    if (!response?.ok) {
      postMessage({ failed: t`${name} did not arrive` });
      return new Promise(() => {}); // Pyodide would only log an error; the page ends this worker
    }
    if (!(name in sizes)) return response;
    const counter = new TransformStream({
      transform(chunk, next) {
        loaded += chunk.length;
        if (loaded < total) report(t`Loading Python: ${megabytes(loaded)} of ${megabytes(total)} MB`, loaded / total);
        else report(t`Starting Python`);
        next.enqueue(chunk);
      },
    });
    const type = name.endsWith(".wasm") ? "application/wasm" : "application/octet-stream";
    return new Response(response.body.pipeThrough(counter), { headers: { "Content-Type": type } });
  };
}

// Python is waiting inside open(), so this request has to block.
function fetchData(pyodide, path, { url, bytes }) {
  report(t`Fetching ${path.split("/").at(-1)} (${megabytes(bytes)} MB)`);
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    return false;
  }
  if (request.status !== 200) return false;
  pyodide.FS.writeFile(path, new Uint8Array(request.response));
  postMessage({ computing: true });
  return true;
}

async function start() {
  const { sizes, data, language } = await (await fetch("files.json", { cache: "no-cache" })).json();
  const archive = fetch("dlkit.zip", { cache: "no-cache" }).then((response) => response.arrayBuffer());
  delete sizes["dlkit.zip"];
  countDownloads(sizes);
  const { loadPyodide } = await import("./pyodide.mjs");
  const pyodide = await loadPyodide({ packages: ["numpy"], stderr: console.warn });
  await import("./bytecode.mjs").then(({ keepBytecode }) => keepBytecode(pyodide)).catch(console.warn);
  await import("./products.mjs").then(({ quickenProducts }) => quickenProducts(pyodide)).catch(console.warn);
  const home = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(await archive, "zip", { extractDir: home });
  pyodide.pyimport("dlkit.languages").choose(language);
  const streaming = pyodide.pyimport("dlkit.viz.streaming");
  const paths = Object.keys(data).map((name) => `${home}/${name}`);
  streaming.fetch_when_opened(paths, (path) => fetchData(pyodide, path, data[path.slice(home.length + 1)]));
  return streaming;
}

const started = start();
const streams = {};
onmessage = async ({ data: { name, request } }) => {
  try {
    const streaming = await started;
    postMessage({ computing: true });
    streams[name] ??= streaming.Stream.named(name);
    postMessage({ reply: JSON.parse(streams[name].answer(JSON.stringify(request))) });
  } catch (error) {
    postMessage({ failed: error.message.trim().split("\n").at(-1) });
  }
};
