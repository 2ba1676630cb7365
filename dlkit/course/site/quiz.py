"""The "Test yourself" at the end of each chapter. Python draws the variants, and `quiz.js` asks."""

import json
import re
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from dlkit.course.site import translation
from dlkit.course.site.directives import BookDirective, html
from dlkit.exams import sources
from dlkit.exams.markup import inline, renderer
from dlkit.files import write_atomically
from dlkit.languages import _, scripts

VARIANTS = 30


class Quiz(BookDirective):
    """A button that loads this chapter's questions."""

    def run(self) -> list[nodes.Node]:
        return [html(box(_chapter(self.env.docname)))]


def box(chapter: int) -> str:
    about = _(
        "Take a pencil. Each question takes a few minutes, comes with new numbers when you ask "
        "again, and shows its worked solution."
    )
    return (
        f'<div class="quiz" data-questions="../_static/questions/{chapter}.js">'
        f'<p>{about}</p><button class="quiz-main">{_("Start")}</button>'
        f'<p role="alert"></p><noscript>{_("The questions need JavaScript.")}</noscript></div>'
        '<script defer src="../_static/quiz.js"></script>'
    )


def breakable(tex: str) -> list[str]:
    """A formula cut after each outer sign. MathJax breaks no lines, and a phone's are short.

    >>> breakable("y = (a + b) - c")
    ['y = {}', '(a + b) - {}', 'c']
    """
    if len(tex) < 15 or r"\left" in tex or r"\begin" in tex:
        return [tex]
    parts = [""]
    for piece in re.split(r"(?<= [-+=] )", tex):
        if not parts[-1] or sum(map(parts[-1].count, "({")) > sum(map(parts[-1].count, ")}")):
            parts[-1] += piece
        else:
            parts[-1] += "{}"  # an empty operand keeps the space after the sign
            parts.append(piece)
    return parts


_block = renderer(
    lambda tex: '</span><wbr><span class="math inline">'.join(
        rf"\({escape(part)}\)" for part in breakable(tex)
    )
)


def questions(chapter: int) -> list[list[dict[str, Any]]]:
    """The variants of each of a chapter's questions, as HTML."""
    return [
        [
            {
                "ask": _block(variant.ask),
                "choices": [
                    [inline(_block(c.text)), c.right, inline(_block(c.mistake))]
                    for c in variant.choices
                ],
                "steps": [inline(_block(step)) for step in variant.steps],
            }
            for variant in {v.ask: v for v in question.variants(VARIANTS, "practice")}.values()
        ]
        for question in sources.load(sources.chapters()[chapter])
    ]


def publish(site: Path, chapters: list[int]) -> None:
    for chapter in chapters:
        # A script, not JSON, so that a page opened from disk can load it.
        script = f"window.QUESTIONS = {json.dumps(questions(chapter), ensure_ascii=False)};\n"
        write_atomically(site / f"_static/questions/{chapter}.js", script)
    scripts.publish(Path(__file__).with_suffix(".js"), site / "_static")


def _chapter(page: str) -> int:
    """The number of a page that has questions, or else 0."""
    number = re.match(r"book/(\d\d)-", page)
    return int(number[1]) if number and int(number[1]) in sources.chapters() else 0


def _add_section(_app: Sphinx, page: str, source: list[str]) -> None:
    """It is added here because only the site can ask: a chapter's notebook has no use for it."""
    if _chapter(page):
        title = translation.heading("Test yourself", _("Test yourself"))
        source[0] += f"\n\n## {title}\n\n```{{quiz}}\n```\n"


def _publish(app: Sphinx, error: Exception | None) -> None:
    if not error:
        publish(Path(app.outdir), [*filter(None, map(_chapter, app.env.found_docs))])


def setup(app: Sphinx) -> None:
    app.add_directive("quiz", Quiz)
    app.connect("source-read", _add_section)
    app.connect("build-finished", _publish)
