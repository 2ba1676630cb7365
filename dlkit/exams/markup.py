"""A question's Markdown as HTML. Any HTML in the prose stays text."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from dlkit.mathml import to_mathml

_STRANDED = re.compile(r'<span class="math inline">(?:(?!</span>).)*</span>[,.;:?]')


def renderer(mathematics: Callable[[str], str]) -> Callable[[str], str]:
    """A function from Markdown to HTML, given one from TeX to HTML."""
    parser = MarkdownIt("commonmark", {"html": False}).disable("image")
    parser.use(dollarmath_plugin, allow_labels=False, renderer=lambda tex, _: mathematics(tex))
    # Browsers may break a line after a formula, which would strand the comma that follows.
    return cache(
        lambda text: _STRANDED.sub(r'<span class="unbroken">\g<0></span>', parser.render(text))
    )


#: For a page that has MathJax, as Moodle's have.
with_tex = renderer(lambda tex: rf"\({escape(tex)}\)")
#: For a page that stands alone.
with_mathml = renderer(to_mathml)
