// Starts reveal.js once the mathematics is typeset, and makes each part as large as its room allows.

const PRINTING = new URLSearchParams(location.search).has("print-pdf");
const LARGEST_FIGURE = 2.2;
const NARROWEST_LIVE = 790; // pixels: room for the controls and two panels
const CAPTION = 20; // pixels

// On paper a live figure is its still picture. This runs before live.js wakes them.
if (PRINTING) document.querySelectorAll("[data-live]").forEach((figure) => figure.removeAttribute("data-live"));
document.querySelectorAll("img").forEach((image) => (image.loading = "eager"));

// A live figure draws enough pixels to stay sharp when it is magnified.
window.devicePixelRatio = Math.max(devicePixelRatio, 2);

// A figure is magnified whole, so that its labels grow with it.
function fitFigure(part) {
  const room = part.parentNode;
  if (!part.offsetHeight) return;
  const scale = Math.min(room.clientWidth / part.offsetWidth, room.clientHeight / part.offsetHeight, LARGEST_FIGURE);
  part.style.scale = scale;
}

// Words that have the slide to themselves start larger. All shrink if they must.
function fitWords(part) {
  const room = part.parentNode;
  for (let size = part.closest(".vote, figure + *") ? 100 : 124; size >= 50; size -= 4) {
    part.style.fontSize = `${size}%`;
    if (part.offsetHeight <= room.clientHeight && ![...part.querySelectorAll("pre, table, mjx-math")].some((wide) => wide.offsetWidth > room.clientWidth)) return;
  }
}

// Words go under a figure, unless they leave it more room by standing beside it.
function arrange(body) {
  const [figure, words] = body.querySelectorAll(".fitted");
  const scaleIf = (beside) => {
    body.classList.toggle("beside", beside);
    fitWords(words);
    fitFigure(figure);
    return figure.style.scale * parseFloat(words.style.fontSize);
  };
  scaleIf(scaleIf(true) > scaleIf(false));
}

// The narrower a live figure is, the more it is magnified, until its controls fill the slide's height.
function shapeLive(live) {
  const room = live.closest("figure");
  const controls = [...live.querySelectorAll(".live > :not(.live-panels)")];
  const height = CAPTION + Math.max(...controls.map((part) => part.offsetTop + part.offsetHeight));
  live.style.width = `${Math.max(NARROWEST_LIVE, (height * room.clientWidth) / room.clientHeight)}px`;
}

function fitAll() {
  document.querySelectorAll(".live-awake").forEach(shapeLive);
  document.querySelectorAll(".body:has(figure + .words)").forEach(arrange);
  document.querySelectorAll(".words > .fitted").forEach(fitWords);
  document.querySelectorAll("figure > .fitted").forEach(fitFigure);
}

addEventListener("load", async () => {
  await MathJax.startup.promise;
  for (const derivation of document.querySelectorAll("[data-unfolds]")) {
    const lines = [...derivation.querySelectorAll("mjx-itable")].find((table) => table.children.length > 1);
    [...(lines?.children ?? [])].slice(1).forEach((line) => line.classList.add("fragment"));
  }
  document.body.offsetHeight; // laying the formulas out is what asks for their typefaces
  await document.fonts.ready;
  // Every slide is laid out from the start, so that it can be measured and its figure can load.
  await Reveal.initialize({
    width: 1280, height: 720, margin: 0.02, center: false, display: "flex", viewDistance: 999, mobileViewDistance: 999,
    hash: true, slideNumber: "c/t", transition: "none", controls: false, scrollActivationWidth: null,
    pdfSeparateFragments: false, pdfMaxPagesPerSlide: 1, plugins: [RevealNotes],
  });
  Reveal.on("pdf-ready", fitAll);
  await document.fonts.ready;
  fitAll();
  // A live figure's room only grows, so that it holds still as its message gets longer and shorter.
  const watcher = new ResizeObserver((entries) => entries.forEach(({ target }) => {
    target.style.minHeight = `${target.offsetHeight}px`;
    fitFigure(target);
  }));
  document.querySelectorAll("figure > .fitted").forEach((part) => watcher.observe(part));
  // Otherwise the Space after a click would work the figure's control again, and not move on.
  document.addEventListener("click", ({ detail: byPointer }) => {
    if (byPointer && document.activeElement.matches("button, input:not([type=number])")) document.activeElement.blur();
  });
  document.body.dataset.ready = "";
});
