"""A figure's words in the current language. The code that draws it knows English alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from dlkit import languages
from dlkit.languages import lines
from dlkit.viz import for_site
from dlkit.viz.temporary import Changes


def say(text: str) -> str:
    """A label's translation. Chapters also draw the figures of `dlkit.experiments`."""
    return languages.translate(text, "figures", "experiments")


@contextmanager
def translated(figure: Any) -> Iterator[None]:
    """Within the block, a matplotlib figure is labelled in the current language.

    It stays in English on a computer that has no typeface for that language.
    """
    from matplotlib.text import Text
    from matplotlib.ticker import FuncFormatter, LogFormatter, ScalarFormatter

    with Changes() as changes:

        def lettered(label: Any, words: str) -> None:
            # A label with a formula is set in one typeface, with no second to fall back on.
            families = [*label.get_fontfamily(), family]
            changes.set(label, "fontfamily", families[::-1] if "$" in words else families)

        if family := _typeface(languages.current()):
            for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
                old = axis.get_major_formatter()
                if not isinstance(old, ScalarFormatter | LogFormatter):  # ticks with names
                    new = FuncFormatter(lambda x, place, old=old: _label(str(old(x, place))))
                    changes.set(axis, "major_formatter", new)
                    for label in axis.get_majorticklabels():
                        lettered(label, label.get_text())
            for label in figure.findobj(Text):
                if (words := _label(label.get_text())) != label.get_text():
                    changes.set(label, "text", words)
                    lettered(label, words)
        yield


def _label(text: str) -> str:
    """A long text has been wrapped since it was written, so it is unwrapped to be looked up."""
    rows = text.split("\n")
    rewrapped = lines.fill(say(" ".join(rows)), max(map(len, rows))) if rows[1:] else text
    return min(say(text), rewrapped, key=lambda words: len(re.findall("[a-z]", words)))


@cache
def _typeface(language: str) -> str | None:
    from matplotlib.font_manager import fontManager

    for file in for_site.typefaces().get(language, []):
        fontManager.addfont(file)
    known = set(fontManager.get_font_names())
    return next((f for f in languages.settings(language).get("plot_fonts", []) if f in known), None)
