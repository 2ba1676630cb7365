"""MathJax, reveal.js and the typefaces, fetched once by npm, so the site asks no other host."""

import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import pooch
from fontTools.ttLib import TTFont

from dlkit import languages

#: What fetching raises when its program is missing or offline.
UNAVAILABLE = (OSError, subprocess.SubprocessError)

_FONT = ("wght.css", "wght-italic.css", "files/*-wght-*.woff2", "LICENSE")
#: The parts that `_config.yml` loads. MathJax's all-in-one file adds 400 kB for a menu we turn off.
_PARTS = ("startup", "core", "input/tex", "output/chtml", "output/chtml/fonts/tex", "a11y/assist*")
_MATHJAX = (
    *(f"es5/{part}.js" for part in _PARTS),
    "es5/output/chtml/fonts/woff-v2/*",
    "es5/input/tex/extensions/*",
)

#: For each folder under `_static/vendor`: its npm package, and the files that the site uses.
PACKAGES = {
    "mathjax": ("mathjax@3.2.2", (*_MATHJAX, "LICENSE")),
    "reveal": ("reveal.js@5.2.1", ("dist/reveal.*s", "plugin/notes/notes.js", "LICENSE")),
    "serif": ("@fontsource-variable/source-serif-4@5.3.2", _FONT),
    "sans": ("@fontsource-variable/inter@6.0.1", _FONT),
    "mono": ("@fontsource-variable/jetbrains-mono@5.3.1", _FONT),
}
MATHJAX = "vendor/mathjax/es5/startup.js"


def stylesheets() -> list[str]:
    """Those of the typefaces, with the current language's own."""
    own = [f"{name}/wght" for name in _own_fonts()]
    names = "serif/wght", "serif/wght-italic", "sans/wght", "mono/wght", *own
    return [f"vendor/{name}.css" for name in names]


def _own_fonts() -> dict[str, tuple[str, tuple[str, ...]]]:
    packages = languages.settings().get("fonts", {}).get("web", [])
    return {f"font-{number}": (package, _FONT) for number, package in enumerate(packages, 1)}


def plot_fonts(language: str) -> list[str]:
    """The cached files of a language's typeface for plots, or none if npm cannot fetch it."""
    if not (font := languages.settings(language).get("fonts", {}).get("plots")):
        return []
    folder = Path(pooch.os_cache("dlkit"), "npm", font["package"].replace("/", "-"))
    if not folder.exists():
        with suppress(*UNAVAILABLE):
            archive = npm_archive(font["package"])
            with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
                unpack(archive, [font["files"]], Path(scratch))
                for file in Path(scratch).glob(font["files"]):
                    face = TTFont(file)
                    face.flavor = None  # matplotlib cannot read the web's compressed form
                    face.save(file.with_suffix(".ttf"))
                file.parent.replace(folder)
    return sorted(map(str, folder.glob("*.ttf")))


def install(static: Path) -> bool:
    """Put the packages in `static/vendor`. False if npm is missing or cannot fetch them."""
    wanted = PACKAGES | _own_fonts()
    try:
        archives = {name: npm_archive(package) for name, (package, _) in wanted.items()}
    except UNAVAILABLE:
        return False
    for name, archive in archives.items():
        unpack(archive, wanted[name][1], static / "vendor" / name)
    return True


def unpack(archive: Path, patterns: Sequence[str], folder: Path) -> None:
    """Write the files of an npm package that match one of `patterns` into `folder`."""
    with tarfile.open(archive) as tar:
        for member in tar:
            inner = member.name.removeprefix("package/")
            wanted = ".." not in inner and any(fnmatch(inner, p) for p in patterns)
            if wanted and member.isfile() and (content := tar.extractfile(member)):
                file = folder / inner
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.read())


def npm_archive(package: str) -> Path:
    """The package's tarball in the user's cache, fetched if need be. Raises `UNAVAILABLE`."""
    archive = Path(pooch.os_cache("dlkit"), "npm", package.replace("/", "-") + ".tgz")
    if not archive.exists():
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
            command = [shutil.which("npm") or "npm", "pack", "--fetch-retries=0", package]
            subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=120)
            next(Path(folder).glob("*.tgz")).replace(archive)
    return archive
