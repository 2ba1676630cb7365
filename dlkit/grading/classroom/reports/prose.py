"""A written question or answer as HTML: Markdown, mathematics and pasted pictures.

HTML and links stay text, and no picture is shown but those that the grader has redrawn.
"""

from collections.abc import Mapping
from functools import cache
from html import escape
from typing import Any

from markupsafe import Markup

from dlkit.errors import UserError
from dlkit.grading import wording

MAX_CHARACTERS = 20_000


def to_html(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """
    >>> print(to_html("*Why* <b>not</b>?").strip())
    <p><em>Why</em> &lt;b&gt;not&lt;/b&gt;?</p>
    """
    html = _parser().render(text[:MAX_CHARACTERS], {"pictures": dict(pictures or {})})
    if len(text) > MAX_CHARACTERS:
        html += f'<p class="soft">{wording.of()("The rest is in the notebook.")}</p>'
    return Markup(html)


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.amsmath import amsmath_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable(["link", "autolink", "reference"])
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=_formula)
    parser.use(amsmath_plugin, renderer=lambda tex: _formula(tex, {"display_mode": True}))
    parser.add_render_rule("image", _picture)
    return parser


def _formula(tex: str, options: dict[str, Any]) -> str:
    from dlkit.mathml import to_mathml

    try:
        return to_mathml(tex, display=options["display_mode"], macros=False)
    except UserError:
        return f"<code>{escape(tex)}</code>"


def _picture(_renderer: Any, tokens: Any, index: int, _options: Any, env: dict[str, Any]) -> str:
    say = wording.of()
    # Each is shown once, so that naming one many times cannot swell the page.
    if address := env["pictures"].pop(tokens[index].attrGet("src"), None):
        return f'<img src="{address}" alt="{say("A picture in this answer")}">'
    absent = say("A picture that is not shown here. See the notebook.")
    return f'<span class="soft">[{absent}]</span>'
