// The controls of drawn.py. Neither takes a stroke until the reader asks, so a phone still scrolls.
// Without `drawable` there is no Python to be had. `begin` is called when the reader starts to draw.

// Calls `stroke(x, y, first)`, in CSS pixels, for a pointer pressed or dragged on what `surface` gives.
function followPointer(parent, surface, stroke) {
  const follow = (event, first) => {
    const { left, top, width } = event.target.getBoundingClientRect();
    const scale = width / event.target.offsetWidth; // a slide magnifies its figure
    stroke((event.clientX - left) / scale, (event.clientY - top) / scale, first);
  };
  parent.addEventListener("pointerdown", (event) => {
    if (event.target !== surface() || event.button) return;
    event.target.setPointerCapture(event.pointerId);
    follow(event, true);
  });
  parent.addEventListener("pointermove", (event) => {
    if (event.target === surface() && event.target.hasPointerCapture(event.pointerId)) follow(event, false);
  });
}

function makeDrawable(canvas, ariaLabel) {
  takeKeys(canvas, ariaLabel);
  canvas.classList.add("live-drawable");
}

CONTROLS.Pad = (control, choose, { drawable, begin }) => {
  const SIDE = 28;
  const example = (index) => control.images[index].match(/../g).map((pair) => parseInt(pair, 16));
  const canvas = element("canvas", { width: SIDE, height: SIDE, ariaHidden: "true" });
  const cursor = element("i", { className: "live-cursor" });
  let [pixels, drawing, tip, down] = [example(control.start), false, [14, 6], false];

  function paint() {
    const image = new ImageData(Uint8ClampedArray.from(pixels.flatMap((v) => [v, v, v, 255])), SIDE);
    canvas.getContext("2d").putImageData(image, 0, 0);
    Object.assign(cursor.style, { left: `${(100 * tip[0]) / SIDE}%`, top: `${(100 * tip[1]) / SIDE}%` });
    cursor.classList.toggle("live-down", down);
  }

  // Ink fades with distance from the segment between the tip and `to`, as MNIST's strokes do.
  function inkTo(to) {
    const [dx, dy] = [to[0] - tip[0], to[1] - tip[1]];
    pixels = pixels.map((level, i) => {
      const [x, y] = [(i % SIDE) + 0.5 - tip[0], Math.floor(i / SIDE) + 0.5 - tip[1]];
      const along = clamp((x * dx + y * dy) / (dx * dx + dy * dy || 1), 0, 1);
      return Math.max(level, Math.round(255 * clamp(1.85 - Math.hypot(x - along * dx, y - along * dy), 0, 1)));
    });
    tip = to;
    paint();
    choose({ own: pixels });
  }

  function setDrawing(on) {
    [drawing, down] = [on, false];
    button.textContent = on ? t`Clear` : t`Draw your own`;
    hint.hidden = !on;
    if (on) return makeDrawable(canvas, t`Drawing pad. ${hint.textContent}`);
    for (const name of ["tabindex", "role", "class", "aria-label"]) canvas.removeAttribute(name);
    canvas.ariaHidden = "true";
  }

  const examples = CONTROLS.Choice(control, ({ index }) => {
    pixels = example(index);
    setDrawing(false);
    paint();
    choose({ index, pixels });
  });
  const hint = element("small", { hidden: true }, t`By keyboard: arrows move the pen, and Space lowers or lifts it.`);
  const button = element("button", { type: "button", className: "live-button" }, t`Draw your own`);
  button.onclick = () => {
    pixels = pixels.map(() => 0);
    examples.deselect();
    setDrawing(true);
    paint();
    canvas.focus();
    choose({ own: pixels });
    begin?.();
  };
  followPointer(canvas, () => drawing && canvas, (x, y, first) => {
    const to = [x, y].map((v) => (v * SIDE) / canvas.clientWidth);
    if (first) tip = to;
    inkTo(to);
  });
  canvas.onkeydown = (event) => {
    if (event.key === " " || event.key === "Enter") down = !down;
    else if (!(event.key in ARROWS)) return;
    event.preventDefault();
    event.stopPropagation(); // the theme turns the page on an arrow key
    const to = tip.map((v, axis) => clamp(v + 2 * (ARROWS[event.key]?.[axis] ?? 0), 2, SIDE - 2));
    if (down) return inkTo(to);
    tip = to;
    paint();
  };
  paint();
  const beside = element("div", {}, examples.node, ...(drawable ? [button, hint] : []));
  const node = element("div", { className: "live-pad" }, element("div", {}, canvas, cursor), beside);
  return { node, first: { index: control.start, pixels } };
};

