"""An assignment: a folder's `notebook.md` and `checks.py`, read together.

It holds the solutions. So a learner's notebook only ever loads the course's own, which are public.
"""

import hashlib
import linecache
import re
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, chdir, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from dlkit import resources
from dlkit.errors import UserError
from dlkit.grading.checks import data_files, rewriting, source
from dlkit.grading.checks.declare import BadAssignment, Definition, Exercise, declared
from dlkit.grading.checks.exam import Exam
from dlkit.grading.checks.sampling import Mistakes, draw_exam
from dlkit.grading.checks.source import Binding
from dlkit.grading.checks.worksheet import Cell, chapter_before, code_of, read_cells
from dlkit.resources import short_name

NOTEBOOK, CHECKS = "notebook.md", "checks.py"


class Source(str):
    """Code of the caller's own, to stand in an answer's cell."""


#: An answer: "solution", "alternative", "blank", the index of a mistake, or a `Source`.
Which = str | int


@dataclass(frozen=True)
class Question:
    """A written question, which a person marks."""

    name: str
    points: float
    prompt: str
    model_answer: str


def course_assignments() -> list[Path]:
    """The folders of the course's own assignments, in teaching order."""
    folders = [path.parent for path in resources.SOLUTIONS.glob(f"*/{NOTEBOOK}")]
    complete = [folder for folder in folders if (folder / CHECKS).is_file()]
    return sorted(complete, key=lambda f: (chapter_of(f) or 0, is_project(f), f.name))


def chapter_of(folder: Path) -> int | None:
    """The chapter that an assignment follows: as its notebook says, or by its folder's number."""
    numbered = re.match(r"(\d+)-", folder.name)
    return _stated_chapter(folder) or (int(numbered[1]) if numbered else None)


def is_project(folder: Path) -> bool:
    """A project says which chapter it follows, where that chapter's exercises take its number."""
    return _stated_chapter(folder) is not None


def _stated_chapter(folder: Path) -> int | None:
    return chapter_before((folder / NOTEBOOK).read_text(encoding="utf-8", errors="replace"))


def load(name: str | Path) -> "Assignment":
    """The assignment in the folder `name`, or else the course's own of that name."""
    folder = Path(name)
    if (folder / NOTEBOOK).is_file() or (folder / CHECKS).is_file():
        return Assignment(folder)
    ours = course_assignments()
    for folder in ours:
        if str(name).lower() in (folder.name, short_name(folder.name)):
            return Assignment(folder)
    names = ", ".join(short_name(folder.name) for folder in ours)
    raise UserError(
        f"There is no assignment called {name}. Give a folder that holds {NOTEBOOK} and {CHECKS}, "
        f"or one of: {names}."
    )


