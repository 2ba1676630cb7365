"""When chapters run again. Jupyter Book's cache knows a chapter's cells; this adds dlkit itself."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from jupyter_cache.executors.utils import single_nb_execution
from jupyter_client import KernelManager
from myst_nb.core.execute import cache as myst_cache
from sphinx.application import Sphinx
from sphinx.config import Config
from traitlets.config import Config as JupyterConfig

from dlkit import languages, resources
from dlkit.course import vendor
from dlkit.languages import catalogue
from dlkit.viz.for_site import BUILDING

#: What no chapter runs, so editing it reruns nothing.
NOT_RUN = ("_course", "cli", "course", "exams", "grading", "viz/web")
CACHES_KEPT = 8


def fingerprint(others: Sequence[str] = ()) -> str:
    """A hash of everything but its own cells that a chapter's results depend on.

    `others` are the languages besides English that its figures are drawn in.
    """
    digest = hashlib.sha256(f"{sys.version} {version('numpy')} {version('matplotlib')}".encode())
    for folder in (resources.PACKAGE, resources.RESULTS, resources.BOOK / "weights"):
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder)
            unused = "__pycache__" in name.parts or any(map(name.is_relative_to, NOT_RUN))
            if file.is_file() and not unused:
                digest.update(name.as_posix().encode() + b"\0" + file.read_bytes())
    for code in others:
        words = [catalogue.read(code, name) for name in ("figures", "experiments")]
        digest.update(f"{words} {languages.settings(code)} {vendor.plot_fonts(code)}".encode())
    return digest.hexdigest()[:16]


def _choose_cache(app: Sphinx, config: Config) -> None:
    """A new cache path is a change of settings, so Sphinx also reads every page again."""
    caches = Path(config.nb_execution_cache_path or Path(app.outdir).parent / ".jupyter_cache")
    cache = caches / f"dlkit-{fingerprint(config.dlkit_languages[1:])}"
    cache.mkdir(parents=True, exist_ok=True)
    cache.touch()
    for old in sorted(caches.glob("dlkit-*"), key=os.path.getmtime)[:-CACHES_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    config.nb_execution_cache_path = str(cache)


def _begin(app: Sphinx) -> None:
    typefaces = {code: vendor.plot_fonts(code) for code in app.config.dlkit_languages[1:]}
    os.environ[BUILDING] = json.dumps(typefaces)  # the kernels inherit it
    # A recent kernel warns unless its connection is encrypted, and MyST-NB has no setting for that.
    if hasattr(KernelManager, "transport_encryption"):
        encrypted = JupyterConfig({"KernelManager": {"transport_encryption": "auto"}})
        myst_cache.single_nb_execution = partial(single_nb_execution, config=encrypted)


def _announce(app: Sphinx, docname: str, _source: list[str]) -> None:
    if app.quiet:
        print(f"  {docname}.md", flush=True)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _choose_cache)
    app.connect("builder-inited", _begin)
    app.connect("source-read", _announce)
    app.connect("build-finished", lambda *_: os.environ.pop(BUILDING, None))
