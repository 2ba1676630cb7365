"""An assignment's words in the current language. Its marks are worked out in English alone."""

from collections.abc import Callable
from functools import cache

from dlkit import languages, resources

Say = Callable[[str], str]


def of(assignment: str | None = None) -> Say:
    """Translates what the checks and the grader say, about this assignment or about none."""
    stem = None if languages.current() == languages.ENGLISH else _stem(assignment)
    return lambda text: languages.translate(text, f"checks/{stem}", "grading", f"exercises/{stem}")


def prose(assignment: str, markdown: str) -> str:
    """Part of an assignment's notebook. An instructor's own stays as it was written."""
    if languages.current() == languages.ENGLISH:
        return markdown
    from dlkit.languages import passages

    return passages.page(markdown, languages.passage(f"exercises/{_stem(assignment)}"))


@cache
def _stem(assignment: str | None) -> str | None:
    """The folder of one of the course's assignments, which its catalogues are named after."""
    stems = (folder.name for folder in resources.SOLUTIONS.iterdir())
    return next((stem for stem in stems if assignment in (stem, resources.short_name(stem))), None)
