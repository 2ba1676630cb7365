"""Finding and reading questions: `NAME.py` holds their logic and `NAME.en.md` their prose."""

import re
import runpy
from pathlib import Path

from dlkit import languages
from dlkit.errors import UserError
from dlkit.exams.question import Question
from dlkit.languages import passages

BANK = Path(__file__).with_name("bank")


def chapters() -> dict[int, Path]:
    return dict(sorted((int(path.stem[2:]), path) for path in BANK.glob("*/ch??.py")))


def split(name: str) -> tuple[str, list[str]]:
    """A source's name, and the questions that are named after its colon.

    >>> split("4:momentum,one_path"), split("C:/own.py")
    (('4', ['momentum', 'one_path']), ('C:/own.py', []))
    """
    parts = re.fullmatch(r"(.+):(\w+(?:,\w+)*)", name)
    return (parts[1], parts[2].split(",")) if parts else (name, [])


def find(name: str) -> Path:
    """The file for a chapter, given as `4` or `04-backprop`, or an instructor's own file."""
    name = split(name)[0]
    if name.endswith(".py"):
        return Path(name).resolve()
    number = re.fullmatch(r"(\d+)(-[a-z-]+)?", name)
    if not number or int(number[1]) not in chapters():
        raise UserError(
            f"There are no questions for '{name}'. Give a chapter's number, from 1 to "
            f"{max(chapters())}, or a .py file of your own."
        )
    return chapters()[int(number[1])]


def load(path: Path) -> list[Question]:
    """The questions of a file, in the order of their prose."""
    prose = path.with_suffix(".en.md")
    for file in (path, prose):
        if not file.is_file():
            raise UserError(f"{file} is missing. Questions need both {path.name} and {prose.name}.")
    try:
        text = prose.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{prose} is not UTF-8. Save it again with that encoding.") from None
    if path.is_relative_to(BANK):
        text = passages.questions(text, languages.passage(f"questions/{path.stem}"))
    try:
        code = runpy.run_path(str(path))
    except Exception as error:
        raise UserError(f"{path}: {type(error).__name__}: {error}") from error
    questions: dict[str, Question] = {}
    for section in re.split(r"(?m)^## ", text)[1:]:
        heading, _, body = section.partition("\n")
        name = heading.strip()
        if name in questions:
            raise UserError(f"{prose} has '## {name}' twice.")
        if not callable(code.get(name)):
            raise UserError(f"{prose} has '## {name}', and {path.name} has no such function.")
        ask, *items = re.split(r"(?m)^(\d+\. |- \w+: )", body)
        pairs = list(zip(items[::2], (" ".join(item.split()) for item in items[1::2]), strict=True))
        steps = tuple(item for mark, item in pairs if mark[0] != "-")
        notes = {mark[2:-2]: item for mark, item in pairs if mark[0] == "-"}
        if len(steps) + len(notes) < len(pairs):
            raise UserError(f"{prose}: '{name}' has two lines '- NAME: ...' with the same name.")
        if not ask.strip() or not steps:
            raise UserError(f"{prose}: '{name}' needs a question and then a numbered solution.")
        questions[name] = Question(f"{path.stem}.{name}", code[name], ask.strip(), steps, notes)
    if not questions:
        raise UserError(f"{prose} has no questions. Each begins with '## ' and a function's name.")
    return list(questions.values())
