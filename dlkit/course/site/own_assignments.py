"""An instructor's own assignments, added to a built site so that students do them in the browser.

The site gets what `dlkit release` hands out, and nothing else: no worked copy and no `checks.py`.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from dlkit.course import assignments
from dlkit.course.site import lite
from dlkit.errors import UserError
from dlkit.grading.checks.assignment import Assignment


def handouts(own: Sequence[Assignment]) -> dict[str, bytes]:
    """Every file that students get, by its path in the one folder that holds their notebooks."""
    if own and not lite.available():
        raise UserError("Assignments run in the browser only if npm can fetch Python for it.")
    files: dict[str, bytes] = {}
    for number, assignment in enumerate(own):
        if assignment.is_public or any(other.name == assignment.name for other in own[:number]):
            raise UserError(f"The site already has an assignment called {assignment.name}.")
        with tempfile.TemporaryDirectory() as folder:
            for file in assignments.release(assignment, Path(folder)):
                name, data = file.relative_to(folder).as_posix(), file.read_bytes()
                if files.setdefault(name, data) != data:
                    raise UserError(
                        f"{assignment.name} and an earlier assignment each hand out their own "
                        f"{name}. They share a folder in the browser, so rename one."
                    )
    return files
