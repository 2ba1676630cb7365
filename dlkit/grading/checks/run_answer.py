"""Running an answer on a task's inputs. Only this runs beside a student's code.

A task holds inputs and the driver's source, and nothing that is expected. The report holds one
outcome for each case: a dict with "value", "error", "unreadable" or "blank", and perhaps
"line", "shapes", "changed", "forbidden" and "printed".
"""

import contextlib
import copy
import io
import linecache
import random
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from dlkit.grading.checks.faults import Line
from dlkit.grading.checks.guard import Guard, is_users
from dlkit.grading.checks.plain import NotPlain, identical, to_plain

MAX_TEXT = 400  # characters kept of an error, or of what one case prints

_DRIVER = "<driver>"


def run_task(task: dict[str, Any], answer: Callable[..., Any]) -> dict[str, Any]:
    """Call `answer` on each case of `task`, and report in plain data what happened."""
    answer = driven(task, answer)
    guard = Guard(task["helpers"], task["name"])
    outcomes: list[dict[str, Any]] = []
    with warnings.catch_warnings(), own_random_state():
        warnings.simplefilter("ignore")
        for index, call in enumerate(task["calls"]):
            # An answer that draws from the global generators gets the same mark every time.
            np.random.seed(index)  # noqa: NPY002
            random.seed(index)
            outcomes.append(_run_case(task, call, answer, guard))
    return {"outcomes": outcomes}


def define(source: str, name: str, filename: str) -> Any:
    """Run `source` by itself and return what it binds to `name`."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(source, filename, "exec"), namespace)
    return namespace[name]


def driven(task: dict[str, Any], answer: Callable[..., Any]) -> Callable[..., Any]:
    """What is called with each case's arguments: the answer, or the driver that uses it."""
    return partial(define(task["driver"], "driver", _DRIVER), answer) if task["driver"] else answer


def arguments(call: dict[str, Any]) -> tuple[dict[str, Any], list[Any], dict[str, Any]]:
    """New copies of a case's values: all by name, then as they are passed."""
    given = copy.deepcopy(call["values"])
    given |= {name: np.random.default_rng(given[name]) for name in call["generators"]}
    names = list(given)
    args = [given[name] for name in names[: call["positional"]]]
    kwargs = {name: given[name] for name in names[call["positional"] :]}
    return given, args, kwargs


def _run_case(
    task: dict[str, Any], call: dict[str, Any], answer: Callable[..., Any], guard: Guard
) -> dict[str, Any]:
    given, args, kwargs = arguments(call)
    outcome: dict[str, Any] = {}
    printed = _Head()
    try:
        with (
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(_Head()),
            np.errstate(all="ignore"),
            guard,
        ):
            result = answer(*args, **kwargs)
            if task["in_place"] and not task["driver"]:
                result = {f"{name} after the call": given[name] for name in task["in_place"]}
            outcome["value"] = to_plain(result)
    except NotPlain as error:
        outcome["unreadable"] = str(error)[:MAX_TEXT]
    except NotImplementedError:
        outcome["blank"] = True
    except (Exception, SystemExit) as error:
        outcome["error"] = _describe(error)[:MAX_TEXT]
        if line := failing_line(error):
            outcome["line"] = astuple(line)
            outcome["shapes"] = _shapes(error, line)[:MAX_TEXT]

    for name, before in call["values"].items():
        if name not in (*task["in_place"], *call["generators"]) and _changed(before, given[name]):
            outcome.setdefault("changed", name)
    if guard.used:
        outcome["forbidden"] = guard.used
    if printed.text:
        outcome["printed"] = printed.text
    return outcome


def _changed(before: Any, after: Any) -> bool:
    if type(before) is type(after) is np.ndarray and before.dtype == after.dtype:
        return not np.array_equal(before, after) and not identical(before, after)  # for nan
    try:
        return not identical(before, to_plain(after))
    except NotPlain:
        return True


def _describe(error: BaseException) -> str:
    # The traceback module copes with an exception whose own __str__ fails.
    return "".join(traceback.format_exception_only(error)).strip()


def failing_line(error: BaseException) -> Line | None:
    """The innermost line of the student's own code that the error passed through."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        code = frame.f_code
        if is_users(frame) and code.co_filename != _DRIVER:
            text = linecache.getline(code.co_filename, number).strip()
            return Line(code.co_filename, code.co_name, number or 0, text[:MAX_TEXT])
    return None


def _shapes(error: BaseException, line: Line) -> str:
    """The shape of each array that the failing line names."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    known = {
        n: v for f in frames if f.f_code.co_filename == line.file for n, v in f.f_locals.items()
    }
    named = {name: known.get(name) for name in re.findall(r"(?<![\w.])\w+", line.text)}
    sizes = {n: str(v.shape).strip("()") for n, v in named.items() if type(v) is np.ndarray}
    return ", ".join(f"{name} is ({size})" for name, size in sizes.items())


@contextlib.contextmanager
def own_random_state() -> Iterator[None]:
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


class _Head(io.TextIOBase):
    """A stream that keeps the start of what is written to it."""

    text = ""
    encoding = "utf-8"

    def reconfigure(self, **options: Any) -> None:
        pass

    def write(self, text: str) -> int:
        if len(self.text) < MAX_TEXT:
            self.text += text[: MAX_TEXT - len(self.text)]
        return len(text)
