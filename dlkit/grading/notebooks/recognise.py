"""Telling which assignment a notebook answers, whatever has been done to it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from dlkit import languages
from dlkit.formats import check_version
from dlkit.grading.checks import recording

#: Of the `dlkit` key in a notebook's metadata.
NOTEBOOK_VERSION = 1

_BEGIN = re.compile(
    r"""^[ \t]*(?:\w+\.)*begin\(\s*["']([^"'/\\\n]{1,100})["']\s*[,)]""", re.MULTILINE
)
_LANG = re.compile(r"""^[ \t]*(?:\w+\.)*begin\([^()\n]{1,120}\blang=["'](\w+)""", re.MULTILINE)
_DEFINES = re.compile(r"^(?:(?:def|class)[ \t]+(\w+)|(\w+)[ \t]*=)", re.MULTILINE)


def recognise(
    notebook: Mapping[str, Any], extra: Mapping[str, Iterable[str]] | None = None
) -> str | None:
    """The name of the notebook's assignment, or None if nothing tells.

    The evidence is its `begin(...)` call, its metadata, and the names that it defines. `extra`
    gives the exercises of private assignments. A name that is not known may be returned.
    """
    known = {**_course_exercises(), **{name: set(names) for name, names in (extra or {}).items()}}
    code = "\n".join(cell_texts(notebook, "code"))
    defined = {name for pair in _DEFINES.findall(code) for name in pair}
    claims = [*_BEGIN.findall(code)[::-1], *_stated(notebook)]
    for claim in claims:
        if claim not in known or known[claim] & defined:
            return claim
    # Last week's notebook, emptied and reused, still claims to be last week's.
    return best_match(defined, known) or next(iter(claims), None)


def language_of(notebook: Mapping[str, Any]) -> str:
    """The language that a notebook was handed out in, by its `begin(...)` call or its metadata."""
    claims = _LANG.findall("\n".join(cell_texts(notebook, "code")))
    match notebook:
        case {"metadata": {"dlkit": {"language": str(language)}}}:
            claims.append(language)
    return next((code for code in claims if code in languages.available()), languages.ENGLISH)


def best_match(defined: Iterable[str], known: Mapping[str, Iterable[str]]) -> str | None:
    """The one assignment that has more of its exercises among `defined` than any other.

    >>> best_match({"f", "g"}, {"first": ["f", "g"], "second": ["f", "h"]})
    'first'
    """
    defined = set(defined)
    ranked = Counter(name for name in known for _ in defined.intersection(known[name])).most_common(
        2
    )
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None
    return ranked[0][0]


def is_worked_copy(name: str) -> bool:
    """Whether a file is named as the site and `dlkit release --solved` name the worked copy.

    >>> is_worked_copy("03-xor-worked (1).ipynb"), is_worked_copy("03-xor-new.ipynb")
    (True, False)
    """
    return bool(re.search(r"-(worked|solved)( ?\(\d+\))?\.ipynb$", name))


def cell_texts(notebook: Mapping[str, Any], *kinds: str) -> list[str]:
    """The text of each cell of those kinds. Whatever is not a cell is passed over."""
    cells = notebook.get("cells")
    texts = []
    for cell in cells if isinstance(cells, list) else []:
        if isinstance(cell, dict) and cell.get("cell_type") in kinds:
            text = cell.get("source")
            texts.append("".join(map(str, text)) if isinstance(text, list) else str(text or ""))
    return texts


def _stated(notebook: Mapping[str, Any]) -> list[str]:
    match notebook:
        case {"metadata": {"dlkit": {"version": int(version)}}}:
            check_version("This notebook", version, NOTEBOOK_VERSION)
    match notebook:
        case {"metadata": {"dlkit": {"assignment": str(name)}}} if re.fullmatch(r"[^/\\]+", name):
            return [name]
    return []


@cache
def _course_exercises() -> dict[str, set[str]]:
    return {found.name: set(found.stored) for found in recording.available()}
