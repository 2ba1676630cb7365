"""What a slide takes from its chapter's built page, so that the two cannot disagree."""

import re
from copy import copy

from bs4 import BeautifulSoup, Tag

from dlkit.errors import UserError
from dlkit.exams.markup import unbroken

#: For each `@kind`, the parts of the page that it chooses among, and what it shows of one.
KINDS = {
    "figure": ("figure", None),
    "equation": ("div.math", None),
    "predict": (".predict", None),
    "code": ("div.cell, div.source", None),
    "output": ("div.cell", ".cell_output"),
    "table": ("table", None),
    "box": ("div.admonition", "ol, ul"),
    "sentence": ("p:not(figcaption p)", None),
}
#: A figure that was measured or worked out, as against a small count.
_NUMBER = re.compile(r"\d[\d,]*\.\d+|\d[\d,]{2,}\d|\d{3}|\d+(?=%)")


class Chapter:
    def __init__(self, page: str, source: str) -> None:
        self.article = BeautifulSoup(unbroken(page), "html.parser").select("article.bd-article")[0]
        for unwanted in self.article.select(
            ".headerlink, .eqno, .section-number, .in-dark, source, .stacked, .sd-dropdown"
        ):
            unwanted.decompose()
        for link in self.article.select("a:not([download])"):
            link.unwrap()
        self.title = self.article.select("h1")[0].get_text()
        self._numbers = set(_NUMBER.findall(source.replace("{,}", ",")))

    def take(self, kind: str, name: str) -> Tag:
        """The one part of this kind whose label is `name`, or whose text has those words."""
        if kind not in KINDS:
            raise UserError(f"@{kind} is none of @{', @'.join(KINDS)}.")
        among, inner = KINDS[kind]
        parts = self.article.select(among)
        found = [part for part in parts if part.get("id") in (name, f"equation-{name}")]
        found = found or [part for part in parts if _plain(name) in _plain(part.get_text())]
        if len(found) != 1 or not (shown := found[0].select_one(inner) if inner else found[0]):
            raise UserError(f'"@{kind} {name}" fits {len(found)} places in the chapter, not one.')
        return _sentence(shown, name) if kind == "sentence" else copy(shown)

    def require_numbers(self, text: str) -> None:
        """A number typed on a slide has to be one that the chapter's author typed too."""
        if strange := set(_NUMBER.findall(text)) - self._numbers:
            raise UserError(
                f"The chapter's text has no {', '.join(sorted(strange))}. "
                "Take a computed number with @sentence, @output or @table."
            )


def _plain(text: str) -> str:
    return re.sub(r"\s", "", text).replace("’", "'")


def _sentence(paragraph: Tag, words: str) -> Tag:
    for html in re.split(r"(?<=[.?!])\s+(?=[A-Z(<])", paragraph.decode_contents()):
        sentence = BeautifulSoup(f"<p>{html}</p>", "html.parser").select("p")[0]
        if _plain(words) in _plain(sentence.get_text()):
            return sentence
    raise UserError(f'"{words}" runs over the end of a sentence.')
