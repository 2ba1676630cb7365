"""Jupyter's driver: ipywidgets controls call a live figure's function in the kernel."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from dlkit.errors import UserError, require
from dlkit.viz import assets
from dlkit.viz.controls import Control, Slider, Toggle
from dlkit.viz.drawn import Pad, Points
from dlkit.viz.figure_function import FigureFunction
from dlkit.viz.streaming import Stream, explain
from dlkit.viz.wording import say

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"


def widget(figure: FigureFunction) -> Any:
    """A box of three children: the controls, the stage, and a place for a traceback."""
    require("anywidget", extra="learn")
    import ipywidgets

    # ipywidgets has nothing to draw on, so those controls are the stage's, which keeps `own`.
    drawn = {name: c for name, c in figure.controls.items() if isinstance(c, Pad | Points)}
    inputs = {name: _input(c) for name, c in figure.controls.items() if name not in drawn}
    stream, errors = Stream(figure), ipywidgets.Output()
    stage = _stage_class()(
        play=say(figure.play),
        endless=bool(figure.steer),
        drawn=[{"name": name} | control.describe() for name, control in drawn.items()],
    )

    def sent() -> dict[str, Any]:
        starts = {name: {"index": control.start} for name, control in drawn.items()}
        chosen = {name: {"index": _index(each)} for name, each in inputs.items()}
        return starts | stage.own | chosen

    def start() -> None:
        stream.start(sent())
        packed = stream.take(math.inf)
        with stage.hold_sync():
            stage.packed, stage.runs = packed, stage.runs + 1

    def carry_on(*, steered: bool = False) -> None:
        if steered:
            stream.steer(sent())
        stage.send({"packed": stream.take(), "steered": steered})

    def attempt(action: Callable[[], None]) -> None:
        errors.clear_output()
        with errors:
            try:
                action()
            except Exception as error:
                stream.done = True
                stage.send({"problem": explain(error)})
                if not isinstance(error, UserError):
                    raise

    def update(names: set[str]) -> None:
        steers = names <= set(figure.steer) and stream.taken > 2 and not stream.done
        attempt(partial(carry_on, steered=True) if steers else start)

    def moved(name: str, _change: Any) -> None:
        kept = {key: own for key, own in stage.own.items() if name not in drawn[key].reset_by}
        stage.unobserve(drew, "own")
        stage.own = kept
        stage.observe(drew, "own")
        update({name})

    def drew(_change: Any) -> None:
        update(set(drawn))

    start()
    for name, each in inputs.items():
        each.observe(partial(moved, name), "index" if hasattr(each, "options") else "value")
    stage.observe(drew, "own")
    stage.on_msg(lambda _, asked, __: attempt(start if asked.get("restart") else carry_on))
    layout = {"flex_flow": "row wrap", "grid_gap": "0 24px", "margin": "6px 0"}
    row = ipywidgets.HBox(list(inputs.values()), layout=layout)
    return ipywidgets.VBox([row, stage, errors], layout={"max_width": "820px"})


def _input(control: Control) -> Any:
    import ipywidgets

    style = {"description_width": "initial"}
    shared = {"description": say(control.label), "value": control.value, "style": style}
    if isinstance(control, Toggle):
        return ipywidgets.Checkbox(**shared)
    options = list(zip(map(say, control.texts), control.values, strict=True))
    if isinstance(control, Slider):
        return ipywidgets.SelectionSlider(options=options, **shared)
    return ipywidgets.Dropdown(options=options, **shared)


def _index(widget: Any) -> int:
    return widget.index if hasattr(widget, "options") else int(widget.value)


@cache
def _stage_class() -> type:
    import anywidget
    import traitlets

    class Stage(anywidget.AnyWidget):
        _esm = assets.script("jupyter")
        _css = assets.stylesheet()
        packed = traitlets.Unicode().tag(sync=True)
        runs = traitlets.Int().tag(sync=True)  # a new run may begin as the last one did
        play = traitlets.Unicode().tag(sync=True)
        endless = traitlets.Bool().tag(sync=True)
        drawn: Any = traitlets.List().tag(sync=True)
        own = traitlets.Dict().tag(sync=True)

    return Stage
