// The bar above Jupyter's pages: the way back, the state of things, points, and the download.

const part = (name) => document.getElementById(`course-${name}`);
const say = (text) => (part("state").textContent = text);
const until = async (condition) => {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 100));
};

async function begin() {
  document.body.prepend(document.getElementById("course"));
  if (location.protocol === "file:") return say(FROM_DISK);
  // Jupyter lays itself out again only when the window changes size.
  new ResizeObserver(() => dispatchEvent(new Event("resize"))).observe(document.getElementById("course"));
  const slow = setTimeout(notify, SLOW_START, "slow", t`This page is slow to load. Check your connection.`, RELOAD);
  await until(() => window.jupyterapp);
  clearTimeout(slow);
  dismiss("slow");
  if (!document.body.dataset.notebook) return say(t`All your files`);

  const context = await openedDocument();
  const isNotebook = Boolean(context.model.cells);
  const stamp = (isNotebook && context.model.getMetadata("dlkit")) || {};
  let assignment;
  const saver = context.contentsModel.writable && new Saver(context, showState); // not the site's worked copy
  const python = isNotebook && new Python(context.sessionContext, beforeRun, showState);
  context.model.stateChanged.connect(showState);
  showState();

  function showState() {
    const doing = { starting: t`Starting Python…`, failed: t`Python did not start`, busy: t`Running…` }[python.state];
    const saved = context.model.dirty ? t`Saving…` : t`Saved in this browser`;
    say(saver.failed ? t`Not saved` : (doing ?? (saver ? saved : t`The worked copy`)));
  }

  // The points go along, for `check()` to count answers that have not been run since Python started.
  async function beforeRun(request) {
    if (assignment) request.metadata.dlkit_points = standingPoints(context.model, assignment);
    if (saver) await saver.saveChanges();
  }

  if (!isNotebook) return;
  // Under the learner's own name for it, a worked copy could replace their work or be handed in.
  const fileName = () => context.path.split("/").at(-1).replace(/(?=\.ipynb$)/, saver ? "" : "-worked");
  part("download").onclick = () => download(context.model.toJSON(), fileName());
  part("download").hidden = false;

  const found = (await fetchCourse()).find(({ name }) => name === stamp.assignment);
  if (!found) return;
  if (found.page) {
    part("chapter").href = new URL(`../book/${found.page}.html#exercises`, LITE);
    part("chapter").textContent = t`← Chapter ${found.chapter}`;
  }
  if (isWorked(context.path, stamp)) return;
  assignment = found;
  keepPoints(context.model, assignment);
  if (stamp.edition !== assignment.edition) {
    offerNewCopy(assignment, saver, t`This assignment has changed since you began. Your work here stays as it is.`);
  } else if (!isInLanguageOf(assignment, stamp)) {
    offerNewCopy(assignment, saver, t`You began this assignment in another language. Carry on here, or in a new copy.`);
  }
}

// Resolves once the file that the address names is open. If it cannot be, this says so instead.
async function openedDocument() {
  const path = new URLSearchParams(location.search).get("path") ?? "";
  const asNotebook = document.body.dataset.notebook === "notebooks" && { type: "notebook", format: "json" };
  const file = await jupyterapp.serviceManager.contents.get(path, { content: true, ...asNotebook }).catch(() => null);
  if (!file || file.type === "directory") {
    say(t`Not opened`);
    const actions = { ...RELOAD, [t`All your files`]: () => (location.href = new URL("tree/index.html", LITE)) };
    notify("unopened", t`“${path}” is not in this browser, is damaged, or did not download.`, actions);
  }
  await until(() => jupyterapp.shell.currentWidget?.context?.isReady);
  dismiss("unopened");
  return jupyterapp.shell.currentWidget.context;
}

// As much of a notebook as its points depend on. `toJSON` would copy every figure, at each keystroke.
function outline(model) {
  const outputs = (area) => Array.from({ length: area?.length ?? 0 }, (_, i) => ({ metadata: area.get(i).metadata }));
  const cells = [...model.cells].map(({ id, type, sharedModel, outputs: area }) => ({ id, cell_type: type, source: sharedModel.source, outputs: outputs(area) }));
  return { metadata: { dlkit: model.getMetadata("dlkit") }, cells };
}

const standingPoints = (model, assignment) => ({ [assignment.name]: pointsOf(outline(model), assignment).exercises });

// Copies each check to the notebook's metadata as it appears, and shows the total.
function keepPoints(model, assignment) {
  let due = false;
  const keep = () => {
    due = false;
    const notebook = outline(model);
    const [stamp, checks] = [notebook.metadata.dlkit, checksOf(notebook, assignment)];
    if (JSON.stringify(checks) !== JSON.stringify(stamp?.checks ?? {})) model.setMetadata("dlkit", { ...stamp, checks });
    const { score, most, outdated } = pointsOf(notebook, assignment);
    part("points").textContent = t`${score} of ${most} points` + (outdated.length ? t`, ${outdated.length} to check again` : "");
    part("points").title = outdated.length ? t`Edited since its last check: ${outdated.join(", ")}` : "";
  };
  model.contentChanged.connect(() => {
    if (!due) queueMicrotask(keep);
    due = true;
  });
  keep();
}

function offerNewCopy(assignment, saver, why) {
  const open = async () => {
    await saver.saveChanges();
    await newCopy(assignment).then(
      (path) => (location.href = addressOf(path)),
      () => notify("changed", t`The new copy could not be downloaded and saved.`, { [t`Try again`]: open }));
  };
  notify("changed", why, { [t`Open the new copy`]: open });
}

// The path of the learner's copy of the current edition, which is made under a free name if need be.
async function newCopy(assignment) {
  const { stem, edition, file } = assignment;
  const { contents } = jupyterapp.serviceManager;
  const taken = (await contents.get("")).content.map(({ path }) => path);
  for (let number = 1; ; number++) {
    const path = `${stem}-new${number > 1 ? `-${number}` : ""}.ipynb`;
    if (!taken.includes(path)) {
      await contents.save(path, { type: "notebook", format: "json", content: await fetchJson(`files/${file}`) });
      return path;
    }
    const { content } = await contents.get(path, { content: true, format: "json" });
    const stamp = content.metadata?.dlkit;
    if (stamp?.edition === edition && isInLanguageOf(assignment, stamp)) return path;
  }
}

begin();
