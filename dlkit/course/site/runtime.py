"""Python for the browser, under `python/`: Pyodide, NumPy and dlkit, once for the whole site."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pooch
from sphinx.application import Sphinx

from dlkit import languages, wheel
from dlkit.archives import zip_of
from dlkit.course import vendor
from dlkit.languages import scripts
from dlkit.viz import assets

PYODIDE, NUMPY = "pyodide@314.0.7", "numpy==2.6.0"
#: The library behind `products.mjs`, and the files of it that run on the processor.
JAX = "@jax-js/jax@0.1.25"
_JAX_FILES = ("dist/index.js", "dist/backend-*.js", "dist/rolldown-*.js", "package.json", "LICENSE")
_PLATFORM = ("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32")
_LOADED = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
#: Folders, packages' own tests, and Jedi's 4,800 type stubs for libraries that are not there.
_UNREAD = re.compile(r"/$|/tests/|/typeshed/stubs/|/django-stubs/")

FOLDER = "python"
#: The whole course, and the same without its trained weights or translated pages.
WHEEL, SMALL_WHEEL = f"{FOLDER}/{wheel.NAME}", f"{FOLDER}/small/{wheel.NAME}"
#: What "Run live" starts, and about how much that downloads.
WORKER, MEGABYTES = f"{FOLDER}/worker.js", 18
_WEIGHTS = "dlkit/_course/book/weights/"
#: What no live figure uses.
_NOT_RUN = ("dlkit/cli/", "dlkit/course/", "dlkit/grading/", "dlkit/viz/web/", "dlkit/_course/")
_RUN = (_WEIGHTS, "dlkit/_course/book/results/")
_TRANSLATIONS = "dlkit/_course/translations"
#: What a figure needs of a translation, and what a notebook of exercises does.
_FIGURES_WORDS = ("language.toml", "figures.po", "experiments.po")
_PAGES_WORDS = ("book/", "slides/", "questions/", "docs/", "api.po", "README")


@cache
def available() -> bool:
    """Whether Pyodide and its NumPy are in the cache, or could be fetched into it."""
    try:
        vendor.npm_archive(PYODIDE)
        vendor.npm_archive(JAX)
        download([NUMPY])
    except vendor.UNAVAILABLE:
        return False
    return True


def download(requirements: Sequence[str]) -> list[Path]:
    """Cached wheels that suit Pyodide, without their dependencies. Raises `vendor.UNAVAILABLE`."""
    key = hashlib.sha256(" ".join([*_PLATFORM, *sorted(requirements)]).encode()).hexdigest()[:16]
    folder = Path(pooch.os_cache("dlkit"), "wheels", key)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            options = ["--no-deps", "--only-binary=:all:", "--retries=0", "--dest=wheels"]
            command = [sys.executable, "-m", "pip", "download", *options, *_PLATFORM, *requirements]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=300)
            if not folder.exists():  # another build may have been quicker
                Path(scratch, "wheels").replace(folder)
    return sorted(folder.glob("*.whl"))


def publish(site: Path) -> bool:
    """Write dlkit's wheels into the site, then the runtime. False if there is no runtime."""
    folder = site / FOLDER
    _write(site / WHEEL, wheel.build())
    unread = [
        f"{_TRANSLATIONS}/{code}/{part}" for code in languages.available() for part in _PAGES_WORDS
    ]
    _write(site / SMALL_WHEEL, wheel.build(leave_out=[_WEIGHTS, *unread]))
    if not available():
        return False
    vendor.unpack(vendor.npm_archive(PYODIDE), (*_LOADED, "pyodide.js", "*-lock.json"), folder)
    vendor.unpack(vendor.npm_archive(JAX), _JAX_FILES, folder / "jax")
    for script in "products.mjs", "bytecode.mjs":
        shutil.copyfile(Path(__file__).with_name(script), folder / script)
    numpy = publish_wheel(*download([NUMPY]), folder=folder)
    # The lock lists Pyodide's whole distribution, which npm's package does not hold.
    lock = json.loads((folder / "pyodide-lock.json").read_bytes())
    lock["packages"] = {"numpy": lock_entry(numpy, imports=["numpy"])}
    _write(folder / "pyodide-lock.json", json.dumps(lock).encode())
    _publish_for_figures(folder, numpy.name)
    return True


def publish_wheel(file: Path, *, folder: Path) -> Path:
    """Copy a wheel without the files that nothing in a browser reads: each start unpacks it."""
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not _UNREAD.search(name)]
        _write(folder / file.name, zip_of((name, archive.read(name)) for name in names))
    return folder / file.name


def lock_entry(
    file: Path, *, imports: Sequence[str], depends: Sequence[str] = ()
) -> dict[str, Any]:
    """How `pyodide-lock.json` describes a wheel that lies beside it."""
    name, version, *_ = file.name.split("-")
    return {
        "name": name.lower().replace("_", "-"),
        "version": version,
        "file_name": file.name,
        "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
        "imports": list(imports),
        "depends": list(depends),
        "install_dir": "site",
        "package_type": "package",
        "unvendored_tests": False,
    }


def _publish_for_figures(folder: Path, numpy: str) -> None:
    """dlkit's code in one small archive, and each data file by itself, to be fetched if opened."""
    code, data, language = {}, {}, languages.current()
    run = (*_RUN, *(f"{_TRANSLATIONS}/{language}/{name}" for name in _FIGURES_WORDS))
    for name, file in wheel.contents().items():
        if name.startswith(_NOT_RUN) and not name.startswith(run):
            continue
        content = file.read_bytes()
        if name.endswith(".py") or name.startswith(_TRANSLATIONS):
            code[name] = content
            continue
        # Named by content, with a suffix that no server will take for an encoding to undo.
        url = f"data/{hashlib.sha256(content).hexdigest()[:12]}.bin"
        _write(folder / url, content)
        code[name], data[name] = b"", {"url": url, "bytes": len(content)}
    _write(folder / "dlkit.zip", zip_of(code.items()))
    sizes = {name: (folder / name).stat().st_size for name in (*_LOADED[2:], numpy, "dlkit.zip")}
    about = {"sizes": sizes, "data": data, "language": language}
    _write(folder / "files.json", json.dumps(about).encode())
    scripts.publish(assets.WEB / "worker.js", folder)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _publish(app: Sphinx, error: Exception | None) -> None:
    if not error and not publish(Path(app.outdir)):
        print("npm or pip is missing or offline, so the site has no Python in the browser.")


def setup(app: Sphinx) -> None:
    app.connect("build-finished", _publish, priority=400)
