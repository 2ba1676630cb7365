"""A live figure: a function from controls to panels, which the site and Jupyter both drive."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from dlkit import languages
from dlkit.viz import for_site
from dlkit.viz.controls import Control
from dlkit.viz.figure_function import FigureFunction
from dlkit.viz.style import in_each_language, to_svg


class LiveFigure(FigureFunction):
    """What `live` returns. Call it to run its function, or make it a cell's value to show it."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from dlkit.viz import lite
        from dlkit.viz.precompute import precompute
        from dlkit.viz.widget import WIDGET_TYPE, widget

        bundle: dict[str, Any] = {"text/plain": self.name}
        if for_site.building():
            svg = in_each_language(self.picture())
            bundle["image/svg+xml"] = svg.pop(languages.ENGLISH)
            bundle["text/html"] = for_site.wrap(svg=svg, live=precompute(self, [*svg]))
        elif sys.platform == "emscripten":  # which has no matplotlib
            bundle["text/html"] = lite.html(self)
        else:
            bundle["image/svg+xml"] = to_svg(self.picture())
            model = widget(self).model_id
            bundle[WIDGET_TYPE] = {"version_major": 2, "version_minor": 0, "model_id": model}
        display(bundle, raw=True)


def live(
    *,
    play: str = "",
    poster: int = -1,
    steer: Sequence[str] = (),
    note: str = "",
    not_in_browser: str = "",
    **controls: Control,
) -> Callable[[Callable[..., Any]], LiveFigure]:
    """Make a live figure of a function that takes the `controls` by name and returns panels.

    With `play`, the label of a step-and-play control, the function yields a list of panels for
    each step, and `poster` is the index of the frame that is printed.

    With `steer`, the function also takes `endless=False`. Where Python is running it is given
    True, and yields for as long as the reader plays. Moving a control named in `steer` then does
    not restart it: `changes = yield frame` receives those controls' values, by name.

    `note` is shown beside "Run live". `not_in_browser` is a reason to show in its place.

    >>> from dlkit import viz
    >>> @viz.live(b=viz.Slider("Bias b", [-1, 0, 1]))
    ... def boundary(b):
    ...     return [viz.Plane(lines=[viz.Line([1, 1], b, shade=True)])]
    >>> boundary(b=1)[0].lines[0].b
    1
    """
    return lambda function: LiveFigure(
        function, controls, play, poster, steer, note, not_in_browser
    )
