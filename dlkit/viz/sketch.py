"""Panels drawn by the live figures' JavaScript, for a browser's Python, which has no matplotlib."""

import json
import secrets
import sys
from collections import deque
from collections.abc import Sequence

from dlkit.viz import assets
from dlkit.viz.packing import Packer
from dlkit.viz.panels import Panel
from dlkit.viz.wording import say


class Sketch:
    """A still figure that a notebook displays as HTML. One that no code shows is drawn at the end
    of its cell, as matplotlib's figures are.

    >>> from dlkit.viz import Curves
    >>> Sketch([Curves({"loss": [3, 2, 1]})])
    <Sketch of Curves>
    """

    def __init__(self, panels: Sequence[Panel]) -> None:
        self.panels = list(panels)
        if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
            _unseen.append(self)
            shell.events.register("post_execute", _show_unseen)  # which keeps only one

    def __repr__(self) -> str:
        return f"<Sketch of {', '.join(type(panel).__name__ for panel in self.panels)}>"

    def _repr_html_(self) -> str:
        if self in _unseen:
            _unseen.remove(self)
        packer = Packer()
        packer.add([self.panels])
        return scripted("sketch", packer.text())


_unseen: deque[Sketch] = deque(maxlen=100)


def _show_unseen() -> None:
    while _unseen:
        sys.modules["IPython.display"].display(_unseen.popleft())


def scripted(driver: str, text: str) -> str:
    """HTML for a box, and a script that has the driver's function fill it from `text`."""
    argument = json.dumps(text).replace("<", "\\u003c")  # a label cannot end the script
    name, again = f"sketch-{secrets.token_hex(8)}", say("Run this cell again.")
    # In a notebook that it does not trust, Jupyter drops the script and leaves the sentence.
    return (
        f"<style>{assets.stylesheet()}</style>"
        f'<div id="{name}" class="live" style="max-width:760px">{again}</div>'
        f'<script>{{{assets.script(driver)}\n{driver}("{name}", {argument});}}</script>'
    )
