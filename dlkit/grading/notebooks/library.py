"""A learner's library: their parts, cut out of the notebooks and files that hold them.

Nothing here runs the code that it reads.
"""

import ast
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.grading.checks import recording, source
from dlkit.grading.checks.source import Binding
from dlkit.grading.notebooks.recognise import cell_texts, is_worked_copy, recognise
from dlkit.resources import short_name

if TYPE_CHECKING:  # imported where it is used, so that `check` starts fast
    from dlkit.grading.checks.assignment import Assignment

FILE = "my_library.py"
#: A larger file is passed over. A notebook with all its pictures takes a few megabytes.
MAX_BYTES = 64 * 2**20

_TITLE = '"""My library, from the projects of Deep Learning, Rebuilt.'
_CHECKSUM = "# Exporting again replaces this file only if it is unedited. Checksum: "


@dataclass
class Copy:
    """What one notebook defines. An exported library is a copy too, of no one assignment."""

    name: str
    assignment: str | None
    bindings: list[Binding]

    def finished(self, part: str) -> Binding | None:
        """The last definition of `part` that is not waiting to be filled in."""
        found = [b for b in self.bindings if part in b.binds and not b.is_import]
        whole = [b for b in found if b.is_definition] or found
        return next((b for b in reversed(whole) if not is_unfinished(b)), None)

    def holds_ours(self, part: str) -> bool:
        found = self.finished(part)
        return bool(found and _docstring(found).startswith(source.OURS))

    def code_for(
        self, part: str, without: Collection[str] = (), *, even_unfinished: bool = False
    ) -> list[Binding]:
        """`part` and all that it needs, but for the other parts named in `without`."""
        last = {name: b for b in self.bindings if b.is_definition for name in b.binds}
        if (found := self.finished(part)) and found.is_definition and not even_unfinished:
            last[part] = found
        kept: list[Binding] = []
        for binding in self.bindings:
            if binding.is_definition:
                if all(last[name] is not binding for name in binding.binds):
                    continue
                kept = [earlier for earlier in kept if earlier.binds != binding.binds]
            kept.append(binding)
        others = set(without) - {part}
        return source.needed([b for b in kept if not b.binds & others], [part])


def read_code(name: str, assignment: str | None, cells: Iterable[str]) -> Copy:
    """The copy that these cells make up. A cell that Python cannot read defines nothing."""
    bindings: list[Binding] = []
    for text in cells:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            found = source.statements(text)
            for binding in found:
                _ = binding.uses  # compiles it, which finds the errors that parsing does not
            bindings += found
    return Copy(name, assignment, bindings)


def find_copies(place: Path, assignments: Collection[str]) -> list[Copy]:
    """The learner's notebooks of these assignments and their exported libraries, latest first.

    `place` is one file, or a folder, which is searched with the folders directly inside it.
    """
    if not place.exists():
        raise UserError(f"There is no file or folder called {place}.")
    files = [place]
    if place.is_dir():
        patterns = ("*.ipynb", "*.py", "*/*.ipynb", "*/*.py")
        files = [file for pattern in patterns for file in place.glob(pattern)]
        # Jupyter keeps older versions in a hidden folder.
        files = [f for f in files if f.parent == place or not f.parent.name.startswith(".")]
    dated = []
    for file in files:
        with suppress(OSError, ValueError, RecursionError, UserError):  # then it is not one
            status = file.stat()
            name = file.name if file == place else file.relative_to(place).as_posix()
            if status.st_size <= MAX_BYTES and (copy := _read(file, name, assignments)):
                dated.append((status.st_mtime, copy))
    return [copy for _, copy in sorted(dated, key=lambda pair: (-pair[0], pair[1].name))]


def candidates(part: str, origin: str, copies: Iterable[Copy]) -> list[Copy]:
    """The copies to take `part` from, best first, given `copies` with the latest first.

    That is the latest in which it was an exercise, and then the latest of each other kind. A part
    taken from us is a candidate only where the learner has none of their own.
    """
    holding = [copy for copy in copies if copy.finished(part)]
    latest: dict[str | None, Copy] = {}
    for copy in [copy for copy in holding if not copy.holds_ours(part)] or holding:
        latest.setdefault(copy.assignment, copy)
    return sorted(latest.values(), key=lambda copy: copy.assignment != origin)


def gather(chosen: Mapping[str, Copy]) -> list[Binding]:
    """Each part from its own copy, with the helpers and imports that it has there."""
    return [binding for part, copy in chosen.items() for binding in copy.code_for(part, chosen)]


def clashes(chosen: Mapping[str, Copy]) -> list[str]:
    """A warning for each helper that two copies define differently."""
    seen: dict[str, tuple[Copy, list[str]]] = {}
    warnings = {}
    for part, copy in chosen.items():
        code = [binding for binding in copy.code_for(part, chosen) if not binding.is_import]
        for name in sorted({name for binding in code for name in binding.binds}):
            texts = [binding.text for binding in code if name in binding.binds]
            first, its_texts = seen.setdefault(name, (copy, texts))
            if texts != its_texts:
                warnings[name] = (
                    f"`{name}` is defined one way in {first.name} and another in {copy.name}. "
                    "The second replaces the first, so rename one if they do different things."
                )
    return list(warnings.values())


