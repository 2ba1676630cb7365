"""What a notebook's cell draws while it runs: a figure, a training run's progress, a digit pad."""

import time
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np

from dlkit.backend import to_host
from dlkit.errors import UserError
from dlkit.viz.drawn import Pad
from dlkit.viz.live_figure import live
from dlkit.viz.panels import Images, Panel, Status, Table
from dlkit.viz.plots import display, plot
from dlkit.viz.wording import say

#: The least time between two drawings of a run, in seconds.
INTERVAL = 0.5


def show(*panels: Panel, columns: int | None = None, height: float | None = None) -> None:
    """Draw panels under the cell at once. What `plot` returns shows only as a cell's last value."""
    if (figure := plot(*panels, columns=columns, height=height)) is not None:
        display(figure)


class Progress:
    """A bar and pictures that are redrawn in place as a run goes through its `steps`.

    Outside a notebook it draws nothing.

    >>> from dlkit import viz
    >>> progress, losses = viz.Progress(3, "epoch"), []
    >>> for epoch in range(3):
    ...     losses.append(0.5**epoch)
    ...     progress.update(viz.Curves({"loss": losses}))
    >>> progress.done
    3
    """

    def __init__(self, steps: int, unit: str = "step") -> None:
        self.steps, self.unit, self.done = steps, unit, 0
        self._started = self._next_drawing = time.monotonic()
        self._bar, self._figure = display(self._line([])), None

    def update(self, *panels: Panel) -> None:
        """Count one step, and draw these panels if a drawing is due. The last step's always is."""
        self.done += 1
        now = time.monotonic()
        if not self._bar or (now < self._next_drawing and self.done != self.steps):
            return
        self._bar.update(self._line([p.text for p in panels if isinstance(p, Status)]))
        if drawn := [panel for panel in panels if not isinstance(panel, Status)]:
            if not all(isinstance(panel, Panel) for panel in drawn):
                raise UserError('update takes panels, as in update(viz.Curves({"loss": losses})).')
            if self._figure:
                self._figure.update(plot(*drawn))
            else:
                self._figure = display(plot(*drawn))
        # Drawing takes at most a fifth of the run's time.
        self._next_drawing = now + max(INTERVAL, 5 * (time.monotonic() - now))

    def _line(self, remarks: list[str]) -> "_Bar":
        seconds = time.monotonic() - self._started
        parts = [f"{self.unit} {self.done} of {self.steps}, {seconds:.0f} s.", *remarks]
        return _Bar(self.done, self.steps, " ".join(map(say, parts)))


class _Bar:
    def __init__(self, done: int, steps: int, text: str) -> None:
        self.done, self.steps, self.text = done, steps, text

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        bar = f'<progress value="{self.done}" max="{self.steps}" style="margin-right:.7em">'
        return f"{bar}</progress>{escape(self.text)}"


def digit_pad(read: Callable[[np.ndarray], Any]) -> None:
    """Show a pad to draw a digit on, and what `read` makes of each drawing.

    `read` takes a (28, 28) image, 0 for paper and 1 for ink, and returns ten probabilities.
    """

    @live(image=Pad("Digit", range(10), _examples, value=3))
    def reading(image: np.ndarray) -> list[Panel]:
        p = np.ravel(to_host(read(image)))
        if p.shape != (10,):
            raise UserError(f"`read` should return ten probabilities, one a digit, not {p.size}.")
        likeliest = np.argsort(-p)[:3]
        return [
            Images([image], title="What your function is given"),
            Table(["Digit", "Probability"], [(d, f"{p[d]:.1%}") for d in likeliest], highlight=[0]),
            Status(f"It reads {likeliest[0]}."),
        ]

    display(reading)


def _examples() -> list[np.ndarray]:
    from dlkit.data import mnist_sample

    _, test = mnist_sample()
    return [test.x[np.argmax(test.y == digit)] for digit in range(10)]