class Assignment:
    def __init__(self, folder: Path, needed_by: tuple[Path, ...] = ()) -> None:
        self.folder = folder.resolve()
        self.stem = self.folder.name
        self.name = short_name(self.stem)
        self.cells = read_cells(self._read(NOTEBOOK))
        if not self.cells or not self.cells[0].text.startswith("# "):
            raise BadAssignment(f"{NOTEBOOK} must begin with its title, as in `# The perceptron`.")
        self.title = self.cells[0].text.partition("\n")[0][2:].strip()
        self._checks = self._read(CHECKS)
        self._code = [c for c in self.cells if c.kind == "code" and not c.explanation]

        with self.at_home():
            exercises = self._run_checks()
        #: The exercise that each answer cell holds, in the notebook's order.
        self.answer_cells = self._find_answers(exercises)
        self.exercises = {name: exercises[name] for name in self.answer_cells.values()}
        self.questions = self._find_questions()
        self.points = sum(exercise.points for exercise in self.exercises.values())
        self._answers: dict[tuple[str, Which], Callable[..., Any]] = {}

        self.chapter, self.is_project = chapter_of(self.folder), is_project(self.folder)
        #: Each assignment of a FROM line, and the parts that the line names.
        self._origins = [self._origin(c, needed_by) for c in self.cells if c.kind == "from"]
        #: Each part that comes from an earlier assignment, and where it is an exercise.
        self.carried = self._find_carried()

        # Prose is left out, so that mending a sentence regrades nobody.
        code = [self._checks, *(cell.text for cell in self._code)]
        code += [f"{q.name} {q.points}" for q in self.questions.values()]
        code += [self.library()] if self.carried else []
        for name, path in self.named_files().items():
            with path.open("rb") as file:
                code.append(f"{name} {hashlib.file_digest(file, 'sha256').hexdigest()}")
        self.fingerprint = hashlib.sha256("\0".join(code).encode()).hexdigest()

    @property
    def edition(self) -> str:
        """Changes with what students are asked, and not with solutions, explanations or cases."""
        shown = [cell for cell in self.cells if not cell.explanation]
        parts = [cell.text for cell in shown if cell.kind == "markdown"]
        parts += [code_of(cell, solved=False) for cell in self._code]
        parts += [f"{q.name} {q.points}" for q in self.questions.values()]
        parts += [f"{e.name} {e.points} {e.helpers}" for e in self.exercises.values()]
        parts += self.carried
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]

    @property
    def is_public(self) -> bool:
        """Whether it is one of the course's own, whose solutions every learner has."""
        return self.folder.parent == resources.SOLUTIONS

    @property
    def folders(self) -> list[Path]:
        """This assignment's folder, then those of all that it builds on. Loading it reads each."""
        earlier = [folder for origin, _ in self._origins for folder in origin.folders]
        return list(dict.fromkeys([self.folder, *earlier]))

    @cached_property
    def files(self) -> dict[str, bytes]:
        """What students receive: the files that their own copy of the notebook names."""
        return data_files.read(self.named_files("student"))

    def named_files(self, by: Literal["student", "worked", "any"] = "any") -> dict[str, Path]:
        """The folder's files that a copy of the notebook names. "any" adds those of the checks."""
        if self.is_public:
            return {}
        solved = by != "student"
        names = {name for origin, _ in self._origins for name in origin.named_files("student")}
        for cell in self.cells:
            if (cell.kind == "markdown" and not cell.explanation) or (
                cell.kind != "code" and solved
            ):
                names.update(data_files.linked(cell.text))
        code = "\n".join(code_of(cell, solved=False) for cell in self._code)
        names |= data_files.quoted(code)
        for cell in self.cells if solved else ():
            if cell.kind == "code" and (cell.is_answer or cell.explanation):
                with suppress(SyntaxError):  # an explanation's code is never run here
                    names |= data_files.quoted(code_of(cell, solved=True))
        names |= data_files.quoted(self._checks) if by == "any" else set()
        return data_files.find(self.folder, names, [self.folder / NOTEBOOK, self.folder / CHECKS])

    def at_home(self) -> AbstractContextManager[None]:
        """Within this block, the solutions and checks find their files by name."""
        return nullcontext() if self.is_public else chdir(self.folder)

    def earlier(self, name: str) -> list[str]:
        """The parts that exercise `name` may build on: those carried, then those above it."""
        own = list(self.exercises)
        return [*self.carried, *own[: own.index(name)]]

    def reference(self, names: Iterable[str]) -> str:
        """Source that defines our solutions to these parts, with their imports and helpers."""
        return source.listing(source.needed(self._statements({}), names))

    def library(self, chosen: Mapping[str, Which] | None = None) -> str:
        """Source that defines the carried parts: as `chosen`, or else by their solutions."""
        return source.listing(
            statement
            for origin, _ in self._origins
            for statement in source.needed(origin._statements(chosen or {}), self._from(origin))
        )

    def exams(self, seed: int, mistakes: Mistakes = True) -> dict[str, Exam]:
        """Every exercise's cases for `seed`, with what the solution and each mistake give."""
        return {name: self._fair_exam(name, seed, mistakes) for name in self.exercises}

    def source(self, name: str, which: Which = "solution") -> str:
        """The text of the cell that answers exercise `name` in the way `which`."""
        exercise = self.exercises[name]
        cell = next(cell for cell, held in self.answer_cells.items() if held == name)
        if isinstance(which, Source):
            return str(which)
        if which in ("solution", "blank"):
            return code_of(cell, solved=which == "solution")
        text = code_of(cell, solved=True)
        if isinstance(which, int) and exercise.mistakes[which].edits:
            for old, new in exercise.mistakes[which].edits:
                text = rewriting.edit(text, old, new, name)
            return text
        if isinstance(which, int):
            definition = exercise.mistakes[which].definition
        else:
            definition = exercise.parts.get(which)
        if definition is None:
            lack = (
                "a mistake has neither edits nor code" if isinstance(which, int) else f"no {which}"
            )
            raise BadAssignment(f"Exercise {name}: {lack}.")
        answer = rewriting.extract(self._checks, definition, name)
        in_use = source.needed(self._statements({}), self.exercises)
        return rewriting.in_place_of(text, name, answer, in_use)

    def answers(
        self, chosen: Mapping[str, Which] | None = None, default: Which = "solution"
    ) -> dict[str, Callable[..., Any]]:
        """The answers of a notebook filled in as `chosen`, defined in this process."""
        which = {name: (chosen or {}).get(name, default) for name in self.exercises}
        namespace = self._define(which, list(self.exercises))
        return {name: namespace[name] for name in self.exercises}

    def answer(self, name: str, which: Which = "solution") -> Callable[..., Any]:
        """One answer, in a notebook whose other answers are right."""
        if isinstance(which, Source):
            return self._define({name: which}, [name])[name]
        if (name, which) not in self._answers:
            self._answers[name, which] = self._define({name: which}, [name])[name]
        return self._answers[name, which]

    def extract(self, definition: Definition, name: str) -> str:
        """Source that defines a function of `checks.py` as `name`, with only what it needs."""
        return source.join(rewriting.extract(self._checks, definition, name))

    def _statements(self, which: Mapping[str, Which]) -> list[Binding]:
        """All that the notebook defines, when filled in as `which` and otherwise solved."""
        texts = [
            self.source(name, which.get(name, "solution"))
            if (name := self.answer_cells.get(cell))
            else cell.text
            for cell in self._code
        ]
        return [s for text in [self.library(which), *texts] for s in source.statements(text)]

    def _define(self, which: Mapping[str, Which], names: list[str]) -> dict[str, Any]:
        """Run only what `names` need of the notebook, so that its experiments cost nothing."""
        try:
            text = source.join(source.needed(self._statements(which), names))
            filename = f"<{self.name} {hashlib.sha256(text.encode()).hexdigest()[:8]}>"
            linecache.cache[filename] = (len(text), None, text.splitlines(True), filename)
            namespace: dict[str, Any] = {"__name__": "__main__"}
            exec(compile(text, filename, "exec"), namespace)
        except BadAssignment:
            raise
        except Exception as error:
            raise BadAssignment(
                f"The answers {dict(which)} cannot be defined: {error!r}"
            ) from error
        return namespace

    def _fair_exam(self, name: str, seed: int, mistakes: Mistakes) -> Exam:
        # A threshold can be missed by bad luck. Never mark on cases that the solution fails.
        for attempt in range(3):
            exam = draw_exam(self, name, seed, attempt, mistakes=mistakes)
            report = {"outcomes": [{"value": case.expected} for case in exam.cases]}
            verdict = exam.judge(report, reveal=True)
            if verdict.passed:
                return exam
        raise BadAssignment(f"The solution fails its own checks.\n{verdict.text()}")

    def _read(self, filename: str) -> str:
        try:
            return (self.folder / filename).read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            raise BadAssignment(f"{self.folder} has no {filename}.") from None
        except UnicodeDecodeError:
            raise BadAssignment(f"Save {self.folder / filename} as UTF-8.") from None

    def _run_checks(self) -> dict[str, Exercise]:
        found: list[Exercise] = []
        token = declared.set(found)
        path = str(self.folder / CHECKS)
        try:
            exec(compile(self._checks, path, "exec"), {"__name__": "checks", "__file__": path})
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f.lineno for f in frames if f.filename == path] or [
                getattr(error, "lineno", 1)
            ]
            cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            raise BadAssignment(f"{path}, line {lines[-1]}: {cause}") from error
        finally:
            declared.reset(token)
        _refuse_repeats([exercise.name for exercise in found])
        if not found:
            raise BadAssignment(f"{path} declares no exercise.")
        return {exercise.name: exercise for exercise in found}

    def _find_answers(self, exercises: dict[str, Exercise]) -> dict[Cell, str]:
        cells = {}
        for cell in self._code:
            try:
                defined = {
                    n for s in source.statements(code_of(cell, solved=True)) for n in s.binds
                }
                source.statements(code_of(cell, solved=False))
            except SyntaxError as error:
                raise BadAssignment(f"{NOTEBOOK}, cell at line {cell.line}: {error}") from error
            held = sorted(defined & exercises.keys())
            if len(held) != cell.is_answer:
                raise BadAssignment(
                    f"{NOTEBOOK}, cell at line {cell.line}: a cell has SOLUTION markers "
                    f"exactly when it defines one exercise of {CHECKS}. This one defines "
                    f"{' and '.join(held) or 'none'}."
                )
            if held:
                cells[cell] = held[0]
        _refuse_repeats(list(cells.values()))
        for name in exercises.keys() - cells.values():
            raise BadAssignment(f"Exercise {name}: no cell of {NOTEBOOK} defines it.")
        return cells

    def _origin(self, cell: Cell, needed_by: tuple[Path, ...]) -> tuple["Assignment", list[str]]:
        """A FROM line's assignment, beside this one or else the course's, and its parts."""
        where = f"{NOTEBOOK}, line {cell.line}"
        if cell.line > next(iter(self.answer_cells)).line:
            raise BadAssignment(f"{where}: put FROM above the first exercise.")
        beside = sorted(path.parent for path in self.folder.parent.glob(f"*/{NOTEBOOK}"))
        folders = [*beside, *course_assignments()]
        folder = next((f for f in folders if cell.name in (f.name, short_name(f.name))), None)
        if folder is None:
            raise BadAssignment(
                f"{where}: {self.name} builds on {cell.name}, which is neither a folder beside it "
                "nor one of the course's assignments."
            )
        if folder.resolve() in (*needed_by, self.folder):
            raise BadAssignment(f"{where}: {self.name} and {cell.name} build on each other.")
        origin = Assignment(folder, (*needed_by, self.folder))
        names = [name.strip() for name in cell.text.split(",")]
        parts = [*origin.carried, *origin.exercises]
        for name in names:
            if name not in parts:
                raise BadAssignment(f"{where}: {cell.name} has no {name}, only {', '.join(parts)}.")
        return origin, names

    def _from(self, origin: "Assignment") -> list[str]:
        """The parts that a FROM line names, and those that their solutions use."""
        named = next(names for listed, names in self._origins if listed is origin)
        used = {n for s in source.needed(origin._statements({}), named) for n in s.binds}
        return [name for name in [*origin.carried, *origin.exercises] if name in used]

    def _find_carried(self) -> dict[str, "Assignment"]:
        # The carried code and this notebook's share one namespace, so a name has one meaning.
        meanings: dict[str, set[str]] = {}
        groups = [source.needed(o._statements({}), names) for o, names in self._origins]
        own = [s for cell in self._code for s in source.statements(code_of(cell, solved=True))]
        for group in [*groups, own] if groups else []:
            for name in {n for s in group if not s.is_import for n in s.binds}:
                texts = {s.text for s in group if name in s.binds}
                if meanings.setdefault(name, texts) != texts or (
                    group is not own and name in self.exercises
                ):
                    raise BadAssignment(
                        f"{NOTEBOOK}: `{name}` is carried from an earlier assignment, and is "
                        "defined a second time. Give one of the two another name."
                    )
        return {
            name: origin.carried.get(name, origin)
            for origin, _ in self._origins
            for name in self._from(origin)
        }

    def _find_questions(self) -> dict[str, Question]:
        questions = [
            Question(cell.name, cell.points, before.text, cell.text)
            for before, cell in zip(self.cells, self.cells[1:], strict=False)
            if cell.kind == "written"
        ]
        _refuse_repeats([*self.exercises, *(question.name for question in questions)])
        return {question.name: question for question in questions}


def _refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise BadAssignment(f"Two exercises or questions are called {name}.")
