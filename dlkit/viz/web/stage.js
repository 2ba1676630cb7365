// The stage lays out one frame's panels, and plays a run of frames. Every driver calls `show`.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function takeKeys(canvas, ariaLabel) {
  Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel, ariaHidden: null });
}

// Undo packing.py. Returns one function for each run, which gives that run's frames.
function unpack(text) {
  const { pool, runs } = JSON.parse(text);
  const opened = [];
  function open(value) {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(open);
    if ("$" in value) return (opened[value.$] ??= open(pool[value.$]));
    if ("steps" in value) return openPicture(value);
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, open(part)]));
  }
  return runs.map((run) => () => open(run));
}

function openPicture({ shape, low, high, steps }) {
  const width = shape.at(-1);
  const levels = Float32Array.from(steps);
  for (let i = 0; i < levels.length; i++) if (i % width) levels[i] += levels[i - 1];
  for (let i = width; i < levels.length; i++) levels[i] += levels[i - width];
  return { shape, low, high, values: levels.map((level) => low + (level * (high - low)) / 255) };
}

function tableOf({ columns, rows, highlight }) {
  const row = (tag, texts, className = "") =>
    element("tr", { className }, ...[...texts].map((text) => element(tag, {}, text)));
  const body = rows.map((texts, i) => row("td", texts, highlight.includes(i) ? "live-marked" : ""));
  return element("table", {}, element("thead", {}, row("th", columns)), element("tbody", {}, ...body));
}

function legendEntry({ text, colour, mark }) {
  const key = element("i", { ariaHidden: "true" }, mark);
  key.style.color = colour === "ink" ? "" : COLOURS[colour];
  return element("span", {}, key, text);
}

const MOST_FRAMES = 600;
const GRACE = 300; // milliseconds for which a result stays on show after its settings have changed