def sources(chosen: Mapping[str, Copy]) -> list[str]:
    """Where the parts came from, a line for each place."""
    by_place: dict[str, list[str]] = {}
    for part, copy in chosen.items():
        name = " ".join(copy.name.split())  # a file's name must not end the comment that quotes it
        place = "Ours, from the solutions" if copy.holds_ours(part) else f"Yours, from {name}"
        by_place.setdefault(place, []).append(part)
    return [f"{place}: {', '.join(parts)}" for place, parts in by_place.items()]


def public(name: str) -> "Assignment | None":
    """The course's own assignment of that name. An instructor's solutions are not to be had."""
    from dlkit.grading.checks.assignment import Assignment, course_assignments

    folders = [folder for folder in course_assignments() if short_name(folder.name) == name]
    return Assignment(folders[0]) if folders else None


def our_copy(name: str) -> Copy | None:
    """The solutions of one of the course's assignments, each labelled as ours."""
    if not (assignment := public(name)):
        return None
    parts = {*assignment.carried, *assignment.exercises}
    code = source.statements(assignment.reference(parts))
    cells = [_labelled(b) if b.is_definition and b.binds & parts else b.written for b in code]
    return read_code("the solutions", name, [source.join(b for b in code if not b.written), *cells])


def saved_parts(place: Path, running: Copy | None = None) -> dict[str, Copy]:
    """The copy to export each finished part from. A running notebook's parts are taken from it."""
    from dlkit.grading.checks.assignment import course_assignments, is_project

    folder = place if place.is_dir() else place.parent
    known = {found.name: found for found in reversed(recording.available(folder))}
    projects = [short_name(path.name) for path in course_assignments() if is_project(path)]
    projects += [name for name in known if known[name].carried]  # an instructor's too
    projects += [str(running.assignment)] if running else []
    origins: dict[str, str] = {}
    for found in (known[name] for name in projects if name in known):
        origins |= found.carried | dict.fromkeys(found.stored, found.name)
    copies = find_copies(place, {*projects, *origins.values()})
    current = known.get(str(running.assignment)) if running else None
    here = {*current.carried, *current.stored} if current else set()
    chosen = {}
    for part, origin in origins.items():
        holding = candidates(part, origin, copies)
        if running and part in here and running.finished(part):
            holding.insert(0, running)
        # An exercise that asks for a repair is handed out whole, with its fault.
        is_recorded = origin in known and part in known[origin].stored
        starter = known[origin].starter(part) if holding and is_recorded else ""
        if begun := [c for c in holding if not source.is_starter(c.code_for(part), starter)]:
            chosen[part] = begun[0]
    return chosen


def export(chosen: Mapping[str, Copy], file: Path) -> Path:
    """Write the parts as a module, and return where: beside `file`, if that holds other work."""
    if not chosen:
        raise UserError("No finished part was found, so there is no library to export yet.")
    header = "\n".join(f"# {line}" for line in sources(chosen))
    body = f"{header}\n\n{source.listing(gather(chosen))}\n"
    names = (file.with_stem(f"{file.stem}_{n}") if n > 1 else file for n in count(1))
    free = next(name for name in names if not name.exists() or _may_replace(name, chosen))
    write_atomically(free, _module(body))
    return free


def _module(body: str) -> str:
    return f'{_TITLE}"""\n{_CHECKSUM}{hashlib.sha256(body.encode()).hexdigest()[:8]}\n{body}'


def _may_replace(file: Path, chosen: Mapping[str, Copy]) -> bool:
    """Whether `file` is an unedited export, with no part that the new one lacks."""
    text = file.read_text(encoding="utf-8", errors="replace")
    body = text.split("\n", 2)[-1]
    listed = [line.rpartition(": ")[2] for line in body.partition("\n\n")[0].split("\n")]
    return text == _module(body) and set(", ".join(listed).split(", ")) <= chosen.keys()


def _read(file: Path, name: str, assignments: Collection[str]) -> Copy | None:
    text = file.read_text(encoding="utf-8-sig")
    if text.startswith(_TITLE):
        return read_code(name, None, [text])
    match json.loads(text):
        case {"metadata": {"dlkit": {"worked": True}}}:
            return None
        case {"cells": list()} as notebook if not is_worked_copy(file.name):
            if (assignment := recognise(notebook)) in assignments:
                return read_code(name, assignment, cell_texts(notebook, "code"))
    return None


def is_unfinished(binding: Binding) -> bool:
    """Whether a function or method still ends in the handout's `raise`, and returns nothing."""
    return any(
        isinstance(node, ast.FunctionDef)
        and ast.unparse(node.body[-1]).startswith("raise NotImplementedError")
        and not any(isinstance(inner, ast.Return) for inner in ast.walk(node))
        for node in ast.walk(binding.node)
    )


def _docstring(binding: Binding) -> str:
    node = binding.node
    return (isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node)) or ""


def _labelled(binding: Binding) -> str:
    """A definition's text, with our label at the start of its docstring."""
    lines = binding.written.split("\n")
    first = ast.parse(binding.written).body[0].body[0]  # type: ignore[attr-defined]
    at = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])]) - 1
    indent = " " * first.col_offset
    if _docstring(binding):
        lines[at] = re.sub('"""', f'"""{source.OURS}\n\n{indent}', lines[at], count=1)
    else:
        lines.insert(at, f'{indent}"""{source.OURS}"""')
    return "\n".join(lines)
