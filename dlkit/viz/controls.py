"""The controls of a live figure. Each has a finite list of values, so the book can run them all.

Where Python is running, a page may send a value of the reader's own, and `read` checks it.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from dlkit.errors import UserError
from dlkit.viz.panels import number_text
from dlkit.viz.wording import say


class Control:
    """A `label`, the `values` on offer, and the one to start from: `value`, or else the first.

    With `precomputed=False` the book runs that one value, and the control appears with "Run live".
    """

    def __init__(
        self, label: str, values: Iterable[Any], *, value: Any = None, precomputed: bool = True
    ) -> None:
        self.label, self.precomputed = label, precomputed
        self._values = [v.item() if isinstance(v, np.generic) else v for v in values]
        if len(self._values) < 2:
            raise ValueError(f"The control {label!r} needs at least two values.")
        if value is not None and value not in self._values:
            raise ValueError(f"The control {label!r} starts at {value!r}, not one of its values.")
        #: The index of the value to start from.
        self.start = 0 if value is None else self._values.index(value)

    @property
    def values(self) -> list[Any]:
        """What the function is given at each notch."""
        return self._values

    @property
    def value(self) -> Any:
        """The value to start from."""
        return self.values[self.start]

    @property
    def texts(self) -> list[str]:
        """The values as the reader sees them."""
        return [number_text(value) for value in self._values]

    def describe(self) -> dict[str, Any]:
        """What `web/controls.js` needs to build the control."""
        words = {"label": say(self.label), "texts": [*map(say, self.texts)]}
        shared = {"start": self.start, "precomputed": self.precomputed}
        return {"kind": type(self).__name__, **words, **shared}

    def read(self, sent: dict[str, Any]) -> Any:
        """The value that a page means by `{"index": i}`, or by `{"own": ...}`."""
        return self.values[sent["index"]]


class Slider(Control):
    """Values in order, such as `Slider("Rate η", [0.01, 0.1, 1], value=0.1, limits=(0.0, 10.0))`.

    After "Run live" it takes any number within `limits`: any whole number, if both are `int`.
    """

    def __init__(
        self,
        label: str,
        values: Iterable[Any],
        *,
        value: Any = None,
        limits: tuple[float, float] | None = None,
        precomputed: bool = True,
    ) -> None:
        super().__init__(label, values, value=value, precomputed=precomputed)
        if limits and not limits[0] <= min(self.values) <= max(self.values) <= limits[1]:
            raise ValueError(f"The control {label!r} has values outside its limits, {limits}.")
        self.limits = limits
        self.whole = all(isinstance(end, int) for end in limits or ())

    def stops(self) -> list[Any]:
        """The notches, and round numbers between them and out to the limits.

        >>> Slider("Units", [2, 4], limits=(1, 6)).stops()
        [1, 2, 3, 4, 5, 6]
        """
        if not self.limits:
            return self.values
        stops = {*self.values, *self.limits}
        for low, high in pairwise(sorted(stops)):
            between = np.geomspace if 0 < 4 * low < high else np.linspace
            for number in between(low, high, 6)[1:-1].tolist():
                stop = round(number) if self.whole else float(f"{number:.2g}")
                stops.add(min(max(stop, low), high))
        return sorted(stops)

    def describe(self) -> dict[str, Any]:
        free = {"values": self.values, "stops": self.stops(), "whole": self.whole}
        return super().describe() | (free if self.limits else {})

    def read(self, sent: dict[str, Any]) -> Any:
        if "own" not in sent or not self.limits:
            return super().read(sent)
        number, (low, high) = sent["own"], self.limits
        if number is None or not low <= number <= high or (self.whole and number % 1):
            kind = "a whole number" if self.whole else "a number"
            raise UserError(
                f"{self.label} takes {kind} from {number_text(low)} to {number_text(high)}."
            )
        return int(number) if self.whole else float(number)


class Choice(Control):
    """A row of buttons, such as `Choice("Data", ["moons", "spirals"])`."""


class Toggle(Control):
    """Off or on, such as `Toggle("Momentum", value=True)`."""

    def __init__(self, label: str, *, value: bool = False, precomputed: bool = True) -> None:
        super().__init__(label, [False, True], value=value, precomputed=precomputed)
