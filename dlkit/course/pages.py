"""The book's pages, and the conventions that both the site and the notebooks understand."""

import ast
import inspect
import pkgutil
import re
import textwrap
from functools import cache
from pathlib import Path

from dlkit import languages, resources
from dlkit.errors import UserError
from dlkit.grading import wording
from dlkit.grading.checks.assignment import NOTEBOOK, chapter_of, course_assignments, is_project
from dlkit.languages import passages


def chapters() -> list[Path]:
    """The chapters' files, `book/NN-name.md`, in order."""
    return sorted(resources.BOOK.glob("[0-9][0-9]-*.md"))


def find_chapter(name: str) -> Path:
    """The chapter called `name`: "2", "02", "perceptron" or "02-perceptron"."""
    for path in chapters():
        if name.zfill(2) in (path.stem, *path.stem.split("-", 1)):
            return path
    known = ", ".join(path.stem for path in chapters())
    raise UserError(f"There is no chapter {name!r}. The chapters are {known}.")


def projects(chapter: Path | None = None) -> list[Path]:
    """The folders of the course's projects, in order: all, or those that follow `chapter`."""
    every = [folder for folder in course_assignments() if is_project(folder)]
    return [folder for folder in every if not chapter or chapter_of(folder) == _number(chapter)]


def chapter_before(assignment: Path) -> Path:
    """The chapter that the assignment in this folder follows."""
    return find_chapter(str(chapter_of(assignment)))


def _number(page: Path) -> int | None:
    number = page.stem.partition("-")[0]
    return int(number) if number.isdigit() else None


def text(page: Path) -> str:
    """A page's Markdown, in the current language."""
    return _in_language(page.read_text(encoding="utf-8"), page.stem, languages.current())


@cache
def _in_language(english: str, stem: str, language: str) -> str:
    if language == languages.ENGLISH:
        return english
    return passages.page(english, languages.passage(f"book/{stem}"))


def project_title(folder: Path) -> str:
    return wording.of(folder.name)(_first_heading((folder / NOTEBOOK).read_text(encoding="utf-8")))


def title(page: Path) -> str:
    """The page's first heading."""
    return _first_heading(text(page))


def _first_heading(markdown: str) -> str:
    return re.findall(r"^# (.+)", markdown, re.MULTILINE)[0]


def headings(markdown: str) -> dict[str, str]:
    """The headings of the sections, in order, by the anchor that links to each.

    >>> headings("# Title\\n## Rosenblatt's rule")
    {'rosenblatts-rule': "Rosenblatt's rule"}
    """
    found = re.findall(r"^###? (.+)", markdown, re.MULTILINE)
    return {slug(heading): heading for heading in found}


def slug(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def split_prediction(body: str) -> tuple[str, str]:
    """The question and the answer of a `{predict}` box."""
    question, *answer = re.split(r"^Answer:\s*", body, maxsplit=1, flags=re.MULTILINE)
    if not answer:
        raise ValueError('A {predict} box needs a paragraph that starts with "Answer:".')
    return question.strip(), answer[0].strip()


def listing(names: list[str], *, docstrings: bool = False) -> tuple[str, str]:
    """The file and the source of dlkit's functions, classes or methods, given by dotted name.

    >>> file, code = listing(["dlkit.course.pages.chapters"])
    >>> file, len(code.splitlines())
    ('dlkit/course/pages.py', 2)
    """
    files, sources = [], []
    for name in names:
        target = pkgutil.resolve_name(name)
        target = inspect.unwrap(getattr(target, "fget", target))  # a property, or a decorator
        files.append(Path(inspect.getfile(target)).resolve().relative_to(resources.PACKAGE.parent))
        source = textwrap.dedent(inspect.getsource(target))
        source = source.replace("  # fmt: skip", "")  # a note for the formatter alone
        sources.append((source if docstrings else _without_docstrings(source)).rstrip())
    return ", ".join(dict.fromkeys(file.as_posix() for file in files)), "\n\n".join(sources)


def without_statements(source: str, statements: list[ast.stmt]) -> str:
    """`source` less the lines of these statements, and the blank line after each."""
    lines = source.splitlines()
    for statement in sorted(statements, key=lambda node: -node.lineno):
        end = statement.end_lineno or statement.lineno
        del lines[statement.lineno - 1 : end + (lines[end : end + 1] == [""])]
    return "\n".join(lines)


def _without_docstrings(source: str) -> str:
    definitions = (ast.FunctionDef, ast.ClassDef)
    documented = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, definitions) and ast.get_docstring(node) and len(node.body) > 1
    ]
    return without_statements(source, [node.body[0] for node in documented])
