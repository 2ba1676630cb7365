"""What grading one notebook gives: plain data that survives a trip through JSON.

Cells count from 1, Markdown cells included, and lines count from 1 within their cell. Every
string may hold a student's text, so escape it wherever it is shown.
"""

import re
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

GRADED = "graded"
#: The status when the fault is the grader's or the machine's. Grade such a notebook again.
GRADER_FAULT = "grader fault"
#: The status of a chapter of the book, handed in instead of its exercises.
CHAPTER = "a chapter"


@dataclass(frozen=True)
class ExerciseResult:
    """The mark for one exercise.

    `outcome` is "right", "wrong" (perhaps with partial credit), "error", "overrun", "blank"
    or "missing". `source` is the answer's definition.
    `behaviour` is equal for wrong answers that do the same on the same cases. `replaced` names
    the earlier parts for which right ones stood in.
    """

    name: str
    points: float
    max_points: float
    outcome: str
    message: str = ""
    mistake: str | None = None
    cell: int | None = None
    line: int | None = None
    source: str = ""
    behaviour: str = ""
    replaced: tuple[str, ...] = ()

    @property
    def attempted(self) -> bool:
        return self.outcome not in ("blank", "missing")


@dataclass(frozen=True)
class PassedOver:
    """A statement that the grader went on without."""

    cell: int
    line: int
    reason: str


class Reason(StrEnum):
    """Why a lost mark may be the grader's doing."""

    TIME = "time"
    LIMIT = "limit"
    NEEDED_CELL = "needed cell"
    MODULE = "module"
    FILE = "file"
    MEMORY = "memory"
    NUMPY = "numpy"
    FORBIDDEN = "forbidden"
    MISNAMED = "misnamed"
    SAVED_CHECK = "saved check"
    VISIBLE_CASES = "visible cases"
    IMITATED = "imitated"


_REASONS = {
    Reason.TIME: "it ran out of time. --time-scale allows more.",
    Reason.LIMIT: "{detail}",
    Reason.NEEDED_CELL: "a cell that it may need was stopped at a limit.",
    Reason.MODULE: "it needs a module that the grader lacks.",
    Reason.FILE: "it needs a file, a program or the network, which it cannot have here.",
    Reason.MEMORY: "it needs more memory than the grader gives.",
    Reason.NUMPY: "it raised an error that an older NumPy may not raise.",
    Reason.FORBIDDEN: "it calls a library that this exercise does not allow.",
    Reason.MISNAMED: "{detail}",
    Reason.SAVED_CHECK: "the `check` saved in the notebook gave it {detail}.",
    Reason.VISIBLE_CASES: "it passes the visible cases here, and fails unseen ones.",
    Reason.IMITATED: "it uses {detail}, which the grader only imitates.",
}


@dataclass(frozen=True)
class Look:
    """A lost mark that a person might restore."""

    exercise: str
    reason: Reason
    detail: str = ""

    @property
    def sentence(self) -> str:
        return f"{self.exercise}: {_REASONS[self.reason].format(detail=self.detail)}"


@dataclass(frozen=True)
class Result:
    """One notebook's marks, or the cause of there being none.

    `status` is "graded" or a short cause, and `detail` says the cause in a sentence.
    """

    status: str
    detail: str = ""
    assignment: str | None = None
    exercises: tuple[ExerciseResult, ...] = ()
    written: dict[str, str] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)  # those that `written` names
    passed_over: tuple[PassedOver, ...] = ()
    looks: tuple[Look, ...] = ()
    language: str = "en"  # the notebook's. The words here are English, and are translated as shown

    @property
    def score(self) -> float | None:
        """None, never 0, where nothing could be graded."""
        return sum(e.points for e in self.exercises) if self.status == GRADED else None

    @property
    def max_score(self) -> float | None:
        return sum(e.max_points for e in self.exercises) if self.status == GRADED else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        looks = (Look(**k | {"reason": Reason(k["reason"])}) for k in data["looks"])
        exercises = (e | {"replaced": tuple(e["replaced"])} for e in data["exercises"])
        nested: dict[str, Any] = {
            "exercises": tuple(ExerciseResult(**e) for e in exercises),
            "passed_over": tuple(PassedOver(**p) for p in data["passed_over"]),
            "looks": tuple(looks),
        }
        return cls(**data | nested)


def printable(text: str) -> str:
    """`text` without the control characters by which a notebook could steer a terminal."""
    return re.sub(r"[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)
