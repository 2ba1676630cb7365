// The progress page: points by chapter, read from the notebooks that JupyterLite has saved.

// A chapter's or a project's row, from the learner's best copy of its assignment: of equals, the latest.
function chapter(assignment, saved) {
  const copies = copiesOf(assignment, saved).map((file) => ({ ...file, ...pointsOf(file.notebook, assignment) }));
  const [best] = [...copies].sort((a, b) => b.score - a.score);
  const { exercises, score, most, outdated } = best ?? pointsOf({}, assignment);
  const marks = exercises.map(({ name, score, most, outdated }) => {
    const mark = element("i", { title: t`${name}: ${score} of ${most}`, className: outdated ? "outdated" : "" });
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
      best !== copies[0] ? element("small", {}, t`These points are from an earlier copy, `, element("a", { href: addressOf(best.path) }, best.name), t`.`) : "",
      outdated.length ? element("small", {}, t`Edited since its last check: ${outdated.join(", ")}.`) : "",
      changed ? element("small", {}, t`Changed since you began: open it for the new copy.`) : ""),
    element("span", { className: "marks", ariaHidden: "true" }, ...marks),
    element("span", { className: "score" }, t`${score} of ${most}`),
    best ? element("button", { type: "button", ariaLabel: t`Download ${best.name}`, title: t`Download`, onclick: save }, "↓") : "");
  return { row, score, most, kind };
}

async function show() {
  const total = document.getElementById("total");
  if (location.protocol === "file:") return (total.textContent = FROM_DISK);
  const [course, saved] = await Promise.all([fetchCourse(), savedNotebooks()]);
  const chapters = course.map((assignment) => chapter(assignment, saved));
  document.getElementById("chapters").replaceChildren(...chapters.map(({ row }) => row));
  const tally = (kind, words) => {
    const rows = chapters.filter((row) => row.kind === kind);
    return rows.length ? words(rows.filter(({ score, most }) => score === most).length, rows.length) : [];
  };
  const done = new Intl.ListFormat(t`en-GB`).format([
    tally("chapters", (some, all) => t`${some} of ${all} chapters`),
    tally("projects", (some, all) => t`${some} of ${all} projects`),
    tally("class assignments", (some, all) => t`${some} of ${all} class assignments`),
  ].flat());
  const [score, most] = ["score", "most"].map((key) => sum(chapters.map((row) => row[key])));
  total.textContent = t`${score} of ${most} points, with ${done} complete.`;
}

addEventListener("pageshow", show);
document.addEventListener("visibilitychange", () => document.hidden || show());
