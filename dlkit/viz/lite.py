"""JupyterLite's driver. It has no widgets, so the page talks to the kernel over a Jupyter comm."""

import json
import secrets
from importlib import import_module
from typing import Any

from dlkit.viz.figure_function import FigureFunction
from dlkit.viz.sketch import scripted
from dlkit.viz.streaming import Stream
from dlkit.viz.wording import say


def html(figure: FigureFunction) -> str:
    """The figure as an output, whose controls work for as long as this kernel runs."""
    stream, target = Stream(figure), f"dlkit-{secrets.token_hex(8)}"

    def opened(comm: Any, _message: Any) -> None:
        def answer(message: Any) -> None:
            comm.send({"reply": stream.answer(message["content"]["data"]["request"])})

        comm.on_msg(answer)

    import_module("comm").get_comm_manager().register_target(target, opened)
    controls = [{"name": name} | control.describe() for name, control in figure.controls.items()]
    about = {"target": target, "controls": controls, "steer": figure.steer}
    about["play"] = say(figure.play)
    return scripted("lite", json.dumps(about))
