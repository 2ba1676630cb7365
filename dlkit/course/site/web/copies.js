// The learner's own copies of an assignment, among the notebooks that JupyterLite has saved.

// Only reads. JupyterLite keeps each site's files in a database named after the site's path,
// and every language uses the English one.
function savedNotebooks() {
  return new Promise((resolve) => {
    const opening = indexedDB.open(`JupyterLite Storage - ${new URL(document.querySelector("meta[name=storage]").content, LITE).pathname}`);
    opening.onupgradeneeded = () => opening.transaction.abort(); // there is none yet
    opening.onerror = (event) => (event.preventDefault(), resolve([]));
    opening.onsuccess = () => {
      const database = opening.result;
      if (!database.objectStoreNames.contains("files")) resolve([]);
      else database.transaction("files").objectStore("files").getAll().onsuccess = ({ target }) =>
        resolve(target.result.map(opened).filter((file) => file?.notebook?.metadata?.dlkit));
      database.close();
    };
  });
}

// An uploaded notebook is stored as bytes until it is next saved.
function opened({ path, name, type, format, content, last_modified }) {
  if (type !== "notebook") return null;
  try {
    if (format === "base64") content = new TextDecoder().decode(Uint8Array.from(atob(content), (c) => c.charCodeAt(0)));
    return { path, name, last_modified, notebook: format === "json" ? content : JSON.parse(content) };
  } catch {
    return null;
  }
}

// Worked copies from before the `worked` stamp are known by name, as in `recognise.is_worked_copy`.
const isWorked = (path, stamp) => Boolean(stamp?.worked) || /^worked\/|-(worked|solved)( ?\(\d+\))?\.ipynb$/.test(path);

const isInLanguageOf = (assignment, stamp) => (stamp.language ?? "en") === assignment.language;

// The latest comes first. Opening a notebook saves it, so one that is not begun comes last, and in
// another language it does not count.
function copiesOf(assignment, saved) {
  const isBegun = (notebook) =>
    Object.keys(checksOf(notebook, assignment)).length > 0 ||
    codeCells(notebook).some((cell) => codeOf(cell) && !assignment.cells.includes(checksum(cell)));
  return saved
    .filter(({ path, notebook: { metadata } }) => metadata.dlkit.assignment === assignment.name && !isWorked(path, metadata.dlkit))
    .map((file) => ({ ...file, begun: isBegun(file.notebook) }))
    .filter(({ begun, notebook }) => begun || isInLanguageOf(assignment, notebook.metadata.dlkit))
    .sort((a, b) => b.begun - a.begun || b.last_modified.localeCompare(a.last_modified));
}

const addressOfLatest = (assignment, copies) => addressOf(copies[0]?.path ?? assignment.file);
