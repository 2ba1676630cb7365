"""A question's Markdown as HTML. Any HTML in the prose stays text."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from dlkit.mathml import to_mathml

_STRANDED = re.compile(
    r'<span class="math [^"]*">(?:(?!</span>).)*</span>[,.;:?，。；：？、]', re.DOTALL
)


def renderer(mathematics: Callable[[str], str], curly_quotes: bool = False) -> Callable[[str], str]:
    """A function from Markdown to HTML, given one from TeX to HTML."""
    parser = MarkdownIt("commonmark", {"html": False, "typographer": curly_quotes})
    parser.disable("image").enable("smartquotes")
    parser.use(dollarmath_plugin, allow_labels=False, renderer=lambda tex, _: mathematics(tex))
    return cache(lambda text: unbroken(parser.render(text)))


def inline(paragraph: str) -> str:
    """What is inside the one paragraph that a line of Markdown becomes."""
    return paragraph.strip().removeprefix("<p>").removesuffix("</p>")


def unbroken(html: str) -> str:
    """Tie each formula to the comma after it, which a browser might strand on the next line."""
    return _STRANDED.sub(r'<span class="unbroken">\g<0></span>', html)


def for_mathjax(tex: str) -> str:
    return rf"\({escape(tex)}\)"


#: For a page that has MathJax, as Moodle's have.
with_tex = renderer(for_mathjax)
#: For a page that stands alone.
with_mathml = renderer(to_mathml)
