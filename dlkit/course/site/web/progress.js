// The progress page: points by chapter, read from the notebooks that JupyterLite has saved.

// A chapter's or a project's row, from the learner's best copy of its assignment: of equals, the latest.
function chapter(assignment, saved) {
  const copies = copiesOf(assignment, saved).map((file) => ({ ...file, ...pointsOf(file.notebook, assignment) }));
  const [best] = [...copies].sort((a, b) => b.score - a.score);
  const { exercises, score, most, outdated } = best ?? pointsOf({}, assignment);
  const marks = exercises.map(({ name, score, most, outdated }) => {
    const mark = element("i", { title: `${name}: ${score} of ${most}`, className: outdated ? "outdated" : "" });
    mark.style.cssText = `flex: ${most}; --earned: ${(100 * score) / most}%`;
    return mark;
  });
  const changed = best && copies.every(({ notebook }) => notebook.metadata.dlkit.edition !== assignment.edition);
  const save = () => download(best.notebook, best.name);
  const kind = !assignment.page ? "class assignments" : assignment.project ? "projects" : "chapters";
  const row = element("li", { className: score === most ? "done" : "" },
    element("b", {}, kind === "chapters" ? String(assignment.chapter) : "+"),
    element("span", { className: "title" },
      element("a", { href: addressOfLatest(assignment, copies) }, assignment.title),
      best !== copies[0] ? element("small", {}, "These points are from an earlier copy, ", element("a", { href: addressOf(best.path) }, best.name), ".") : "",
      outdated.length ? element("small", {}, `Edited since its last check: ${outdated.join(", ")}.`) : "",
      changed ? element("small", {}, "Changed since you began: open it for the new copy.") : ""),
    element("span", { className: "marks", ariaHidden: "true" }, ...marks),
    element("span", { className: "score" }, `${score} of ${most}`),
    best ? element("button", { type: "button", ariaLabel: `Download ${best.name}`, title: "Download", onclick: save }, "↓") : "");
  return { row, score, most, kind };
}

async function show() {
  const total = document.getElementById("total");
  if (location.protocol === "file:") return (total.textContent = FROM_DISK);
  const [course, saved] = await Promise.all([fetchCourse(), savedNotebooks()]);
  const chapters = course.map((assignment) => chapter(assignment, saved));
  document.getElementById("chapters").replaceChildren(...chapters.map(({ row }) => row));
  const done = ["chapters", "projects", "class assignments"].flatMap((kind) => {
    const rows = chapters.filter((row) => row.kind === kind);
    return rows.length ? `${rows.filter(({ score, most }) => score === most).length} of ${rows.length} ${kind}` : [];
  });
  total.textContent = `${sum(chapters.map(({ score }) => score))} of ${sum(chapters.map(({ most }) => most))} points, ` +
    `with ${new Intl.ListFormat("en-GB").format(done)} complete.`;
}

addEventListener("pageshow", show);
document.addEventListener("visibilitychange", () => document.hidden || show());
