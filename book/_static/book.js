// A browser may break a line after a formula, which strands the comma or full stop that follows.
addEventListener("DOMContentLoaded", () => {
  for (const formula of document.querySelectorAll("span.math")) {
    const after = formula.nextSibling;
    const marks = after?.nodeType === Node.TEXT_NODE && after.data.match(/^[,.;:?!)，。；：？！、）]+/);
    if (!marks) continue;
    after.splitText(marks[0].length);
    const pair = document.createElement("span");
    pair.className = "unbroken";
    formula.before(pair);
    pair.append(formula, after);
  }
});

// On a phone the contents are in a drawer, which would stay open over the section that was chosen.
addEventListener("click", ({ target }) => target.closest("dialog a[href]")?.closest("dialog").close());

// The other language's page has the same anchors, so its link goes to the section that is being read.
addEventListener("click", ({ target }) => {
  const link = target.closest(".btn-language-button");
  if (!link) return;
  const begun = [...document.querySelectorAll("article section section")].filter((each) => each.getBoundingClientRect().top < innerHeight / 3);
  Object.assign(link, { target: "_self", search: location.search, hash: begun.at(-1)?.id ?? "" });
});

// An equation that is a little too wide shrinks to fit. A wider one scrolls, so the keyboard must
// be able to reach it.
function fit(equation) {
  const SMALLEST = 0.76;
  const { style } = equation.querySelector("mjx-math");
  style.fontSize = "";
  const share = equation.clientWidth / equation.scrollWidth;
  if (share < 1) style.fontSize = `${Math.max(SMALLEST, share - 0.01)}em`;
  equation.tabIndex = equation.scrollWidth > equation.clientWidth ? 0 : -1;
}

// Formulas and typefaces arrive after the browser has gone to a link's target, and push it about.
// So we go there again, unless the reader has moved on, or has come back to where they left off.
let following = performance.getEntriesByType("navigation")[0].type === "navigate";
addEventListener("hashchange", () => (following = true));
for (const act of ["wheel", "touchmove", "keydown", "pointerdown"]) addEventListener(act, () => (following = false));

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  document.body.offsetHeight; // laying the formulas out is what asks for their typefaces
  await document.fonts.ready;
  const equations = document.querySelectorAll("mjx-container[display]");
  equations.forEach(fit);
  if (following) document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  // Fitting changes an equation's height, which an observer may not do while it is being told.
  const watcher = new ResizeObserver((entries) => requestAnimationFrame(() => entries.forEach(({ target }) => fit(target))));
  equations.forEach((equation) => watcher.observe(equation));
});
