// What all the course's pages here share.

const LITE = new URL(".", document.currentScript.src);
const FROM_DISK =
  t`A browser runs Python only for a site that is served. In a terminal, run: dlkit book --serve`;

// The book remembers a reader's choice of theme under this key.
const mode = localStorage.getItem("mode");
const dark = mode === "dark" || (mode !== "light" && matchMedia("(prefers-color-scheme: dark)").matches);
document.documentElement.dataset.theme = dark ? "dark" : "light";

const addressOf = (path) => new URL(`notebooks/index.html?path=${encodeURIComponent(path)}`, LITE);
const sum = (numbers) => Math.round(100 * numbers.reduce((a, b) => a + b, 0)) / 100;

async function fetchJson(path) {
  const response = await fetch(new URL(path, LITE), { cache: "no-cache" });
  if (!response.ok) throw new Error(`${response.url}: ${response.status}`);
  return response.json();
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Say something under the bar, with a button for each of `actions`. Each topic has one notice.
function notify(topic, text, actions = {}) {
  dismiss(topic);
  const buttons = Object.entries(actions).map(([label, onclick]) => element("button", { type: "button", onclick }, label));
  const notice = element("p", { id: `course-${topic}`, className: "notice", role: "alert" }, text, ...buttons);
  document.getElementById("course").append(notice);
}

const dismiss = (topic) => document.getElementById(`course-${topic}`)?.remove();
const RELOAD = { [t`Try again`]: () => location.reload() };

// The assignments. If their list does not arrive, this says so, and waits for another try.
function fetchCourse() {
  dismiss("offline");
  return fetchJson("course.json").catch(() => new Promise((resolve) =>
    notify("offline", t`The list of assignments did not download. Check your connection.`, { [t`Try again`]: () => resolve(fetchCourse()) })));
}

// Save a notebook as a file that Jupyter and Colab open with their usual kernel.
function download(notebook, name) {
  const kernelspec = { name: "python3", display_name: "Python 3", language: "python" };
  const text = JSON.stringify({ ...notebook, metadata: { ...notebook.metadata, kernelspec } }, null, 1);
  const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  element("a", { href, download: name }).click();
}