CONTROLS.Points = ({ label, most }, choose, { stage, drawable, begin }) => {
  const [ERASE, REACH] = [2, 15];
  let [own, tool, last, cursor] = [null, null, null, [0.5, 0.5]];
  let surface; // the plane as it was last drawn: {canvas, plane, at, box}
  let aside = null; // the reader's points from before the figure went back to its own

  function setAside() {
    if (own?.length) aside = own;
    back.hidden = !aside;
  }

  function change(points) {
    own = points;
    undo.disabled = !own;
    stage.draw();
    choose(own ? { own } : { index: 0 });
  }

  function use(tool, [x, y]) {
    const { plane, at, box: [left, top, width, height] } = surface;
    const points = own ?? plane.points.map((point, i) => [...point, plane.labels[i]]);
    const shares = [(x - left) / width, 1 - (y - top) / height];
    if (tool === ERASE) {
      const kept = points.filter((point) => Math.hypot(at(point)[0] - x, at(point)[1] - y) > REACH);
      if (kept.length < points.length) change(kept);
    } else if (points.length >= most) {
      hint.textContent = t`The plane holds ${most} points. Erase some to add more.`;
    } else if (shares.every((share) => share >= 0 && share <= 1)) {
      const place = [plane.xlim, plane.ylim].map(([low, high], axis) => low + shares[axis] * (high - low));
      change([...points, [...place, tool]]);
    }
  }

  function hold(next) {
    tool = next;
    buttons.forEach((button, k) => (button.ariaPressed = String(k === tool)));
    hint.textContent = tool === null ? "" : t`Tap or drag on the plane. By keyboard: arrows, then Space.`;
    stage.panels.classList.toggle("live-editing", tool !== null);
    stage.panels.dataset.layout = ""; // new canvases, drawable or not
    stage.draw();
    if (tool !== null) begin?.();
  }

  const atCursor = () => cursor.map((share, axis) => surface.box[axis] + share * surface.box[axis + 2]);
  stage.editor = {
    // The reader's points show at once, whether or not Python has answered.
    overlay(plane) {
      const shown = stage.stale ? { ...plane, field: null, lines: [], paths: [], arrows: [], highlight: [] } : plane;
      if (!own) return shown;
      const fits = own.length === plane.points.length;
      return { ...shown, points: own, labels: own.map((point) => point[2]), highlight: fits ? shown.highlight : [] };
    },
    drawn(pen, next) {
      surface = next;
      if (tool === null) return;
      makeDrawable(next.canvas, t`The plane, with ${next.plane.points.length} points. ${hint.textContent}`);
      if (next.canvas.matches(":focus-visible")) pen.circle(atCursor(), REACH, { stroke: "ink", width: 2, dashed: true });
    },
  };
  followPointer(stage.panels, () => tool !== null && surface.canvas, (x, y, first) => {
    if (first || tool === ERASE || Math.hypot(x - last[0], y - last[1]) > REACH) use(tool, (last = [x, y]));
  });
  for (const type of ["focusin", "focusout"]) stage.panels.addEventListener(type, () => requestAnimationFrame(() => stage.draw()));
  stage.panels.addEventListener("keydown", (event) => {
    if (event.target !== surface.canvas) return;
    if (event.key in ARROWS) cursor = cursor.map((v, axis) => clamp(v + 0.05 * ARROWS[event.key][axis], 0.05, 0.95));
    else if (event.key === " " || event.key === "Enter") use(tool, atCursor());
    else return;
    event.preventDefault();
    event.stopPropagation();
    stage.draw();
  });

  const button = (onclick, ...children) => element("button", { type: "button", className: "live-button", onclick }, ...children);
  const adds = ["■", "●"].map((mark, k) => legendEntry({ mark, colour: CLASSES[k], text: t`Add` }));
  const buttons = [...adds, t`Erase`].map((text, k) => Object.assign(button(() => hold(tool === k ? null : k), text), {
    ariaLabel: [t`Add squares`, t`Add circles`, t`Erase`][k],
    ariaPressed: "false",
  }));
  const clear = button(() => {
    change([]);
    hold(tool === 1 ? 1 : 0);
  }, t`Clear`);
  const undo = Object.assign(button(() => {
    setAside();
    change(null);
  }, t`Restore`), { disabled: true });
  const back = Object.assign(button(() => {
    const mine = aside;
    setAside();
    change(mine);
  }, t`Bring mine back`), { hidden: true });
  const hint = element("small");
  const group = { className: "live-tools", role: "group", ariaLabel: label, hidden: !drawable };
  return {
    tools: element("div", group, element("span", {}, label), ...buttons, clear, undo, back, hint),
    reset() {
      setAside();
      own = null;
      undo.disabled = true;
    },
  };
};
