// The site's driver: frames come from the book's build (precompute.py), or from python.js.

const chunks = new Map();

// A chunk is a script, not a fetch, so that a page opened from disk works too.
function loadChunk(url) {
  const request = () => new Promise((resolve, reject) => {
    const script = element("script", { src: url, onload: () => resolve(script.packed), onerror: reject });
    document.head.append(script);
  });
  const inflate = async (base64) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return unpack(await new Response(stream).text());
  };
  if (!chunks.has(url)) {
    chunks.set(url, request().then(inflate));
    chunks.get(url).catch(() => chunks.delete(url)); // so that the next move tries again
  }
  return chunks.get(url);
}

// The frames that the book recorded for these settings, or null if they are not among its own.
function recorded({ controls, starts, urls }, settings) {
  let number = 0;
  for (const { name, texts, start, precomputed } of controls) {
    const { index } = settings[name];
    if (index === undefined || (!precomputed && index !== start)) return null;
    if (precomputed) number = number * texts.length + index;
  }
  const chunk = starts.findLastIndex((start) => start <= number);
  return loadChunk(urls[chunk]).then((runs) => runs[number - starts[chunk]]());
}

function whyNotLive({ notInBrowser }) {
  if (notInBrowser) return t`This figure shows recorded runs. It cannot run in a browser, because ${notInBrowser}.`;
  if (location.protocol !== "file:") return null;
  return t`A page opened from disk cannot run Python. For “Run live”, serve the book with: dlkit book --serve`;
}

// The figure takes its full size at once, so nothing below it moves later. Its frames load when it is near.
function wake(figure) {
  const spec = JSON.parse(figure.dataset.live);
  const settings = Object.fromEntries(spec.controls.map(({ name, start }) => [name, { index: start }]));

  const row = element("div", { className: "live-controls" });
  const card = element("div", { className: "live", ariaBusy: "true" }, row);
  figure.append(card);
  figure.classList.add("live-awake");
  const stage = new Stage(card, spec.play);

  let [latest, locked] = [0, true];
  const start = (toEnd) => {
    latest++;
    python.start({ ...settings }, toEnd);
  };
  const unlock = () => {
    if (!locked) return;
    locked = false;
    inputs.forEach((input) => input.unlock?.());
    row.append(...inputs.flatMap(({ node }) => (node && !node.isConnected ? [node] : [])));
  };
  const excuse = spec.python && whyNotLive(spec);
  const python = spec.python && !excuse ? new Python(spec, stage, card, { restart: () => start(), unlock }) : null;
  if (spec.python) card.prepend(python?.node ?? element("div", { className: "live-python" }, excuse));

  const fetchNeighbours = () => spec.controls.forEach(({ name, texts }) => {
    for (const index of [settings[name].index - 1, settings[name].index + 1]) {
      if (index in texts) recorded(spec, { ...settings, [name]: { index } })?.catch(() => {});
    }
  });

  async function showOnArrival(loading) {
    const turn = ++latest;
    const frames = await loading.catch(() => null);
    if (turn !== latest) return;
    frames ? stage.show(frames) : stage.complain(t`This setting did not load. Check the connection and try again.`);
  }

  function update({ name, kind }) {
    stage.expect();
    if (spec.steer.includes(name) && stage.steerable) return python.steer({ ...settings });
    const loading = !python?.worker && recorded(spec, settings);
    loading ? showOnArrival(loading).then(fetchNeighbours) : start(kind === "Points");
  }

  const inputs = spec.controls.map((control) => {
    const choose = (sent) => {
      settings[control.name] = sent;
      spec.controls.forEach(({ name, resetBy }, k) => {
        if (!resetBy?.includes(control.name)) return;
        settings[name] = { index: 0 };
        inputs[k].reset();
      });
      update(control);
    };
    const begin = () => python.worker || start();
    const input = CONTROLS[control.kind](control, choose, { stage, drawable: Boolean(python), begin });
    settings[control.name] = input.first ?? settings[control.name];
    if (input.tools) stage.panels.before(input.tools);
    else if (control.precomputed) row.append(input.node);
    return input;
  });
  stage.reserve(unpack(spec.outline)[0]()[0]);
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    if (!latest) showOnArrival(recorded(spec, settings));
  }, { rootMargin: "1500px" });
  watcher.observe(figure);
  for (const approach of ["pointerenter", "focusin"]) card.addEventListener(approach, fetchNeighbours, { once: true });
}

document.querySelectorAll("[data-live]").forEach(wake);
