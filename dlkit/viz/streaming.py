"""A live figure's frames, a few at a time, for the drivers with Python: Jupyter and Pyodide."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterable
from importlib import import_module
from typing import Any, Self

from dlkit.errors import UserError
from dlkit.viz.figure_function import FigureFunction
from dlkit.viz.packing import Packer
from dlkit.viz.panels import Frame
from dlkit.viz.wording import say

#: Seconds of computing before the frames so far are handed over, and new settings are heard.
BATCH = 0.15


class Stream:
    """One run of a figure at a time. Nothing is computed until `take` asks for it.

    >>> from dlkit import viz
    >>> stream = Stream(viz.live(on=viz.Toggle("On"))(lambda on: [viz.Status(str(on))]))
    >>> stream.start({"on": {"index": 1}})
    >>> "True" in stream.take(), stream.done
    (True, True)
    """

    def __init__(self, figure: FigureFunction) -> None:
        self.figure, self.done, self.taken = figure, True, 0
        self._changes: dict[str, Any] = {}

    @classmethod
    def named(cls, name: str) -> Self:
        """The stream of the figure with this dotted name."""
        module, _, figure = name.rpartition(".")
        return cls(getattr(import_module(module), figure))

    def start(self, sent: dict[str, Any]) -> None:
        """Begin again. `sent` has each control's setting, in the form that its `read` takes."""
        self._frames, self._changes = self._run(self._read(sent, sent)), {}
        self.done, self.taken = False, 0

    def steer(self, sent: dict[str, Any]) -> None:
        """Give an endless run new values for the controls that steer it."""
        self._changes = self._read(sent, self.figure.steer)

    def take(self, seconds: float = BATCH) -> str:
        """The next frames, packed: one of an endless run, or else as many as `seconds` allow."""
        frames: list[Frame] = []
        deadline = time.monotonic() + seconds
        while not self.done:
            try:
                frames.append(self._frames.send(self._changes or None))
            except StopIteration:
                self.done = True
            self._changes = {}
            if self.figure.steer or (self.figure.play and time.monotonic() > deadline):
                break
        self.taken += len(frames)
        if not self.taken:
            raise UserError("There is nothing to show at these settings.")
        packer = Packer()
        packer.add(frames)
        return packer.text()

    def answer(self, request: str) -> str:
        """Carry out `{"start": sent}`, `{"steer": sent}` or `{}`, which asks for more. All JSON."""
        asked = json.loads(request)
        try:
            if "start" in asked:
                self.start(asked["start"])
            elif "steer" in asked:
                self.steer(asked["steer"])
            return json.dumps({"packed": self.take(), "done": self.done})
        except Exception as error:  # the reader's settings may be ones that no author tried
            self.done = True
            return json.dumps({"problem": explain(error)})

    def _read(self, sent: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
        return {name: self.figure.controls[name].read(sent[name]) for name in names}

    def _run(self, settings: dict[str, Any]) -> Generator[Frame, Any]:
        if self.figure.steer:
            yield from self.figure(**settings, endless=True)
        elif self.figure.play:
            yield from self.figure(**settings)
        else:
            yield self.figure(**settings)


def explain(error: Exception) -> str:
    """A sentence for the reader, in place of a traceback."""
    if isinstance(error, UserError):
        return say(str(error))
    if isinstance(error, ModuleNotFoundError):
        return say(f"This needs {error.name}, which this copy of Python does not have.")
    return f"{say('Python stopped at these settings.')} {type(error).__name__}: {error}"


def fetch_when_opened(paths: Iterable[str], fetch: Callable[[str], bool]) -> None:
    """Have `fetch` fill each of these empty files just before it is first opened."""
    empty = set(paths)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (path := str(arguments[0])) in empty:
            if not fetch(path):
                name = path.rpartition("/")[2]
                raise UserError(f"{name} did not arrive. Check the connection and try again.")
            empty.remove(path)

    sys.addaudithook(hear)
