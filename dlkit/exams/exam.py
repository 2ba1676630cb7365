"""Setting an exam, and writing its folder: `papers/` to hand out and `private/` to keep."""

import csv
import io
import json
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any
from unicodedata import category

from jinja2 import PackageLoader, StrictUndefined
from markupsafe import Markup

from dlkit import __version__, languages
from dlkit.errors import UserError
from dlkit.exams import markup, quizzes, sources
from dlkit.exams.question import LETTERS, Choice, Question, Variant
from dlkit.files import write_atomically
from dlkit.formats import check_version
from dlkit.languages.templates import environment

FORMAT = 1
MARKS = 2  # for each question: one for the choice and one for the working


@dataclass(frozen=True)
class Exam:
    title: str
    seed: str
    sources: list[str]
    per_chapter: int | None
    papers: list[list[Variant]]
    language: str = languages.ENGLISH


def set_exam(
    names: Sequence[str], *, papers: int, title: str, seed: str | None, per_chapter: int | None
) -> Exam:
    """Every paper has the same questions, with its own numbers and in its own order.

    With the same seed, asking for more papers leaves the earlier ones as they were.
    """
    if seed is None:
        seed = secrets.token_hex(16)
    elif not seed.strip():
        raise UserError("The seed is empty. Leave out --seed to have a secret one drawn.")
    title = " ".join(title.split())
    if not 0 < len(title) <= 200 or any(category(letter) in ("Cc", "Cs") for letter in title):
        raise UserError("The title must be plain text of 1 to 200 characters.")
    random = Random(seed)
    paths = [sources.find(name) for name in names]
    questions: list[Question] = []
    for name, path in zip(names, paths, strict=True):
        if sum(other.stem == path.stem for other in paths) > 1:
            raise UserError(f"'{name}' is given twice, or shares its file name with another.")
        questions += _choose(sources.load(path), name, per_chapter, random)
    columns = [question.variants(papers, seed) for question in questions]
    rows = [random.sample(row, len(row)) for row in zip(*columns, strict=True)]
    if len({frozenset(variant.ask for variant in row) for row in rows}) < papers:
        raise UserError(f"Too few questions to make {papers} different papers. Add some.")
    return Exam(title, seed, list(names), per_chapter, rows, languages.current())


def _choose(offered: list[Question], name: str, most: int | None, random: Random) -> list[Question]:
    """The questions named after a colon, as in `4:momentum,one_path`, or else a random few."""
    if not (wanted := sources.split(name)[1]):
        return random.sample(offered, min(most or len(offered), len(offered)))
    known = {question.name.rpartition(".")[2]: question for question in offered}
    if unknown := [each for each in wanted if each not in known]:
        raise UserError(f"'{name}' has no question '{unknown[0]}'. It has {', '.join(known)}.")
    return [known[each] for each in dict.fromkeys(wanted)]


def read(path: Path) -> Exam:
    """The exam in an `exam.json`. It holds every paper's text, so the bank may have changed."""
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        check_version(path, record["format"], FORMAT)
        papers = [[_variant(**each) for each in paper] for paper in record["papers"]]
        if not papers or not all(papers):
            raise ValueError("it has no questions")
        language = languages.named(str(record.get("language", languages.ENGLISH)))
        drawn = record["seed"], record["sources"], record["per_chapter"]
        return Exam(str(record["title"]), *drawn, papers, language)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is not an exam's private/exam.json.") from error


def _variant(name: str, ask: str, choices: list[dict[str, Any]], steps: list[str]) -> Variant:
    offered = tuple(Choice(**choice) for choice in choices)
    texts = [name, ask, *steps, *(text for each in offered for text in (each.text, each.mistake))]
    if not all(isinstance(text, str) for text in texts) or len(offered) > len(LETTERS):
        raise TypeError("a question is not as it was written")
    if sum(choice.right for choice in offered) != 1:
        raise ValueError("a question needs exactly one right choice")
    return Variant(name, ask, offered, tuple(steps))


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is in use, and an exam is never overwritten. Give a new folder.")


def write(exam: Exam, out: Path) -> None:
    """Write the whole folder or nothing, so that papers never exist without their key."""
    check_free(out)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch, languages.using(exam.language):
        draft = Path(scratch, "exam")
        (draft / "private").mkdir(mode=0o700, parents=True)
        for name, content in _files(exam).items():
            write_atomically(draft / name, content)
        out.mkdir(exist_ok=True)
        for part in ("private", "papers"):  # renaming fails if another exam has arrived meanwhile
            (draft / part).rename(out / part)


def _files(exam: Exam) -> dict[str, str | bytes]:
    templates = environment(loader=PackageLoader("dlkit.exams"), undefined=StrictUndefined)
    templates.filters["prose"] = lambda text: Markup(markup.with_mathml(text))
    templates.globals.update(title=exam.title, letters=LETTERS, marks=MARKS)
    page = templates.get_template("papers.html")
    papers = list(enumerate(exam.papers, 1))
    record = {"format": FORMAT, "dlkit": __version__, **asdict(exam)}
    return {
        **{f"papers/paper-{n:03}.html": page.render(papers=[(n, paper)]) for n, paper in papers},
        "papers/all.html": page.render(papers=papers),
        "private/key.html": templates.get_template("key.html").render(papers=papers),
        "private/key.csv": _key_table(exam),
        "private/exam.json": json.dumps(record),
        "private/moodle.xml": quizzes.moodle(exam.title, exam.papers),
        "private/canvas.zip": quizzes.canvas(exam.title, exam.papers),
    }


def _key_table(exam: Exam) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["paper", *(f"Q{n}" for n in range(1, len(exam.papers[0]) + 1))])
    for number, paper in enumerate(exam.papers, 1):
        table.writerow([number, *(variant.letter for variant in paper)])
    return text.getvalue()
