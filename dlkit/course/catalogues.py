"""Which English each catalogue of translations holds, and keeping the catalogues up to date."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import yaml

from dlkit import resources
from dlkit.course import api, scoreboard_plots
from dlkit.exams.sources import BANK
from dlkit.experiments import experiment, records
from dlkit.languages import literals, passages
from dlkit.languages.literals import Message

#: The guides that are translated. The rest of the manual is not.
GUIDES = ("README.md", "docs/learners.md", "docs/instructors.md")
_CODE_CELL = re.compile(r"(?ms)^```(?:python|\{code-cell\} ipython3)\n(?::.*?\n)*(.*?)^```$")


def english() -> dict[str, list[Message]]:
    """The messages of each catalogue, by the catalogue's name."""
    root, package = resources.ROOT, resources.PACKAGE
    found: dict[str, Iterable[Message]] = {}
    pages, sheets = sorted(root.glob("book/*.md")), sorted(root.glob("solutions/*/notebook.md"))
    for file in (*pages, *(root / guide for guide in GUIDES)):
        found[file.relative_to(root).with_suffix("").as_posix()] = _prose(file, passages.page)
    for file in sorted(root.glob("book/slides/*.md")):
        found[f"slides/{file.stem}"] = _prose(file, passages.deck)
    for file in sorted(BANK.glob("*/*.en.md")):
        found[f"questions/{file.name.removesuffix('.en.md')}"] = _prose(file, passages.questions)
    for file in sheets:
        found[f"exercises/{file.parent.name}"] = _prose(file, passages.page)
        checks = _read([file.with_name("checks.py")], literals.unmarked)
        # An exercise may be called `train`, and its name is code.
        names = re.findall(r"(?m)^(?:def|class) (\w+)", file.read_text(encoding="utf-8"))
        found[f"checks/{file.parent.name}"] = [m for m in checks if m.text not in names]

    def files(pattern: str, *folders: str) -> list[Path]:
        return [file for folder in folders for file in sorted((package / folder).rglob(pattern))]

    found["figures"] = [
        *_read(files("*.py", "figures", "viz"), literals.unmarked),
        *_read([package / "data/signs.py", package / "cluster/results.py"], literals.unmarked),
        *_read([*pages, *sheets], _in_cells),
    ]
    found["experiments"] = [
        *_read(files("*.py", "experiments"), literals.unmarked),
        *map(Message, _in_records()),
    ]
    found["grading"] = [
        *_read(files("*.py", "grading"), literals.in_sentences),
        *_read(files("*.html", "grading"), literals.in_template),
    ]
    found["interface"] = [
        *_read(files("*.py", "course", "exams", "cli"), literals.marked),
        *_read(files("*.html", "course", "exams"), literals.in_template),
        *_read(files("*.js", "course", "viz"), literals.in_script),
        *_read([root / "_config.yml", root / "_toc.yml"], _in_settings),
    ]
    found["api"] = map(Message, _docstrings())
    return {name: _distinct(messages) for name, messages in found.items()}


def _distinct(messages: Iterable[Message]) -> list[Message]:
    return list({message.text: message for message in messages}.values())


def _read(files: Iterable[Path], find: Callable[[str], Iterable[Message]]) -> list[Message]:
    return [message for file in files for message in find(file.read_text(encoding="utf-8"))]


def _prose(file: Path, rewrite: Callable[[str, passages.Say], str]) -> list[Message]:
    found: list[Message] = []
    rewrite(file.read_text(encoding="utf-8"), partial(_note, found))
    return found


def _note(found: list[Message], passage: str) -> str:
    found.append(Message(passage))
    return passage


def _in_cells(page: str) -> Iterator[Message]:
    for code in _CODE_CELL.findall(page):
        yield from literals.unmarked(re.sub(r"(?s) *### BEGIN STARTER.*?### END STARTER", "", code))


def _in_settings(text: str) -> Iterator[Message]:
    """The values of a YAML file that begin as a sentence does."""
    values = (event.value for event in yaml.parse(text) if isinstance(event, yaml.ScalarEvent))
    return (Message(value) for value in values if re.match("(<p>)?[A-Z]", value))


def _in_records() -> Iterator[str]:
    """The labels of the published runs, as the code of their day wrote them."""
    for record in filter(None, map(records.published, experiment.NAMES)):
        yield from (*record.metrics, *scoreboard_plots.families(record))


def _docstrings() -> Iterator[str]:
    def of(entry: api.Entry) -> list[str]:
        return [entry.doc, *(doc for member in entry.members for doc in of(member))]

    for module in api.MODULES:
        docs = [doc for entry in api.entries(module) for doc in of(entry)]
        for doc in (import_module(module).__doc__ or "", *docs):
            for kind, texts in api.blocks(doc):
                yield from texts if kind in ("paragraph", "list") else ()
