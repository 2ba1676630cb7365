"""Citations, numbered labels and links between pages, written out for a plain notebook."""

import re
from functools import cache
from pathlib import Path

from pybtex.backends.plaintext import Backend
from pybtex.database import BibliographyData
from pybtex.database.input.bibtex import Parser
from pybtex.richtext import Text
from pybtex.style.formatting.plain import Style

from dlkit import languages, resources
from dlkit.course import pages
from dlkit.languages import _

#: The landing page's place is taken by the welcome notebook.
WELCOME = "start-here.ipynb"

_FIGURE = re.compile(r"^(?:`{3,}|:{3,})\{caption\} *(\S+)", re.MULTILINE)
_EQUATION = re.compile(r"\$\$ *\(([\w:-]+)\) *$", re.MULTILINE)
_SECTION = re.compile(r"^\(([\w:-]+)\)=\n+(?:#+ (.+))?", re.MULTILINE)
# Made once: each time that pybtex looks a part up by name, it reads every installed package's list.
_STYLE, _PLAIN = Style(), Backend()


class References:
    """Resolves one page's references, and remembers what it cites."""

    def __init__(self, page: Path) -> None:
        self.page = page
        self._entries = _parsed((resources.BOOK / "references.bib").read_text("utf-8")).entries
        self._cited: set[str] = set()
        self._labels: dict[str, str] = {}
        self._sections: dict[str, str] = {}
        self._anchors: dict[str, str] = {}
        for other in resources.BOOK.glob("*.md"):
            text = other.read_text(encoding="utf-8")
            chapter = other.name[:2].lstrip("0")
            say = languages.passage(f"book/{other.stem}")
            for pattern, form in ((_FIGURE, _("Figure {}.{}")), (_EQUATION, "({}.{})")):
                for number, label in enumerate(pattern.findall(text), 1):
                    self._labels[label] = form.format(chapter, number)
            for label, heading in _SECTION.findall(text):
                self._sections[label] = f"{_notebook(other.stem)}{_anchor(say(heading))}"
            for anchor, heading in pages.headings(text).items():
                self._anchors[f"{other.stem}#{anchor}"] = _anchor(say(heading))
        say = languages.passage(f"book/{page.stem}")
        for anchor, heading in pages.headings(page.read_text(encoding="utf-8")).items():
            self._sections.setdefault(anchor, _anchor(say(heading)))

    def label(self, name: str) -> str:
        """The site's name for a figure or an equation, such as "Figure 2.1" or "(2.1)"."""
        if name not in self._labels:
            raise ValueError(f"{self.page.name} refers to {name!r}, which nothing is labelled.")
        return self._labels[name]

    def resolve(self, text: str) -> str:
        """`text` with its roles, equation labels and links in plain Markdown."""
        text = re.sub(r"^\([\w:-]+\)=\n", "", text, flags=re.MULTILINE)
        text = _EQUATION.sub(lambda m: f"\\tag{{{self.label(m[1])[1:-1]}}}\n$$", text)
        text = re.sub(r"\{(?:numref|eq)\}`([^`]+)`", lambda m: self.label(m[1]), text)
        text = re.sub(r"\{cite(?::([pt]))?\}`([^`]+)`", self._cite, text)
        text = re.sub(r"\]\(([\w-]+)\.md(#[\w-]+)?\)", self._link, text)
        return re.sub(r"\]\(#([\w:-]+)\)", lambda m: f"]({self._sections.get(m[1], '#')})", text)

    def bibliography(self) -> str:
        """A list of the works cited so far."""
        entries = _STYLE.format_entries([self._entries[key] for key in sorted(self._cited)])
        return "\n".join(f"- {entry.text.render(_PLAIN)}" for entry in entries)

    def _link(self, match: re.Match[str]) -> str:
        return f"]({_notebook(match[1])}{self._anchors.get(f'{match[1]}{match[2]}', '')})"

    def _cite(self, match: re.Match[str]) -> str:
        keys = [key.strip() for key in match[2].split(",")]
        self._cited.update(keys)
        works = [(self._authors(key), self._entries[key].fields["year"]) for key in keys]
        if match[1] == "t":
            return "; ".join(f"{authors} ({year})" for authors, year in works)
        return "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"

    def _authors(self, key: str) -> str:
        people = self._entries[key].persons
        names = [
            " ".join(p.prelast_names + p.last_names)
            for p in people.get("author") or people["editor"]
        ]
        a, b = (names * 2)[:2]
        latex = {1: "{a}", 2: _("{a} and {b}")}.get(len(names), _("{a} et al.")).format(a=a, b=b)
        return Text.from_latex(latex).render(_PLAIN)


@cache
def _parsed(bibtex: str) -> BibliographyData:
    return Parser().parse_string(bibtex)


def _anchor(heading: str) -> str:
    """Jupyter spells a heading's anchor with its capitals and punctuation."""
    return "#" + heading.replace(" ", "-")


def _notebook(stem: str) -> str:
    if stem == "references":
        return _anchor(_("References"))
    return f"../{WELCOME}" if stem == "index" else f"{stem}.ipynb"