class Stage {
  // `play` labels the step-and-play control; a figure without one has a single frame.
  constructor(parent, play) {
    this.card = parent;
    this.frames = [];
    this.index = 0;
    this.panels = element("div", { className: "live-panels" });
    this.status = element("div", { className: "live-status", role: "status" });
    this.player = play ? new Player(this, play) : null;
    parent.append(...(play ? [this.player.node] : []), this.panels, this.status);

    this.panels.onpointermove = this.panels.onpointerdown = (event) => this.point(event);
    this.panels.onpointerleave = (event) => event.pointerType === "mouse" && this.point(event);
    this.panels.onkeydown = (event) => this.pointByKey(event);
    this.panels.addEventListener("focusout", ({ target }) => target.units && this.pointAt(undefined));

    // A canvas keeps its size and its colours, so draw again when the page's change. In live.css a new
    // colour starts a transition, except in a cell that Jupyter has skipped because it is out of view.
    // JupyterLab also hides the page while it changes theme, so being shown again starts an animation.
    let width = 0;
    const resized = new ResizeObserver(() => {
      if (width !== (width = this.panels.clientWidth)) requestAnimationFrame(() => this.draw());
    });
    const seen = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.draw());
    resized.observe(this.panels);
    seen.observe(this.panels);
    this.panels.ontransitionend = ({ propertyName }) => propertyName === "color" && this.draw();
    this.panels.onanimationend = () => this.draw();
    document.fonts.ready.then(() => this.draw());
    this.close = () => {
      resized.disconnect();
      seen.disconnect();
      this.player?.pause();
    };
  }

  // Hold the space that the first run will need, with a frame like its first.
  reserve(outline) {
    this.outline = outline;
    this.draw();
  }

  // The settings have changed. Unless their result comes promptly, the old one is taken away.
  expect() {
    this.card.ariaBusy = "true";
    this.overdue ??= setTimeout(() => {
      Object.assign(this, { stale: true, problem: null });
      this.draw();
    }, GRACE);
  }

  // The wait is over. The frames are `stale` if they still belong to earlier settings.
  settle(stale) {
    this.card.ariaBusy = "false";
    this.overdue = clearTimeout(this.overdue);
    this.stale = stale;
  }

  // Begin a run. If it is `unfinished`, its other frames are on their way to `extend`.
  // An `endless` run, {more, restart}, sends a frame only when asked, so pausing it costs nothing.
  show(frames, { endless, unfinished, toEnd } = {}) {
    const before = this.frames;
    this.settle(false);
    Object.assign(this, { frames, endless, unfinished: Boolean(unfinished || endless), problem: null });
    if (!this.player || !before.length) this.go(0);
    else this.player.carryOver(before, toEnd);
  }

  extend(frames, done) {
    this.frames.push(...frames);
    if (done) this.unfinished = false;
    if (this.endless && this.frames.length > MOST_FRAMES) {
      const thinned = MOST_FRAMES / 4; // every other one of the older half goes
      this.frames = this.frames.filter((_, i) => i % 2 === 0 || i >= 2 * thinned);
      this.wanted -= Math.min(thinned, Math.floor(this.wanted / 2));
    }
    this.go(this.wanted);
  }

  finish() {
    this.endless = this.unfinished = false;
    this.go(this.index);
  }

  complain(problem) {
    this.settle(this.stale || this.card.ariaBusy === "true");
    this.problem = problem;
    this.player?.pause();
    this.finish();
  }

  // Whether the reader is watching the newest frames of a run that is under way.
  get steerable() {
    return this.endless && this.index > 0 && this.index >= this.frames.length - 3;
  }

  // A paused run takes a step, to show that it heard.
  steered() {
    this.settle(false);
    this.go(this.player.timer ? this.wanted : this.frames.length - 1);
  }

  go(wanted) {
    const last = this.frames.length - 1;
    this.wanted = this.endless ? Math.min(wanted, last + 1) : wanted; // it may not have come yet
    this.index = clamp(wanted, 0, last);
    this.player?.refresh();
    this.draw();
    if (this.endless && this.wanted >= last + !this.player.timer) this.endless.more();
  }

  // Pointing at a unit that has a picture shows that picture on the plane.
  point({ target, offsetX, offsetY }) {
    const near = ({ place: [x, y], radius }) => Math.max(Math.abs(x - offsetX), Math.abs(y - offsetY)) <= radius;
    this.pointAt(target.units?.find(near)?.key);
  }

  // The arrow keys go round the units, and through none of them, which shows the whole network.
  pointByKey(event) {
    if (!event.target.units || !(event.key in ARROWS)) return;
    event.preventDefault();
    event.stopPropagation(); // the theme turns the page on an arrow key
    const keys = [...event.target.units.map(({ key }) => key), undefined];
    const [across, down] = ARROWS[event.key];
    this.pointAt(keys.at((keys.indexOf(this.pointedAt) + across + down) % keys.length));
  }

  pointAt(key) {
    if (key === this.pointedAt) return;
    this.pointedAt = key;
    this.draw();
  }

  draw() {
    const frame = this.frames[this.index] ?? this.outline;
    if (!frame) return;
    const result = frame.filter((panel) => panel.kind === "Status").map((panel) => panel.text).join(" ");
    const said = this.problem ?? (this.stale ? t`Waiting for the result…` : result);
    if (this.status.textContent !== said) this.status.textContent = said;
    this.status.classList.toggle("live-problem", Boolean(this.problem));
    this.panels.classList.toggle("live-stale", Boolean(this.stale));

    const panels = frame.filter((panel) => panel.kind !== "Status");
    const layout = panels.map((panel) => panel.kind).join(" ");
    if (this.panels.dataset.layout !== layout) {
      Object.assign(this.panels.dataset, { layout, count: panels.length });
      this.panels.replaceChildren(...panels.map(({ kind }) =>
        element("div", { className: "live-panel" },
          element("div", { className: "live-title" }),
          element(kind === "Table" ? "div" : "canvas", { className: "live-view", ariaHidden: kind !== "Table" }),
          element("div", { className: "live-legend" }))));
    }
    const plane = panels.find(({ kind }) => kind === "Plane");
    const unit = panels.flatMap(({ units }) => units ?? []).find(([key]) => key === this.pointedAt)?.[1];
    panels.forEach((panel, i) => {
      const editor = panel === plane && this.editor;
      if (panel === plane && unit?.field) panel = { ...panel, field: unit.field, title: panel.title && t`This unit` };
      this.drawPanel(editor ? editor.overlay(panel) : panel, this.panels.children[i], panels.length, editor);
    });
  }

  drawPanel(panel, cell, count, editor) {
    const [title, surface, legend] = cell.children;
    const [view, width] = [VIEWS[panel.kind], cell.clientWidth];
    title.textContent = panel.title;
    if (panel.kind === "Table") return surface.replaceChildren(tableOf(panel));
    if (!width) return;
    const wide = count > 1 && width > 0.9 * this.panels.clientWidth; // it has a row to itself
    const pen = new Pen(surface, width, Math.round(view.height(panel, width, wide)));
    const layout = view.draw(pen, panel);
    surface.units = layout?.units;
    if (surface.units) this.offerUnits(pen, surface);
    cell.classList.toggle("live-edited", Boolean(editor));
    if (editor) editor.drawn(pen, { ...layout, canvas: surface, plane: panel });
    legend.replaceChildren(...(view.legend?.(panel) ?? []).map(legendEntry));
  }

  offerUnits(pen, canvas) {
    const index = canvas.units.findIndex(({ key }) => key === this.pointedAt);
    const which = index < 0 ? "" : t` Showing unit ${index + 1} of ${canvas.units.length}.`;
    takeKeys(canvas, t`The network. The arrow keys choose a unit to show on the plane.${which}`);
    if (index < 0) return;
    const { place: [x, y], radius } = canvas.units[index];
    pen.paint((c) => c.rect(x - radius - 2, y - radius - 2, 2 * radius + 4, 2 * radius + 4), { stroke: "ink", width: 2.5 });
  }
}
