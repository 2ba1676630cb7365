"""The JavaScript and CSS that draw live figures, put together for one driver."""

import json
from pathlib import Path

from dlkit.languages import scripts
from dlkit.viz.style import CLASSES, COLOURS, SERIES

WEB = Path(__file__).with_name("web")
_SHARED = ("canvas", "views", "network", "stage", "player")
_CONTROLS = ("controls", "drawn")
_NEEDS = {"jupyter": _CONTROLS, "lite": _CONTROLS, "site": (*_CONTROLS, "python")}


def script(driver: str) -> str:
    """The views and the stage, then `web/<driver>.js`, which feeds them.

    They are joined, not imported, because browsers refuse modules on a page opened from disk.
    """
    palette = {"COLOURS": COLOURS, "SERIES": SERIES, "CLASSES": CLASSES}
    constants = [f"const {name} = {json.dumps(value)};" for name, value in palette.items()]
    files = [WEB / f"{name}.js" for name in (*_SHARED, *_NEEDS.get(driver, ()), driver)]
    return "\n".join(constants + [scripts.translated(file.read_text("utf-8")) for file in files])


def stylesheet() -> str:
    """The style of the panels and the controls."""
    return (WEB / "live.css").read_text(encoding="utf-8")
