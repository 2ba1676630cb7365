"""A question joins its logic to its prose, and draws variants with exactly one right choice."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from dlkit.errors import UserError
from dlkit.exams.problem import Draw, Problem, Redraw, written

ATTEMPTS = 2000
#: After so many repeated variants in a row, a question is taken to have run out of fresh ones.
REPEATS = 30
LETTERS = "ABCDEFGH"


@dataclass(frozen=True)
class Choice:
    text: str
    right: bool
    mistake: str = ""


@dataclass(frozen=True)
class Variant:
    """A question with its numbers filled in. All text is Markdown, with mathematics in `$`."""

    name: str
    ask: str
    choices: tuple[Choice, ...]
    steps: tuple[str, ...]

    @property
    def letter(self) -> str:
        return LETTERS[[choice.right for choice in self.choices].index(True)]


@dataclass(frozen=True)
class Question:
    name: str
    logic: Callable[[Draw], Problem]
    ask: str
    steps: tuple[str, ...]
    notes: dict[str, str]  # what each mistake is, or each worded choice

    def draw(self, random: Random) -> tuple[Problem, Variant]:
        """Draw until every number is tidy and no two choices are the same."""
        why = ""
        for _ in range(ATTEMPTS):
            problem = None
            try:
                problem = self.logic(Draw(random))
                choices = self._choices(problem)
                random.shuffle(choices)
                ask, *steps = (fill(text, problem.values) for text in (self.ask, *self.steps))
                return problem, Variant(self.name, ask, tuple(choices), tuple(steps))
            except Redraw as reason:
                if problem or not why:  # a draw that got past every need() says more
                    why = str(reason)
            except Exception as error:
                raise UserError(f"{self.name}: {type(error).__name__}: {error}") from error
        raise UserError(f"{self.name}: none of {ATTEMPTS} draws was usable. In one, {why}.")

    def variants(self, count: int, seed: str) -> list[Variant]:
        """Variants that repeat only once fresh numbers are hard to find.

        A larger `count` adds variants, and leaves the earlier ones as they were.
        """
        random = Random(f"{seed}/{self.name}")
        found: list[Variant] = []
        asked: set[str] = set()
        repeats = 0
        while len(found) < count:
            variant = self.draw(random)[1]
            if repeats < REPEATS:
                repeats = repeats + 1 if variant.ask in asked else 0
            if repeats in (0, REPEATS):
                found.append(variant)
                asked.add(variant.ask)
        return found

    def _choices(self, problem: Problem) -> list[Choice]:
        if isinstance(problem.answer, str):
            if problem.answer not in self.notes:
                raise ValueError(f"the prose has no line '- {problem.answer}: ...'")
            choices = [
                Choice(fill(text, problem.values), name == problem.answer)
                for name, text in self.notes.items()
            ]
        else:
            if odd := sorted(self.notes.keys() ^ problem.mistakes.keys()):
                raise ValueError(f"the mistake '{odd[0]}' must be in both the code and the prose")
            choices = [Choice(_plain(problem.answer), True)] + [
                Choice(_plain(value), False, fill(self.notes[name], problem.values))
                for name, value in problem.mistakes.items()
            ]
        if not 2 <= len(choices) <= len(LETTERS):
            raise ValueError(f"a question needs from 2 to {len(LETTERS)} choices")
        if len({choice.text for choice in choices}) < len(choices):
            raise Redraw("two choices were the same")
        return choices


def _plain(value: Any) -> str:
    """A numeric choice is plain text, since Canvas would show mathematics as a picture."""
    return written(value).replace("-", "−")


def fill(text: str, values: dict[str, Any]) -> str:
    """Put in each `@name`. `@w2` is the second entry of `w`, and `@@` is the sign itself.

    >>> fill("@w1^2 + @w2 = @z", {"w": [-3, -10], "z": -1})
    '(-3)^2 + (-10) = -1'
    """

    def replace(match: re.Match[str]) -> str:
        name = match[1]
        if name == "@":
            return name
        if name in values:
            shown = written(values[name])
        elif name[:-1] in values and name[-1] in "123456789":
            shown = written(values[name[:-1]][int(name[-1]) - 1])
        else:
            raise ValueError(f"the prose quotes @{name}, and the code has no such value")
        after_operator = text[: match.start()].rstrip().endswith(("+", "-", r"\times", "/"))
        squared = text.startswith("^", match.end())
        return f"({shown})" if shown.startswith("-") and (after_operator or squared) else shown

    return re.sub(r"@(@|[A-Za-z]\w*)", replace, text, flags=re.ASCII)
