"""The course in other languages. docs/translating.md says how they are kept.

Everything is computed, stored and graded in English. `_` translates a finished sentence as it is
shown, so no mark can depend on the language.

>>> with using("zh"):
...     _("Chapter 4")
'第 4 章'
"""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from dlkit import resources
from dlkit.errors import UserError
from dlkit.languages import catalogue
from dlkit.languages.phrasebook import Phrasebook

ENGLISH, VARIABLE = "en", "DLKIT_LANG"
_chosen: ContextVar[str | None] = ContextVar("language", default=None)


def available() -> list[str]:
    """The languages' codes, English first."""
    return [ENGLISH, *sorted(f.parent.name for f in resources.TRANSLATIONS.glob("*/language.toml"))]


def named(code: str) -> str:
    """The course's code for a language, which may be given with its region.

    >>> named("zh-CN"), named("en_GB.UTF-8")
    ('zh', 'en')
    """
    language = code.strip().lower().replace("-", "_").partition("_")[0]
    if language not in available():
        raise UserError(f"The course has no language {code!r}, only {', '.join(available())}.")
    return language


def current() -> str:
    """The language of the enclosing `using`, or else of DLKIT_LANG, or else English."""
    return _chosen.get() or (named(code) if (code := os.environ.get(VARIABLE)) else ENGLISH)


def choose(code: str | None) -> str | None:
    """Set the language of this process, and of those that it starts. None changes nothing."""
    if code:
        os.environ[VARIABLE] = named(code)
    return code and named(code)


@contextmanager
def using(code: str | None) -> Iterator[None]:
    """Show everything in this language within the block. None changes nothing."""
    token = _chosen.set(named(code) if code else current())
    try:
        yield
    finally:
        _chosen.reset(token)


def settings(language: str | None = None) -> dict[str, Any]:
    """A language's `language.toml`."""
    language = language or current()
    if language == ENGLISH:
        return {"name": "English", "tag": "en", "locale": "en"}
    file = resources.TRANSLATIONS / language / "language.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


def folder(language: str | None = None) -> str:
    """Where a language's pages are in the site, and its notebooks on GitHub.

    >>> folder("en"), folder("zh")
    ('', 'zh/')
    """
    language = language or current()
    return "" if language == ENGLISH else f"{language}/"


def passage(name: str) -> Callable[[str], str]:
    """Looks whole passages up in this catalogue. One that is pending stays in English."""
    known = catalogue.read(current(), name).phrases
    return lambda english: known.get(english, english)


def translate(text: str, *catalogues: str) -> str:
    """A message in the current language, with whatever was put into its fields."""
    language = current()
    return text if language == ENGLISH else _phrasebook(language, catalogues).translate(text)


def _(text: str) -> str:
    """A message of the site, the exams or the commands. It may be an f-string."""
    return translate(text, "interface")


def N_(text: str) -> str:
    """Marks a word that is translated later, as part of a sentence."""
    return text


@cache
def _phrasebook(language: str, catalogues: tuple[str, ...]) -> Phrasebook:
    phrases: dict[str, str] = {}
    templates: dict[str, str] = {}
    for name in reversed(catalogues):
        phrases |= catalogue.read(language, name).phrases
        templates |= catalogue.read(language, name).templates
    return Phrasebook(phrases, templates, settings(language)["joints"])
