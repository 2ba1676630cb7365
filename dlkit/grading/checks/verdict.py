"""What an answer earned and why, as plain text and as HTML."""

import re
import textwrap
from dataclasses import dataclass, replace
from html import escape
from itertools import islice
from typing import Any

import numpy as np

from dlkit.grading import wording
from dlkit.grading.checks.compare import kind
from dlkit.grading.checks.faults import Fault
from dlkit.languages.lines import columns

# How much of one value is shown: characters, lines, an array's numbers and a list's items.
_MAX_SHOWN, _MAX_LINES, _MAX_NUMBERS, _MAX_ITEMS = 1200, 20, 64, 32

#: The label of what the answer printed, which is the learner's own and is never translated.
PRINTED = "You printed"

# Mid-tones on a transparent ground, which read in light and in dark themes.
GREEN, AMBER, GREY = "#2e9e5b", "#d9822b", "#8a8f98"


@dataclass(frozen=True)
class Verdict:
    """The outcome of one exercise.

    `fault` is what `message` is about, and `status` is "passed" or that fault's. `mistake` is the
    sentence of the typical mistake that the answer behaves like. `groups` says which groups of
    cases passed, and `details` are labelled pieces of preformatted text, for display alone.

    `withheld` says that words of the answer's own were left out, because it had seen unseen
    inputs. `slow` says that `check` found it too slow for grading. `diagnosed` says that `message`
    names a slip which no author declared.
    """

    name: str
    score: float
    points: float
    status: str
    message: str
    mistake: str | None = None
    groups: tuple[tuple[str, bool], ...] = ()
    details: tuple[tuple[str, str], ...] = ()
    fault: Fault | None = None
    withheld: bool = False
    slow: bool = False
    diagnosed: bool = False

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def mark(self) -> str:
        return "✓" if self.passed else "○" if self.status in ("blank", "missing") else "✗"

    @property
    def headline(self) -> str:
        return f"{self.mark} {self.name}: {out_of(self.score, self.points)}"

    def worded(self, say: wording.Say) -> "Verdict":
        """The same verdict, to be shown in the learner's language."""
        groups = tuple((say(name), passed) for name, passed in self.groups)
        details = tuple(
            (say(label), value if label == PRINTED else say(value)) for label, value in self.details
        )
        return replace(self, message=say(self.message), groups=groups, details=details)

    def text(self) -> str:
        return "\n  ".join([self.headline, *textwrap.wrap(self.message, 96), *self.particulars()])

    def particulars(self) -> list[str]:
        """The lines of plain text that follow the message."""
        lines = self._group_lines()
        width = max((columns(label) for label, _ in self.details), default=0) + 2
        for label, value in self.details:
            first, *rest = value.splitlines() or [""]
            opening = f"{label}:" + " " * (width - columns(label) - 1)
            lines += [opening + first, *(" " * width + line for line in rest)]
        return lines

    def html(self) -> str:
        body = f"<div>{inline(self.message)}</div>"
        body += "".join(f"<div>{inline(line)}</div>" for line in self._group_lines())
        if self.details:
            rows = "".join(
                f'<span style="opacity:.75">{escape(label)}</span>'
                '<pre style="margin:0;padding:0;background:none;color:inherit;'
                'font-family:monospace;white-space:pre-wrap;word-break:normal;min-width:0">'
                f"{escape(value)}</pre>"
                for label, value in self.details
            )
            body += (
                '<div style="display:grid;grid-template-columns:max-content 1fr;gap:.3em 1em;'
                f'align-items:baseline;margin-top:.5em">{rows}</div>'
            )
        colour = AMBER if self.details else {"✓": GREEN, "○": GREY, "✗": AMBER}[self.mark]
        return panel(self.headline, body, colour)

    def _group_lines(self) -> list[str]:
        if self.passed or len(self.groups) < 2:
            return []
        return [f"{'✓' if passed else '✗'} {name}" for name, passed in self.groups]


def points(amount: float) -> str:
    return "1 point" if amount == 1 else f"{amount:g} points"


def out_of(score: float, most: float) -> str:
    return wording.of()(f"{score:g} of 1 point" if most == 1 else f"{score:g} of {most:g} points")


def inline(text: str) -> str:
    """`text` escaped for HTML, with what is between backticks set as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def panel(title: str, body: str, colour: str) -> str:
    """A titled box around `body`, which is HTML already."""
    return (
        f'<div style="border-left:4px solid {colour};background:{colour}14;padding:.5em .9em;'
        f'line-height:1.5"><strong>{escape(title)}</strong>{body}</div>'
    )


def show(value: Any) -> str:
    """A plain value as a learner would like to read it. A large one is only described.

    >>> print(show((np.array([1.0, 2.5]), 1 / 3)))
    ([1. , 2.5], 0.333333)
    >>> print(show(np.zeros((500, 784))))
    an array of shape (500, 784)
    """
    if isinstance(value, np.ndarray):
        if value.ndim > 1 and value.size > _MAX_NUMBERS:
            return kind(value)
        small = value.dtype.kind == "f" and 0 < np.abs(value).max(initial=0) < 1e-3
        text = np.array2string(
            value, 88, precision=5, suppress_small=not small, separator=", ", threshold=_MAX_NUMBERS
        )
        if value.size > _MAX_NUMBERS:
            text += f"  of shape {value.shape}"
    elif isinstance(value, list | tuple | dict):
        text = _show_items(value)
    elif isinstance(value, float):
        text = repr(float(f"{value:.6g}"))
    else:
        text = repr(value)
    if len(text) <= _MAX_SHOWN and text.count("\n") < _MAX_LINES:
        return text
    return text[:200] + " ..." if isinstance(value, str | int) else kind(value)


def _show_items(value: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> str:
    if isinstance(value, dict):
        items = [labelled(f"{key!r}: ", item) for key, item in islice(value.items(), _MAX_ITEMS)]
    else:
        items = [show(item) for item in value[:_MAX_ITEMS]]
    lines = sum(item.count("\n") + 1 for item in items) if "\n" in "".join(items) else 1
    if len(value) > _MAX_ITEMS or lines > _MAX_LINES or len(", ".join(items)) > _MAX_SHOWN - 2:
        start = 3 if len("".join(items[:3])) < 88 else 1
        items = [*items[:start], f"... {len(value)} in all"] if len(value) > start else items
    left, right = {list: ("[", "]"), tuple: ("(", ")"), dict: ("{", "}")}[type(value)]
    tall = any("\n" in item for item in items)
    return left + (",\n".join(items).replace("\n", "\n ") if tall else ", ".join(items)) + right


def labelled(label: str, value: Any) -> str:
    """`label` and then the value, with the rows of a matrix kept under one another."""
    return label + show(value).replace("\n", "\n" + " " * len(label))
