"""Where the course's files are, in a checkout or in an installed wheel."""

import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

#: The folder that holds `_config.yml`, `book/`, `exercises/` and `solutions/`.
ROOT = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent

BOOK = ROOT / "book"
RESULTS = BOOK / "results"
WEIGHTS = BOOK / "weights"
EXERCISES = ROOT / "exercises"
SOLUTIONS = ROOT / "solutions"
TRANSLATIONS = ROOT / "translations"

#: The printed book's name within a built site.
PDF = "deep-learning-rebuilt.pdf"


def short_name(stem: str) -> str:
    """An assignment's name, from that of its folder or notebook.

    >>> short_name("02-perceptron")
    'perceptron'
    """
    return re.sub(r"^\d+-(?=.)", "", stem)
