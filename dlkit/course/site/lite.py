"""The exercises in JupyterLite, under `lite/`, on the Python that `runtime.py` publishes."""

import hashlib
import json
import mimetypes
import posixpath
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

import pooch

from dlkit import languages
from dlkit.course import colab, pages, vendor
from dlkit.course.kernel.output import MOST_OUTPUTS
from dlkit.course.site import runtime, translation
from dlkit.errors import UserError, require
from dlkit.files import write_atomically
from dlkit.grading import wording
from dlkit.grading.checks.assignment import Assignment
from dlkit.grading.learner.standing import checksum
from dlkit.grading.notebooks.generate import dumps, student_notebook
from dlkit.grading.notebooks.recognise import cell_texts, language_of
from dlkit.languages import scripts, templates

FOLDER = "lite"
LOCK = f"{runtime.FOLDER}/notebook-lock.json"
WEB = Path(__file__).with_name("web")

#: IPython and what it needs. npm's Pyodide comes with no packages.
KERNEL = (
    *("asttokens==3.0.2", "comm==0.2.3", "executing==2.3.0", "ipython==9.19.1"),
    *("ipython-pygments-lexers==1.2.0", "jedi==0.20.2", "matplotlib-inline==0.2.2"),
    *("micropip==0.11.1", "parso==0.8.8", "prompt-toolkit==3.0.53", "pure-eval==0.2.4"),
    *("pygments==2.21.1", "stack-data==0.6.3", "traitlets==5.16.1", "wcwidth==0.9.7"),
)
_EXTENSION = "@jupyterlite/pyodide-kernel-extension"
_OPTIONS = (
    *("--apps=notebooks", "--apps=tree", "--apps=edit", "--no-unused-shared-packages"),
    *("--no-sourcemaps", "--ignore-sys-prefix"),  # or every installed extension would come along
)
_SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},  # web/saving.js is sooner
    "@jupyterlab/apputils-extension:themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension:tracker": {
        "windowingMode": "none",
        "maxNumberOutputs": 2 * MOST_OUTPUTS,  # so that it never hides the kernel's last word
    },
    "@jupyter-notebook/application-extension:top": {"visible": "no"},
    "@jupyter-notebook/notebook-extension:scroll-output": {"autoScrollOutputs": False},
}
#: The first asks for icons that JupyterLite lacks. The second says "Not Trusted" to no purpose.
_DISABLED = ("tab-icon", "trusted")


@cache
def available() -> bool:
    """Whether the browser's Python and its kernel are in the cache, or could be fetched into it."""
    try:
        return runtime.available() and bool(runtime.download(KERNEL))
    except vendor.UNAVAILABLE:
        return False


def address(path: str) -> str:
    """Where a notebook opens, from the top of the site."""
    return f"{FOLDER}/notebooks/index.html?path={path}"


def address_of_own(stem: str) -> str:
    """Where the learner's latest copy of an assignment opens, whatever they have called it."""
    return f"{FOLDER}/open.html?assignment={stem}"


def handout(assignment: Assignment) -> str:
    """An assignment's file. Its name tells its language, since all share a learner's files."""
    is_translated = assignment.is_public and languages.current() != languages.ENGLISH
    return f"{assignment.stem}{f'.{languages.current()}' * is_translated}.ipynb"


