"""A learner's own copy of the course: the notebooks, and JupyterLab opened on them."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from dlkit import languages, resources
from dlkit.course import pages
from dlkit.course.flatten import flatten, notebook
from dlkit.course.references import WELCOME
from dlkit.files import write_atomically
from dlkit.grading.checks.assignment import load
from dlkit.grading.notebooks import recognise
from dlkit.grading.notebooks.generate import dumps, student_notebook
from dlkit.grading.notebooks.recognise import cell_texts, is_worked_copy
from dlkit.languages import N_, _

#: Pages that only the site has. A notebook lists its own references.
SITE_ONLY = ("index", "references", "api", "plan")

_WELCOME = N_("""\
# Deep Learning, Rebuilt

Welcome. This folder is your own copy of the course, so change anything you like. Read a chapter,
run it, and then do its exercises.

| | Read and run | Then practise |
|--:|:--|:--|
{rows}

In the [projects](chapters/projects.ipynb), shown in bold, you build a library of your own.
At the end comes [the capstone project](chapters/capstone.ipynb). The
[notation](chapters/notation.ipynb) page lists the symbols, and the
[glossary](chapters/glossary.ipynb) the terms. If a network will not learn, see
[Why won't my network train?](chapters/troubleshooting.ipynb)

## How it works

- **Shift+Enter** runs a cell. In a chapter, start with **Run ▸ Run All Cells**: it draws the
  figures and wakes their controls.
- In the exercises, write your answer and run the `check(...)` cell under it. It says what is wrong,
  and `hint(...)` helps when you are stuck. The last cell adds up your score.
- `dlkit check .` in a terminal shows your points by chapter.
- To come back, run `dlkit start` on this folder again. It never overwrites a notebook. For a fresh
  copy of one, rename yours first. If an assignment has changed, its new copy appears beside yours,
  with `-new` in its name.
- If something does not work, run `dlkit doctor` in a terminal.
""")
_NEW_COPY = N_("""\
**This is a new copy.** The notebook has changed since you were given [{0}]({0}), which is as you \
left it. Carry on in either, and copy across any answers that you want to keep.""")


@dataclass
class Prepared:
    """What `prepare` did. `offered` maps each notebook that has changed to its new copy."""

    added: int
    kept: int
    offered: dict[str, str]


def chapter_notebooks() -> dict[str, str]:
    """The text of each page as a notebook, by its path in a learner's folder."""
    return {name: _as_notebook(page) for name, page in _pages().items()}


def _pages() -> dict[str, Path]:
    every = sorted(resources.BOOK.glob("*.md"))
    return {f"chapters/{page.stem}.ipynb": page for page in every if page.stem not in SITE_ONLY}


def _as_notebook(page: Path) -> str:
    return nbformat.writes(flatten(page)) + "\n"


def prepare(folder: Path) -> Prepared:
    """Add the notebooks that `folder` lacks, and a new copy beside each that is out of date.

    That goes for the assignments and the welcome page. No file is ever replaced.
    """
    followed = {WELCOME: nbformat.writes(_welcome()) + "\n"}
    for file in sorted(resources.EXERCISES.glob("*.ipynb")):
        followed[f"exercises/{file.name}"] = _exercises(file)
    sources = _pages()
    wanted = [*followed, *sources]
    missing = [name for name in wanted if not os.path.lexists(folder / name)]
    for name in missing:
        write_atomically(folder / name, followed.get(name) or _as_notebook(sources[name]))
    offered = {
        name: copy.relative_to(folder).as_posix()
        for name, text in followed.items()
        if (copy := _offer(folder / name, json.loads(text)))
    }
    return Prepared(len(missing), len(wanted) - len(missing), offered)


def language_of(folder: Path) -> str | None:
    """The language that a learner's folder was started in, if it has been."""
    with suppress(OSError, ValueError, AttributeError):
        return recognise.language_of(json.loads((folder / WELCOME).read_bytes()))
    return None


def _exercises(english: Path) -> str:
    """The English notebooks are kept ready, which saves loading every assignment."""
    if languages.current() == languages.ENGLISH:
        return english.read_text(encoding="utf-8")
    return dumps(student_notebook(load(english.stem), language=languages.current()))


def _offer(own: Path, latest: dict[str, Any]) -> Path | None:
    """Write `latest` beside `own`, unless the learner has it under that name or a longer one."""
    copies = own.parent.glob(f"{own.stem}*.ipynb")
    if any(_is_current(file, latest) for file in copies if not is_worked_copy(file.name)):
        return None
    names = (own.with_stem(f"{own.stem}-new{f'-{n}' if n > 1 else ''}") for n in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    note = v4.new_markdown_cell(_(_NEW_COPY).format(own.name), id="new-copy")
    write_atomically(copy, json.dumps(latest | {"cells": [note, *latest["cells"]]}, indent=1))
    return copy


def _is_current(file: Path, latest: dict[str, Any]) -> bool:
    """Told by its edition or, where it has none, by whether it holds all that `latest` gives."""
    try:
        theirs = json.loads(file.read_bytes())
        edition = theirs["metadata"].get("dlkit", {}).get("edition")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
    if edition:
        return bool(edition == latest["metadata"].get("dlkit", {}).get("edition"))
    # The learner writes in the answers, and how a notebook starts is no part of the assignment.
    others = ("answer-", "written-", "setup-", "given-how-to")
    given = {"cells": [cell for cell in latest["cells"] if not cell["id"].startswith(others)]}
    return set(cell_texts(given, "markdown", "code")) <= set(cell_texts(theirs, "markdown", "code"))


def lab_arguments(folder: Path, *, browser: bool, first: str = WELCOME) -> list[str]:
    """JupyterLab's arguments for opening `folder` on the notebook `first`."""
    return [
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{first}",
        "--allow-root",  # containers often have no other user; the token still guards the server
        *([] if browser else ["--no-browser"]),
    ]


def open_lab(folder: Path, *, browser: bool, first: str = WELCOME) -> None:
    """Run JupyterLab on `folder` until it is stopped."""
    from jupyter_server.services.kernels.kernelmanager import MappingKernelManager
    from jupyterlab.labapp import LabApp

    # So that JupyterLab's terminals find `dlkit` even if its environment was never activated.
    os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ.get("PATH", "")
    arguments = lab_arguments(folder, browser=browser, first=first)
    if hasattr(MappingKernelManager, "transport_encryption"):  # or recent kernels print a warning
        arguments.append("--MappingKernelManager.transport_encryption=auto")
    os.chdir(folder)  # where its terminals open
    LabApp.launch_instance(arguments)


def _welcome() -> NotebookNode:
    rows = "\n".join(
        f"| {int(page.name[:2])} | [{pages.title(page)}](chapters/{page.stem}.ipynb) "
        f"| {_(', then ').join(_practice(page))} |"
        for page in pages.chapters()
    )
    text = _(_WELCOME).format(rows=rows)
    welcome = notebook([v4.new_markdown_cell(text)])
    welcome.metadata["dlkit"] = {"edition": hashlib.sha256(text.encode()).hexdigest()[:12]}
    if languages.current() != languages.ENGLISH:
        welcome.metadata["dlkit"]["language"] = languages.current()
    return welcome


def _practice(chapter: Path) -> list[str]:
    """Links to a chapter's exercises, and to any project that follows it."""
    names = {chapter.stem: _("Exercises")}
    names |= {
        folder.name: f"**{pages.project_title(folder)}**" for folder in pages.projects(chapter)
    }
    return [f"[{text}](exercises/{stem}.ipynb)" for stem, text in names.items()]
