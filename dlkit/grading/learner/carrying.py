"""What a learner calls to carry their library from one project to the next.

Like `check`, these print their messages, raise nothing, and do nothing under the grader.
"""

import base64
import sys
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from dlkit.errors import UserError
from dlkit.grading import wording
from dlkit.grading.checks import recording, source
from dlkit.grading.checks.recording import Recording
from dlkit.grading.checks.verdict import AMBER, GREEN
from dlkit.grading.learner import in_notebook, session
from dlkit.grading.notebooks import library
from dlkit.grading.notebooks.library import Copy

_AFRESH = "Your library so far. To fetch it afresh, run bring_library() in a new cell below."
_PASTE = "The code has run. To keep it in this notebook, copy it and paste it over the call."
_COPY = """\
<button onclick="this.nextElementSibling.select(); document.execCommand('copy');
this.textContent = this.value" value="{}" style="margin:.5em 0">{}</button>\
<textarea readonly rows="6" style="display:block;width:95%;font-family:monospace">{}</textarea>"""


def bring_library(place: str | Path = ".", *, ours: Any = ()) -> None:
    """Replace this call with your own code from the earlier projects, and run that code.

    `place` is the folder that holds your notebooks, or one notebook or exported library.
    `ours` names the parts to take from the course's solutions instead, or is "all".
    """
    if in_notebook.on_check:
        return
    namespace = sys._getframe(1).f_globals
    try:
        project = in_notebook.current_recording(namespace)
        if not project.carried:
            raise UserError(f"“{project.title}” builds on no earlier project.")
        for part in project.carried:  # so that later cells can name it, whatever happens here
            namespace.setdefault(part, type(part, (_NotBrought,), {}))
        wanted = (
            list(project.carried) if ours == "all" else _names(ours, project.carried, namespace)
        )
        chosen = _ours({part: project.carried[part] for part in wanted})
        chosen |= _own(project, Path(place).expanduser(), chosen)
        if session.in_colab() and chosen.keys() != project.carried.keys():
            print(wording.of()("Choose your earlier notebooks, or the library that you exported."))
            sys.modules["google.colab"].files.upload()
            chosen |= _own(project, Path(), chosen)
        if chosen.keys() != project.carried.keys():
            raise UserError(_how_to_find(project, chosen))
    except UserError as error:
        session.say("Your library is not here yet", str(error), AMBER)
        return
    chosen = {part: chosen[part] for part in project.carried}
    header = "".join(f"# {wording.of()(line)}\n" for line in [_AFRESH, *library.sources(chosen)])
    code = f"{header}\n{source.listing(library.gather(chosen))}"
    notes = [*library.sources(chosen), *library.clashes(chosen)]
    _put_in("bring_library", code, namespace, "Your library is here", notes)


def take_ours(*parts: Any) -> None:
    """Replace this call with the course's solution to a part: `take_ours(Linear)`.

    The part then earns no marks, and later parts that use it still do. Your own code stays.
    """
    if in_notebook.on_check:
        return
    namespace = sys._getframe(1).f_globals
    try:
        project = in_notebook.current_recording(namespace)
        origins = project.carried | dict.fromkeys(project.stored, project.name)
        chosen = _ours({name: origins[name] for name in _names(parts or [""], origins, namespace)})
    except UserError as error:
        session.say("Nothing was taken", str(error), AMBER)
        return
    known = {binding.text for binding in session.code_so_far(namespace, project.name).bindings}
    code = [b for part, copy in chosen.items() for b in copy.code_for(part, origins)]
    new = [b for b in code if b.binds & chosen.keys() or b.text not in known]
    notes = [
        "It earns no marks, and later parts that use it still do.",
        "To go back to your own, delete this cell and run yours again.",
    ]
    _put_in("take_ours", source.listing(new), namespace, f"Our {' and '.join(chosen)}", notes)