def publish(
    site: Path,
    assignments: Sequence[Assignment],
    notebooks: Mapping[str, str],
    switches: Mapping[str, str],
) -> None:
    """Write JupyterLite into a site that has its runtime, with `notebooks` (texts by path)."""
    lite = site / FOLDER
    shutil.rmtree(lite, ignore_errors=True)
    shutil.copytree(_application(), lite)
    storage = f"../{translation.way_to(languages.ENGLISH)}{FOLDER}/"

    def rendered(page: Path) -> str:
        template = templates.environment().from_string(page.read_text("utf-8"))
        return template.render(storage=storage, switches=switches)

    for file in WEB.iterdir():
        if file.suffix != ".html":
            scripts.publish(file, lite)
        elif file.name != "bar.html":
            write_atomically(lite / file.name, rendered(file))
    for page in lite.glob("*/index.html"):
        _insert(page, "</body>", rendered(WEB / "bar.html"))
        # Or the browser asks the top of the host for an icon.
        _insert(page, "</head>", '<link rel="icon" href="../tree/favicon.ico">')

    settings = json.loads((lite / "jupyter-lite.json").read_bytes())
    settings["jupyter-config-data"] |= {
        "appUrl": "./tree",
        "faviconUrl": "./tree/favicon.ico",
        "contentsAllJsonFile": "all.json",
        "disabledExtensions": [f"@jupyter-notebook/notebook-extension:{n}" for n in _DISABLED],
        "exposeAppInBrowser": True,  # for web/bar.js
        "settingsOverrides": _SETTINGS | _translate(lite, storage),
        "litePluginSettings": {f"{_EXTENSION}:kernel": _publish_kernel(site)},
    }
    _write_json(lite / "jupyter-lite.json", settings)
    _write_json(lite / "course.json", [])
    add(site, assignments, {path: text.encode() for path, text in notebooks.items()})


def add(
    site: Path, assignments: Sequence[Assignment], files: Mapping[str, bytes], *, own: bool = False
) -> None:
    """Offer these too. `own` ones are an instructor's, which belong to no chapter."""
    lite = site / FOLDER
    for path, data in files.items():
        if (lite / "files" / path).exists():
            raise UserError(f"The course already has a file called {path}. Rename yours.")
        write_atomically(lite / "files" / path, data)
    _list_folder(lite, "")
    listed = json.loads((lite / "course.json").read_bytes())
    _write_json(
        lite / "course.json", listed + [_describe(each, files, own) for each in assignments]
    )


def _application() -> Path:
    """JupyterLite with its kernel and nothing of the course, built once into the user's cache."""
    for module in ("jupyterlite_core", "jupyterlite_pyodide_kernel"):
        require(module, extra="book")
    made_from = f"{version('jupyterlite-core')} {version('jupyterlite-pyodide-kernel')} {_OPTIONS}"
    built = Path(pooch.os_cache("dlkit"), "lite", hashlib.sha256(made_from.encode()).hexdigest())
    if not built.exists():
        built.parent.mkdir(parents=True, exist_ok=True)
        files = distribution("jupyterlite-pyodide-kernel").files or []
        manifest = next(file for file in files if file.match(f"{_EXTENSION}/package.json"))
        kernel = f"--LiteBuildConfig.federated_extensions={Path(manifest.locate()).parent}"
        with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
            command = [sys.executable, "-m", "jupyterlite_core", "build", *_OPTIONS, kernel]
            run = subprocess.run(command, cwd=scratch, capture_output=True)
            if run.returncode:
                raise UserError(
                    f"JupyterLite did not build.\n{run.stderr.decode(errors='replace')}"
                )
            if not built.exists():  # another build may have been quicker
                Path(scratch, "_output").replace(built)
    return built


def _translate(lite: Path, storage: str) -> dict[str, Any]:
    """Give Jupyter the current language's menus, and the English site's files. Returns settings."""
    language = languages.settings()
    if languages.current() == languages.ENGLISH:
        return {}
    # The name depends on where the site is hosted, so no setting can hold it.
    name = f'`JupyterLite Storage - ${{new URL("{storage}", FULL_LITE_ROOT).pathname}}`'
    patch = f"finalConfig.contentsStorageName = {name};\n"
    _insert(lite / "config-utils.js", "// apply any final patches", patch)
    with zipfile.ZipFile(runtime.download([language["jupyter_pack"]])[0]) as pack:
        files = [Path(name) for name in pack.namelist() if name.endswith(".json")]
        domains = {file.stem: json.loads(pack.read(file.as_posix())) for file in files}
    locale, names = (
        language["locale"],
        dict.fromkeys(["displayName", "nativeName"], language["name"]),
    )
    _write_json(lite / f"api/translations/{locale}.json", {"data": domains, "message": ""})
    _write_json(lite / "api/translations/all.json", {"data": {locale: names}, "message": ""})
    return {"@jupyterlab/translation-extension:plugin": {"locale": locale}}


