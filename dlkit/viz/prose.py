"""Numbers in a chapter's prose come from its run: `glue` names them, and the text quotes them."""

import re

from dlkit.viz import wording

#: How a chapter quotes a number. This is MyST-NB's own role.
QUOTE = re.compile(r"\{glue:text\}`([^`]+)`")

_PREFIX = "application/papermill.record/"
_glued: dict[str, str] = {}


def glue(**values: object) -> None:
    """Name values for the text below to quote, as in `glue(accuracy=f"{accuracy:.1%}")`."""
    from IPython import get_ipython
    from IPython.display import display

    for name, value in values.items():
        _glued[name] = wording.say(str(value))
        if get_ipython():
            scrap = {"scrapbook": {"name": name, "mime_prefix": _PREFIX}}
            display({_PREFIX + "text/plain": repr(str(value))}, raw=True, metadata=scrap)


def say(markdown: str) -> None:
    """Show a paragraph with the glued values in it. Chapters use this once they are notebooks."""
    from IPython.display import Markdown, display

    display(Markdown(fill(markdown, _glued)))


def fill(markdown: str, values: dict[str, str]) -> str:
    """Put `values` where the text quotes them, and an ellipsis for one not yet computed.

    >>> fill("{glue:text}`wrong` of {glue:text}`all`", {"wrong": "3"})
    '3 of […]'
    """
    return QUOTE.sub(lambda match: values.get(match[1], "[…]"), markdown)
