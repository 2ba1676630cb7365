"""Citations that read "Rosenblatt (1958)" and "(Rosenblatt, 1958)", as they do in the notebooks."""

import re
from dataclasses import dataclass, field

from sphinx.application import Sphinx
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle, PersonStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from dlkit import languages
from dlkit.languages import _


def _round() -> BracketStyle:
    left, between, right = re.split(r"\{\w+\}", _("({one}; {another})"))
    return BracketStyle(left=left, right=right, sep=between, sep2=between, last_sep=between)


def _people() -> PersonStyle:
    if languages.current() == languages.ENGLISH:
        return PersonStyle()
    pair, many = (re.split(r"\{\w\}", text)[1] for text in (_("{a} and {b}"), _("{a} et al.")))
    return PersonStyle(sep2=pair, other=many)


@dataclass
class RoundBrackets(AuthorYearReferenceStyle):
    bracket_parenthetical: BracketStyle = field(default_factory=_round)
    bracket_textual: BracketStyle = field(default_factory=_round)
    person: PersonStyle = field(default_factory=_people)


def setup(app: Sphinx) -> None:
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round", RoundBrackets)
