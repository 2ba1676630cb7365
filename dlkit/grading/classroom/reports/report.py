"""The figures behind index.html, for one assignment. All come from the rows' final marks."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from dlkit.grading.checks.assignment import Assignment
from dlkit.grading.classroom.marks.by_hand import WrittenMarks
from dlkit.grading.classroom.marks.rows import TOTAL, Notice, Row
from dlkit.grading.classroom.reports.similarity import Match, Similarity
from dlkit.grading.runner import Result

BINS = 10


class Mistake(NamedTuple):
    exercise: str
    #: The author's sentence or, for a mistake that nobody foresaw, what its first maker was told.
    told: str
    foreseen: bool
    rows: list[Row]


@dataclass
class Report:
    assignment: Assignment
    rows: list[Row]
    weights: dict[str, float]
    written: list[WrittenMarks] = field(default_factory=list)
    matches: list[Match] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.similarity = Similarity(self.assignment)
        self._mistakes: dict[tuple[str, str], Mistake] = {}
        self._not_attempted: dict[str, set[Row]] = defaultdict(set)

    def add(self, row: Row, result: Result) -> list[Notice]:
        """Take in one graded notebook, and return what in it needs a look."""
        self.similarity.add(row, result)
        for exercise in result.exercises:
            name = exercise.name
            row.earned[name] = exercise.points / (exercise.max_points or 1)
            if not exercise.attempted:
                self._not_attempted[name].add(row)
            elif kind := exercise.mistake or exercise.behaviour:
                told = exercise.mistake or exercise.message.partition("\n")[0]
                first = Mistake(name, told, bool(exercise.mistake), [])
                self._mistakes.setdefault((name, kind), first).rows.append(row)
        # An override shows that somebody has looked.
        looks = [look for look in result.looks if not row.overrides.keys() & {look.exercise, TOTAL}]
        return [Notice("Check these marks", look.sentence, row) for look in looks]

    @property
    def percentages(self) -> list[float]:
        return [
            100 * r.score / r.max_score for r in self.rows if r.score is not None and r.max_score
        ]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.percentages)

    @property
    def median(self) -> float:
        return statistics.median(self.percentages)

    def marked(self, question: str) -> int:
        return sum(row.marked_by_hand(question) for row in self.rows)

    def histogram(self) -> list[int]:
        """How many scored in each tenth. The last includes full marks."""
        counts = Counter(min(int(round(p, 6) * BINS / 100), BINS - 1) for p in self.percentages)
        return [counts[i] for i in range(BINS)]

    def hardest(self) -> list[tuple[str, float, Counter[str]]]:
        """Each exercise that counts, its mean share of the points and its tally, lowest first."""
        table = []
        for name in self.assignment.exercises:
            if shares := self._shares(name):
                tally = Counter(self._outcome(name, row, share) for row, share in shares.items())
                table.append((name, statistics.fmean(shares.values()), tally))
        return sorted(table, key=lambda line: line[1])

    def commonest_mistakes(self) -> list[Mistake]:
        """The mistakes that cost marks in the end, those made by most students first."""
        shares = {name: self._shares(name) for name in self.assignment.exercises}
        costly = (
            m._replace(rows=[row for row in m.rows if shares[m.exercise].get(row, 1) < 1])
            for m in self._mistakes.values()
        )
        return sorted((m for m in costly if m.rows), key=lambda mistake: -len(mistake.rows))

    def _shares(self, name: str) -> dict[Row, float]:
        weight = round(self.weights[name], 4)  # as points are
        return {
            row: row.points[name] / weight for row in self.rows if weight and name in row.points
        }

    def _outcome(self, name: str, row: Row, share: float) -> str:
        if share:
            return "right" if share >= 1 else "part"
        return "blank" if row in self._not_attempted[name] else "wrong"
