"""From a deck's Markdown to its slides."""

import re
from dataclasses import dataclass, field
from html import escape

from bs4 import Tag

from dlkit.course.slides.borrowing import Chapter
from dlkit.errors import UserError
from dlkit.exams.markup import for_mathjax, inline, renderer

with_tex = renderer(for_mathjax, curly_quotes=True)  # as the chapters have
_NOTES = re.compile(r"^> (\d+) min\. (.+)", re.MULTILINE | re.DOTALL)
_BORROWED = re.compile(r"^@(\w+) (.+)$", re.MULTILINE)
_PAUSE = re.compile(r"^\.\.\.$", re.MULTILINE)


@dataclass
class Slide:
    """Its parts are HTML. A figure stands beside the steps, which appear one after another."""

    title: str
    minutes: int
    notes: str
    figure: str = ""
    steps: list[str] = field(default_factory=list)
    is_vote: bool = False


def read(text: str, chapter: Chapter) -> list[Slide]:
    """The first slide's heading is the line under the chapter's title."""
    slides = []
    for section in re.split(r"^##? ", text, flags=re.MULTILINE)[1:]:
        title, _, body = section.partition("\n")
        try:
            slides.append(_slide(title, body, chapter))
        except UserError as error:
            raise UserError(f'On the slide "{title}": {error}') from None
    return slides


def _slide(title: str, text: str, chapter: Chapter) -> Slide:
    notes = _NOTES.search(text)
    if not notes:
        raise UserError('It needs notes for the speaker, as in "> 2 min. What to say."')
    said, body = re.sub(r"\n> ?", "\n", notes[2]), text[: notes.start()]
    # The speaker's window cannot typeset, so notes are in words.
    slide, answer = Slide(inline(with_tex(title)), int(notes[1]), with_tex(said)), ""
    for step in _PAUSE.split(body):
        first, *rest = _BORROWED.split(step)
        html = with_tex(first)
        for kind, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            part = chapter.take(kind, name)
            if kind == "figure":
                slide.figure = _figure(part)
            elif kind == "predict":
                slide.is_vote, answer = True, str(part.select(".answer")[0])
                html += "".join(map(str, part.select(":scope > :not(details, .eyebrow)")))
            else:
                html += str(_unfolding(part))
            html += with_tex(after)
        slide.steps += [html] if html.strip() or not slide.steps else []
    slide.steps += [answer] if answer else []
    own = "" if slide.is_vote else _BORROWED.sub("", body)  # a vote's wrong choices are its own
    chapter.require_numbers(f"{title} {own} {said}")
    return slide


def _figure(figure: Tag) -> str:
    """The picture, with its number and its download. The speaker says what the caption does."""
    number = figure.select(".caption-number")[0].get_text()
    link = "".join(map(str, figure.select("a[download]")))
    return f"{figure.select('.picture')[0]}<figcaption>{escape(number)}{link}</figcaption>"


def _unfolding(part: Tag) -> Tag:
    """A derivation's lines and a list's items come one at a time. Folded code is left out."""
    if r"\begin{aligned}" in part.get_text():
        part["data-unfolds"] = ""
    for item in part.select(":scope > li")[1:]:
        item["class"] = "fragment"
    for folded in part.select("details"):
        folded.decompose()
    return part
