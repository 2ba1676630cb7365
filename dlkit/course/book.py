"""Building the site."""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import pooch

from dlkit import languages, resources, wheel
from dlkit.course import colab, pages
from dlkit.errors import UserError, require
from dlkit.grading.checks.assignment import load

#: A folder that holds one of these, and is not an earlier build, holds somebody's work.
TOP_LEVEL = (
    "index.html",
    "search.html",
    "book",
    "notebooks",
    "lite",
    "python",
    "_static",
    "_figures",
)
#: Says what a whole site was built from, and which files it had.
STAMP = ".built-from"


def build(
    out: Path,
    *,
    chapter: str | None = None,
    pdf: bool = False,
    own: Sequence[str] = (),
    language: str | None = None,
) -> Path:
    """Run the chapters, write the site to `out`, and return the page to open.

    Any warning is a failure, and leaves `out` as it was. With `chapter`, only that chapter is
    built, as a draft: links to the others and the notebook downloads are left out. A site that is
    complete, and would be built from the same things again, is left as it is. With `pdf`, what
    is built is also printed as `resources.PDF` in the site, which links to it. `own` are the
    folders of an instructor's assignments, to offer in the browser too. With `language`, that
    translation is built beside the English, in a folder of its name.
    """
    require("jupyter_book", extra="book")
    for module in ("playwright", "pypdf") if pdf else ():
        require(module, extra="pdf")
    homes = dict.fromkeys(TOP_LEVEL, out) | {code: out / code for code in languages.available()[1:]}
    for name, home in homes.items():
        if (out / name).exists() and not (home / ".buildinfo").exists():
            raise UserError(f"Building would overwrite {out / name}. Choose another --out folder.")
    draft = pages.find_chapter(chapter) if chapter else None
    # English comes first. Its build runs the chapters, and draws the figures for them all.
    language = language or languages.ENGLISH
    folders = {code: languages.folder(code) for code in (languages.ENGLISH, language)}
    first = f"book/{draft.stem}.html" if draft else "index.html"
    page = out.resolve() / folders[language] / first
    if draft and own:
        raise UserError("A draft has no exercises. Give --assignment without --chapter.")
    added, files = [load(folder) for folder in own], {}
    if added:
        from dlkit.course.site import lite, own_assignments

        files = own_assignments.handouts(added)
    sources, stamp = "" if draft else f"{_sources(files)}{pdf}{folders}", out / STAMP
    if stamp.exists() and stamp.read_text(encoding="utf-8") == sources + _listing(out):
        return page
    if pdf:
        from dlkit.course import pdf as printing

        printing.require_chromium()
    out.mkdir(parents=True, exist_ok=True)

    from jupyter_book.sphinx import build_sphinx

    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch, "html")
        settings = {
            "external_toc_path": str(resources.ROOT / "_toc.yml"),
            "latex_individualpages": False,
            "dlkit_languages": list(folders),
            "nb_execution_cache_path": str(pooch.os_cache("dlkit") / "book"),
            "nb_execution_raise_on_error": False,  # the warning shows the cell, and fails the build
        }
        settings |= _draft_settings(draft, Path(scratch)) if draft else {}
        for code, folder in folders.items():
            with languages.using(code):
                failure = build_sphinx(
                    resources.ROOT,
                    site / folder,
                    doctreedir=Path(scratch, code, "doctrees"),
                    noconfig=True,
                    path_config=resources.ROOT / "_config.yml",
                    confoverrides=settings | {"dlkit_pdf": pdf and not folder},
                    quiet=True,
                    warningiserror=True,
                    keep_going=True,
                )
                if failure:
                    raise UserError("The book did not build. The messages above say why.")
                if added:
                    lite.add(site / folder, added, files, own=True)
        if pdf:
            printed = {f"book/{draft.stem}": ""} if draft else printing.contents()
            printing.write(site, printed, site / resources.PDF)
        shutil.rmtree(out / "_figures", ignore_errors=True)  # named by content, so they pile up
        if not draft:  # or a withdrawn handout would stay, and so would an old translation
            for name in "lite", *languages.available()[1:]:
                shutil.rmtree(out / name, ignore_errors=True)
        shutil.copytree(site, out, dirs_exist_ok=True)
        # Without these, npm was missing or offline, and the next build should try it again.
        if (site / "lite").exists() and (site / "_static/vendor").exists():
            stamp.write_text(sources + _listing(out), encoding="utf-8")
    return page


def _sources(handouts: Mapping[str, bytes]) -> str:
    """A hash of the course, any handouts, the installed packages and the site's address."""
    packages = sorted(f"{each.name} {each.version}" for each in distributions())
    digest = hashlib.sha256(
        f"{sys.version} {packages} {colab.site_address()} {colab.link('')}".encode()
    )
    for name, file in wheel.contents().items():
        digest.update(name.encode() + b"\0" + file.read_bytes())
    for name, data in handouts.items():
        digest.update(name.encode() + b"\0" + data)
    return digest.hexdigest()


def _listing(site: Path) -> str:
    """A hash that changes if one of the site's files is added, written or removed."""
    files = sorted(file for file in site.rglob("*") if file.is_file() and file.name != STAMP)
    listing = [(file.relative_to(site).as_posix(), file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def _draft_settings(chapter: Path, scratch: Path) -> dict[str, Any]:
    root, page = "book/references", f"book/{chapter.stem}"
    toc = {"root": root, "subtrees": [{"numbered": 1, "entries": [{"file": page}]}]}
    (scratch / "_toc.yml").write_text(json.dumps(toc), encoding="utf-8")
    return {
        "external_toc_path": str(scratch / "_toc.yml"),
        "include_patterns": [f"{root}.md", f"{page}.md"],
        "suppress_warnings": ["myst.domains", "myst.xref_missing", "ref"],
        "dlkit_notebooks": False,
    }
