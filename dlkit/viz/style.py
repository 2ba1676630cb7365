"""One look for every plot: the colours, the sizes, and the SVG that a notebook receives."""

from __future__ import annotations

import io
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from dlkit import languages
from dlkit.viz import for_site, wording
from dlkit.viz.stacking import stacked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The hues follow Okabe and Ito's colour-blind-safe set, at a lightness that shows on a light
#: or a dark page. Plots have no background, and "ink" is their text.
COLOURS = {
    "blue": "#2b83d3",
    "orange": "#dc7410",
    "green": "#009e73",
    "purple": "#c46ba5",
    "gold": "#a88c00",
    "red": "#dc4a41",
    "ink": "#757a85",
    "grey": "#898e98",
}
#: The order in which curves take colours.
SERIES = ("blue", "orange", "green", "purple", "gold", "red")
#: The order in which classes take colours. They differ in shape too.
CLASSES = ("orange", "blue", *SERIES[2:])

#: In inches, for a row of panels. A phone is shown them one above another: see `stacking.py`.
WIDTH = 6.4

_INK, _GREY = COLOURS["ink"], COLOURS["grey"]
_SETTINGS: dict[Any, Any] = {
    "font.size": 11,
    "text.color": _INK,
    "figure.constrained_layout.wspace": 0.05,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _INK,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "xtick.labelcolor": _INK,
    "ytick.labelcolor": _INK,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "grid.color": _GREY,
    "grid.alpha": 0.2,
    "lines.linewidth": 2,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": _INK,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "dlkit",  # the same plot gives the same bytes
}


def subplots(
    rows: int = 1, columns: int = 1, *, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Like matplotlib's `subplots`, in the book's style. `height` is in inches.

    The figure shows when it is a cell's value. It is unknown to pyplot, so it needs no closing.

    >>> figure, (left, right) = subplots(1, 2, sharey=True)
    """
    figure = new_figure(WIDTH if columns > 1 else 5.4, height or (3.3 if rows == 1 else 2.6 * rows))
    return figure, figure.subplots(rows, columns, **options)


def new_figure(width: float, height: float) -> Figure:
    """An empty figure in the book's style, `width` by `height` inches."""
    return _figure_class()(figsize=(width, height), layout="constrained")


def to_svg(figure: Figure) -> str:
    """The figure as compact SVG, with its text as outlines so that it needs no font."""
    text = io.StringIO()
    anonymous = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    with wording.translated(figure):
        figure.savefig(text, format="svg", bbox_inches="tight", pad_inches=0.04, metadata=anonymous)
    svg = text.getvalue()
    svg = re.sub(r"(?<=[ \"]\d\d\.\d\d)\d+|(?<=[ \"]\d\d\d\.\d\d)\d+", "", svg[svg.index("<svg") :])
    return re.sub(r"\s*\n\s*", " ", svg)


def in_each_language(figure: Figure) -> dict[str, str]:
    """The SVG for each of the site's languages, so that a chapter runs once for them all."""
    drawn = {}
    for language in languages.ENGLISH, *for_site.typefaces():
        with languages.using(language):
            drawn[language] = to_svg(figure)
    return drawn


@cache
def _figure_class() -> type[Figure]:
    """Load matplotlib on first use, and set the style."""
    import matplotlib as mpl
    from cycler import cycler
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.figure import Figure

    mpl.rcParams.update(_SETTINGS)
    mpl.rcParams["axes.prop_cycle"] = cycler(color=[COLOURS[name] for name in SERIES])
    # Both maps fade to clear at zero, so zero is the colour of the page in either theme.
    orange, blue = COLOURS["orange"], COLOURS["blue"]
    maps: dict[str, Any] = {
        "signed": [(0, orange), (0.5, orange + "00"), (0.5, blue + "00"), (1, blue)],
        "amount": [(0, blue + "00"), (1, blue)],
    }
    for name, stops in maps.items():
        mpl.colormaps.register(LinearSegmentedColormap.from_list(name, stops))

    class BookFigure(Figure):
        def _repr_svg_(self) -> str:
            return to_svg(self)

        def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
            if not for_site.building():
                return {}
            parts = {"svg": in_each_language(self)}
            with stacked(self) as changed:
                if changed:
                    parts["narrow"] = in_each_language(self)
            english = parts["svg"].pop(languages.ENGLISH)
            return {"image/svg+xml": english, "text/html": for_site.wrap(**parts)}

    return BookFigure