def _publish_kernel(site: Path) -> dict[str, Any]:
    """List every wheel in one lock, so that they load together. Returns the kernel's settings."""
    python = site / runtime.FOLDER
    lock = json.loads((python / "pyodide-lock.json").read_bytes())
    own = (site / FOLDER / "extensions" / _EXTENSION / "static/pypi").glob("*.whl")
    for file in [*runtime.download(KERNEL), *(f for f in sorted(own) if "widgets" not in f.name)]:
        entry = runtime.lock_entry(runtime.publish_wheel(file, folder=python), imports=[])
        lock["packages"][entry["name"]] = entry

    # The wheel keeps its name from build to build. The query gets past a browser's cache, and ends
    # in .whl because Pyodide tells a file's kind by the end of its address.
    entry = runtime.lock_entry(site / runtime.SMALL_WHEEL, imports=[])
    query = f"?{entry['sha256'][:12]}.whl"
    name = posixpath.relpath(runtime.SMALL_WHEEL, runtime.FOLDER) + query
    lock["packages"][entry["name"]] = entry | {"file_name": name}
    _write_json(site / LOCK, lock)
    return {
        "pyodideUrl": "./python.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"lockFileURL": f"../{LOCK}{query}", "packages": [*lock["packages"]]},
    }


def _describe(assignment: Assignment, files: Mapping[str, bytes], own: bool) -> dict[str, Any]:
    # A copy that holds only these cells is not yet begun, whichever language it was opened in.
    blanks = [student_notebook(assignment, language=code) for code in languages.available()]
    blanks = [json.loads(colab.hosted(dumps(blank))) for blank in blanks]
    handed_out = json.loads(files[handout(assignment)])
    cells = (code for blank in (handed_out, *blanks) for code in cell_texts(blank, "code"))
    return {
        "stem": assignment.stem,
        "name": assignment.name,
        "file": handout(assignment),
        "language": language_of(handed_out),
        "title": wording.of(assignment.name)(assignment.title),
        "chapter": assignment.chapter,
        "page": None if own else pages.chapter_before(assignment.folder).stem,
        "project": assignment.is_project,
        "edition": assignment.edition,
        "points": {name: exercise.points for name, exercise in assignment.exercises.items()},
        "cells": sorted(set(map(checksum, cells))),
    }


def _list_folder(lite: Path, folder: str) -> None:
    """Write what Jupyter reads of a folder. A learner's saved copy hides the file of its name."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")  # as JavaScript writes it

    def model(path: str, kind: str, **more: Any) -> dict[str, Any]:
        dates = {"created": now, "last_modified": now}
        about = {"path": path, "name": posixpath.basename(path), "type": kind, "format": None}
        # A worked copy is never saved, so it is always the latest.
        return about | dates | {"writable": path.split("/")[0] != "worked", "content": None} | more

    content = []
    for file in sorted((lite / "files" / folder).iterdir()):
        path = posixpath.join(folder, file.name)
        if file.is_dir():
            _list_folder(lite, path)
            content.append(model(path, "directory"))
        elif file.suffix == ".ipynb":
            content.append(model(path, "notebook", size=file.stat().st_size))
        else:
            mimetype = mimetypes.guess_type(path)[0]
            content.append(model(path, "file", size=file.stat().st_size, mimetype=mimetype))
    listing = model(folder, "directory", format="json", content=content)
    _write_json(lite / "api/contents" / folder / "all.json", listing)


def _insert(page: Path, before: str, html: str) -> None:
    page.write_text(page.read_text("utf-8").replace(before, html + before), encoding="utf-8")


def _write_json(file: Path, value: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value), encoding="utf-8")