def export_library(file: str | Path = library.FILE) -> None:
    """Write your finished parts, from this notebook and the other projects, to one module."""
    if in_notebook.on_check:
        return
    namespace = sys._getframe(1).f_globals
    try:
        project = in_notebook.current_recording(namespace)
        chosen = library.saved_parts(Path(), session.code_so_far(namespace, project.name))
        written = library.export(chosen, Path(file).with_suffix(".py"))
    except (UserError, OSError, ValueError) as error:
        session.say("Nothing was exported", str(error), AMBER)
        return
    notes = [*library.sources(chosen), *library.clashes(chosen)]
    if written.stem != Path(file).stem:
        notes.append(f"{file} holds other work, so it is as you left it.")
    data = base64.b64encode(written.read_bytes()).decode()
    name, label = escape(written.name), escape(wording.of()(f"Download {written.name}"))
    link = f'<a download="{name}" href="data:text/x-python;base64,{data}"><u>{label}</u></a>'
    session.say(f"Your library is in {written}", "\n".join(notes), GREEN, html=link)


class _NotBrought:
    """Stands for a function or a class of the library, until that has been brought over."""

    def __init__(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("Run the cell under “Your library so far” first.")


def _names(parts: Any, known: Iterable[str], namespace: dict[str, Any]) -> list[str]:
    """The names of parts that are given by name or as themselves, alone or in a list."""
    given = parts if isinstance(parts, list | tuple | set) else [parts]
    names = [part if isinstance(part, str) else getattr(part, "__name__", "") for part in given]
    if not set(names) <= set(known):
        raise UserError(f"Name one or more of these parts: {', '.join(known)}.")
    return names


def _ours(origins: dict[str, str]) -> dict[str, Copy]:
    copies = {name: library.our_copy(name) for name in set(origins.values())}
    chosen = {}
    for part, origin in origins.items():
        if not (copy := copies[origin]):
            raise UserError(f"`{part}` was set by your instructor, who keeps its solution.")
        chosen[part] = copy
    return chosen


def _own(project: Recording, place: Path, already: dict[str, Copy]) -> dict[str, Copy]:
    """The copy to take each further part from, where the learner has one."""
    # A project in between holds the same parts, and the learner may have mended one there.
    between = [r.name for r in recording.available(Path()) if r.carried and r.name != project.name]
    copies = library.find_copies(place, {*project.carried.values(), *between})
    chosen: dict[str, Copy] = {}
    for part, origin in project.carried.items():
        if part not in already and (found := library.candidates(part, origin, copies)):
            versions = {source.join(copy.code_for(part, project.carried)) for copy in found}
            earlier = already | chosen
            right = (c for c in found if len(versions) > 1 and _is_right(project, earlier, part, c))
            chosen[part] = next(right, found[0])
    return chosen


def _is_right(project: Recording, earlier: dict[str, Copy], part: str, copy: Copy) -> bool:
    trial: dict[str, Any] = {"__name__": "__main__"}
    with suppress(Exception):  # code that cannot be defined is not right
        session.run(source.listing(library.gather(earlier | {part: copy})), trial)
        return in_notebook.passes(project, part, trial)
    return False


def _how_to_find(project: Recording, chosen: dict[str, Copy]) -> str:
    missing: dict[str, list[str]] = {}
    for part, origin in project.carried.items():
        if part not in chosen:
            missing.setdefault(origin, []).append(part)
    lines = [
        f"No saved copy of {origin} here has a finished {', '.join(f'`{p}`' for p in parts)}."
        for origin, parts in missing.items()
    ]
    lines.append(
        "Finish and save that notebook, or put it or your exported library beside this one. "
        "Then run this cell again."
    )
    taken = [part for part, copy in chosen.items() if copy.holds_ours(part)]
    offered = [part for origin in missing if library.public(origin) for part in missing[origin]]
    if offered:
        names = ", ".join(f'"{part}"' for part in [*taken, *offered])
        lines.append(f"Or take ours, by changing the call to `bring_library(ours=[{names}])`.")
    return "\n".join(lines)


def _put_in(call: str, code: str, namespace: dict[str, Any], title: str, notes: list[str]) -> None:
    """Run `code`, and leave it in the cell in place of `call`."""
    colour = GREEN
    try:
        session.run(code, namespace)
    except Exception as error:
        notes, colour = [*notes, f"Running it raised `{error!r}`. Mend it in this cell."], AMBER
    if session.replace_call(call, code):
        session.say(title, "\n".join(notes), colour)
    else:
        words = [*map(wording.of(), ["Copied", "Copy the code"]), code]
        html = _COPY.format(*map(escape, words))
        session.say(title, "\n".join([*notes, _PASTE]), colour, html=html)
