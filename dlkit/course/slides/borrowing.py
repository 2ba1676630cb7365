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
    """A deck names its parts by their English, so a translated `page` comes with its `original`."""

    def __init__(self, page: str, source: str, original: str | None = None) -> None:
        self.article = _article(page)
        self._original = self.article if original in (None, page) else _article(original)
        self.title = self.article.select("h1")[0].get_text()
        self._numbers = set(_NUMBER.findall(source.replace("{,}", ",")))

    def take(self, kind: str, name: str) -> Tag:
        """The one part of this kind whose label is `name`, or whose text has those words."""
        if kind not in KINDS:
            raise UserError(f"@{kind} is none of @{', @'.join(KINDS)}.")
        among, inner = KINDS[kind]
        parts = list(zip(self._original.select(among), self.article.select(among), strict=True))
        found = [pair for pair in parts if pair[0].get("id") in (name, f"equation-{name}")]
        found = found or [pair for pair in parts if _plain(name) in _plain(pair[0].get_text())]
        if len(found) != 1 or (inner and not found[0][1].select_one(inner)):
            raise UserError(f'"@{kind} {name}" fits {len(found)} places in the chapter, not one.')
        english, shown = found[0]
        if kind == "sentence":
            return _sentence(english, shown, name)
        return copy(shown.select(inner)[0] if inner else shown)

    def require_numbers(self, text: str) -> None:
        """A number typed on a slide has to be one that the chapter's author typed too."""
        strange = set(_NUMBER.findall(text)) - self._numbers
        if strange and self.article is self._original:  # a translation is held to its English
            raise UserError(
                f"The chapter's text has no {', '.join(sorted(strange))}. "
                "Take a computed number with @sentence, @output or @table."
            )


def _plain(text: str) -> str:
    return re.sub(r"\s", "", text).replace("’", "'")


def _article(page: str) -> Tag:
    article = BeautifulSoup(unbroken(page), "html.parser").select("article.bd-article")[0]
    for unwanted in article.select(
        ".headerlink, .eqno, .section-number, .in-dark, source, .stacked, .sd-dropdown"
    ):
        unwanted.decompose()
    for link in article.select("a:not([download])"):
        link.unwrap()
    return article


def _sentence(english: Tag, shown: Tag, words: str) -> Tag:
    """The sentence with these words. Of a translation, the one that has most of its numbers."""
    wanted = next((s for s in _sentences(english) if _plain(words) in _plain(s.get_text())), None)
    if not wanted:
        raise UserError(f'"{words}" runs over the end of a sentence.')
    if english is shown:
        return wanted
    return max(_sentences(shown), key=lambda sentence: len(_digits(sentence) & _digits(wanted)))


def _sentences(paragraph: Tag) -> list[Tag]:
    parts = re.split(r"(?<=[.?!])\s+(?=[A-Z(<])|(?<=[。？！])", paragraph.decode_contents())
    return [BeautifulSoup(f"<p>{html}</p>", "html.parser").select("p")[0] for html in parts]


def _digits(sentence: Tag) -> set[str]:
    return set(re.findall(r"\d+", sentence.get_text()))
