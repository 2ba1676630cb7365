"""Notebooks that are too alike to be chance: a list for a person to read.

Answers of one shape fall into one bucket, so the work grows with the class and not with the
number of pairs in it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import comb, prod
from typing import NamedTuple

from dlkit.grading.checks.assignment import Assignment
from dlkit.grading.classroom.marks.rows import Row
from dlkit.grading.classroom.reports.shapes import Shape, shape
from dlkit.grading.runner import Result

# Sizes count the nodes of an answer's syntax tree, less those of the starter.
SHORT = 25  # an answer below this is no evidence by itself
ENOUGH = 60  # what a pair's shared answers must add up to: about ten lines
#: An answer that more students than this share is the usual one, unless it alone is ENOUGH.
MOST_SHARERS = 20
#: How many honest pairs in a class we accept listing for sharing many short answers.
FALSE_PAIRS = 0.001
#: Honest answers often compute just what the solution does, but not in this much of a notebook.
MOST_OF_THE_SOLUTION = 0.75
PUBLISHED = "the published solution"

#: Two students by number, the second being None for the published solution.
Pair = tuple[int, int | None]
#: A pair, and the exercises that give it away.
Evidence = Iterator[tuple[Pair, list[str]]]


class Match(NamedTuple):
    first: Row
    second: Row | None  # None for the published solution
    exercises: list[str]
    size: int
    reason: str

    @property
    def other_name(self) -> str:
        return self.second.name if self.second else PUBLISHED


class Similarity:
    """Collects one assignment's answers, one student at a time."""

    def __init__(self, assignment: Assignment) -> None:
        self._is_project = assignment.is_project
        self._rows: list[Row] = []
        self._answers: list[dict[str, Shape]] = []
        self._blank = {n: shape(assignment.source(n, "blank"), n) for n in assignment.exercises}
        self._published = {n: shape(assignment.source(n), n) for n in assignment.exercises}

    def add(self, row: Row, result: Result) -> None:
        shapes = {e.name: shape(e.source, e.name) for e in result.exercises if e.source}
        self._answers.append(
            {n: s for n, s in shapes.items() if s.size and s.syntax != self._blank[n].syntax}
        )
        self._rows.append(row)

    def matches(self) -> list[Match]:
        """The pairs to look at, those that share the most first."""
        found: dict[Pair, Match] = {}
        for reason, evidence in {
            "identical files": self._identical_files(),
            "the same but for names and layout": self._long_answers(),
            "many unusual answers in common": self._many_unusual_answers(),
            "the same computation throughout": self._rewritten_solutions(),
        }.items():
            for (a, b), names in evidence:
                size = sum(self._size(a, name) for name in names)
                second = None if b is None else self._rows[b]
                found.setdefault((a, b), Match(self._rows[a], second, names, size, reason))
        return sorted(found.values(), key=lambda match: -match.size)

    def _size(self, student: int, name: str) -> int:
        return max(0, self._answers[student][name].size - self._blank[name].size)

    def _buckets(self, digest: str) -> dict[tuple[str, int], list[int]]:
        """The students who gave each answer to each exercise, by one of a Shape's digests."""
        buckets = defaultdict(list)
        for student, answers in enumerate(self._answers):
            for name, found in answers.items():
                buckets[name, getattr(found, digest)].append(student)
        return buckets

    def _is_unusual(self, students: list[int]) -> bool:
        return len(students) <= min(MOST_SHARERS, max(4, len(self._rows) // 10))

    def _identical_files(self) -> Evidence:
        first: dict[str, int] = {}
        for student, (row, answers) in enumerate(zip(self._rows, self._answers, strict=True)):
            if row.entry and answers and first.setdefault(row.entry.digest, student) != student:
                yield (first[row.entry.digest], student), list(answers)

    def _long_answers(self) -> Evidence:
        shared: dict[Pair, list[str]] = defaultdict(list)
        for (name, syntax), students in self._buckets("syntax").items():
            size, unusual = self._size(students[0], name), self._is_unusual(students)
            pairs: list[Pair] = []
            if size < (SHORT if unusual else ENOUGH):
                continue
            if syntax == self._published[name].syntax:
                if not self._is_project:  # whose steps are so small that they dictate the code
                    pairs += [(student, None) for student in students]
            elif unusual:
                pairs += combinations(students, 2)
            elif 2 * len(students) <= len(self._rows):
                pairs += [(students[0], student) for student in students[1:]]
            for pair in pairs:
                shared[pair].append(name)
        for pair, names in shared.items():
            if sum(self._size(pair[0], name) for name in names) >= ENOUGH:
                yield pair, names

    def _many_unusual_answers(self) -> Evidence:
        """However short they are. The class itself shows how often two students agree by chance."""
        shared: dict[Pair, list[str]] = defaultdict(list)
        for (name, flow), students in self._buckets("flow").items():
            if self._is_unusual(students) and flow != self._published[name].flow:
                for pair in combinations(students, 2):
                    shared[pair].append(name)
        agreeing = Counter(name for names in shared.values() for name in names)
        answering = Counter(name for answers in self._answers for name in answers)
        chance = {name: pairs / comb(answering[name], 2) for name, pairs in agreeing.items()}
        for (a, b), names in shared.items():
            opportunities = comb(len(self._rows), 2) * comb(len(self._blank), len(names))
            if opportunities * prod(chance[name] for name in names) < FALSE_PAIRS:
                yield (a, b), names

    def _rewritten_solutions(self) -> Evidence:
        sizes = {n: max(0, s.size - self._blank[n].size) for n, s in self._published.items()}
        needed = max(ENOUGH, MOST_OF_THE_SOLUTION * sum(sizes.values()))
        for student, answers in enumerate(self._answers):
            names = [n for n, found in answers.items() if found.flow == self._published[n].flow]
            throughout = len(names) >= MOST_OF_THE_SOLUTION * len(sizes)
            if throughout and sum(sizes[name] for name in names) >= needed:
                yield (student, None), names
