"""The running notebook: showing a message in it, and reading and rewriting its cells."""

import ast
import hashlib
import linecache
import sys
from typing import Any

from dlkit.grading import wording
from dlkit.grading.checks import source
from dlkit.grading.checks.verdict import inline, panel
from dlkit.grading.notebooks.library import Copy, read_code


def say(
    title: str,
    text: str,
    colour: str,
    metadata: dict[str, Any] | None = None,
    html: str = "",
    about: str | None = None,
) -> None:
    """Show a titled box of text, with `html` at its foot. `about` names its assignment."""
    title, *lines = map(wording.of(about), [title, *text.split("\n")])
    body = "".join(f"<div>{inline(line)}</div>" for line in lines)
    show("\n  ".join([title, *lines]), panel(title, body + html, colour), metadata)


def show(text: str, html: str, metadata: dict[str, Any] | None) -> None:
    """Show `html` in a notebook, and `text` anywhere else."""
    if _shell():
        from IPython.display import display

        display({"text/plain": text, "text/html": html}, metadata=metadata, raw=True)
    else:
        # A Windows pipe may have no ✓.
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "replace").decode(encoding))


def in_colab() -> bool:
    return "google.colab" in sys.modules


def code_so_far(namespace: dict[str, Any], assignment: str) -> Copy:
    """What the cells that have run define. IPython keeps their text in `_ih`."""
    return read_code(f"the open {assignment} notebook", assignment, namespace.get("_ih", []))


def cells_as_typed() -> list[str]:
    """The text of each cell that has run, before IPython translated its own syntax."""
    shell = _shell()
    return shell.history_manager.input_hist_raw if shell else []


def request_metadata() -> dict[str, Any]:
    """What the page sent along with the running cell."""
    kernel = getattr(_shell(), "kernel", None)  # IPython in a terminal has none
    return kernel.get_parent().get("metadata", {}) if kernel else {}


def run(code: str, namespace: dict[str, Any]) -> None:
    """Run `code` so that an error in it can quote its line."""
    filename = f"<library {hashlib.sha256(code.encode()).hexdigest()[:8]}>"
    linecache.cache[filename] = (len(code), None, code.splitlines(True), filename)
    exec(compile(code, filename, "exec"), namespace)


def replace_call(function: str, code: str) -> bool:
    """Put `code` in place of the running cell's call of `function`. The rest of the cell stays.

    Returns False if the learner must paste it: Colab ignores a request to change a cell.
    """
    if not (shell := _shell()):
        return False
    typed, parsed = shell.history_manager.input_hist_raw, shell.history_manager.input_hist_parsed
    parsed[-1] += f"\n{code}"  # for `code_so_far`
    try:
        statements = source.parse(typed[-1]).body
    except SyntaxError:  # IPython's own syntax
        return False
    for node in statements:
        first, last = node.lineno, node.end_lineno
        is_alone = (
            sum(first in (s.lineno, s.end_lineno) or last == s.lineno for s in statements) == 1
        )
        match node:
            case ast.Expr(ast.Call(ast.Name(name))) if name == function and is_alone:
                lines = typed[-1].split("\n")
                typed[-1] = "\n".join([*lines[: first - 1], code, *lines[last:]])
                # What `%load` sends. JupyterLite's `set_next_input` method does not send it.
                request = {"source": "set_next_input", "text": typed[-1], "replace": True}
                shell.payload_manager.write_payload(request)
                return not in_colab()
    return False


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None
