"""The assignments that a grading folder knows: the course's, and the instructor's own."""

from pathlib import Path

import dlkit
from dlkit.errors import UserError
from dlkit.grading.checks.assignment import Assignment, course_assignments, load
from dlkit.grading.classroom.people.names import words
from dlkit.grading.notebooks.recognise import recognise
from dlkit.grading.runner import notebook
from dlkit.resources import short_name


class Moved(UserError):
    """A private assignment is no longer where it was graded from."""


def own_folders(assignment: Assignment) -> list[Path]:
    """Its folder, and those that it builds on that do not come with dlkit."""
    ours = {path.resolve() for path in course_assignments()}
    return [assignment.folder, *(path for path in assignment.folders[1:] if path not in ours)]


class Catalogue:
    """`private` maps names to folders. It is updated in place, for the folder to remember."""

    def __init__(self, private: dict[str, str], chosen: str | None) -> None:
        self.private = private
        self.chosen = None
        self._loaded: dict[str, Assignment] = {}
        ours = {short_name(path.name): path.resolve() for path in course_assignments()}
        if chosen is not None:
            assignment = load(chosen)
            mended = Path(private.get(assignment.name, assignment.folder))
            if assignment.is_public and mended.is_dir():  # to name it does not undo the mending
                assignment = load(mended)
            self.chosen, self._loaded[assignment.name] = assignment.name, assignment
            private.pop(assignment.name, None)
            if assignment.folder not in ours.values():
                private[assignment.name] = str(assignment.folder)
        self.folders = ours | {name: Path(folder) for name, folder in private.items()}
        #: The words of the assignments' file names, which identify no student.
        self.words = {word for folder in self.folders.values() for word in words(folder.name)}
        self._extra = {name: list(self[name].exercises) for name in private}

    def __getitem__(self, name: str) -> Assignment:
        if name not in self._loaded:
            if name in self.private and not self.folders[name].is_dir():
                raise Moved(
                    f"{name} was graded from {self.folders[name]}, which is gone. Say where it "
                    "is now with --assignment."
                )
            self._loaded[name] = load(self.folders.get(name, name))
        return self._loaded[name]

    def private_folders(self) -> list[Path]:
        """The folders that hold the instructor's own solutions, and those that they build on."""
        return [folder for name in self.private for folder in own_folders(self[name])]

    def recognise(self, data: bytes) -> str:
        """The name of the assignment that `data` is a notebook of, or ""."""
        try:
            name = recognise(notebook.read(data), extra=self._extra)
        except (notebook.Ungradable, UserError):
            return ""  # The runner names the cause.
        return name if name in self.folders else ""

    def fingerprint(self, name: str | None) -> str:
        """Changes whenever a notebook of this assignment might earn another mark."""
        checks = self[name].fingerprint if name in self.folders else sorted(self.folders)
        return f"{dlkit.__version__} {checks}"
