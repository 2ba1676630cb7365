"""From the bytes that were handed in to a notebook's cells, or to the reason there are none."""

import json
import re
from typing import Any

from dlkit.grading.runner.result import CHAPTER
from dlkit.languages import N_

MAX_NOTEBOOK_BYTES = 200 * 2**20
MAX_CODE_CHARACTERS = 5_000_000
MAX_CELLS = 10_000

_OTHER_FILES = {
    rb"%PDF": "a PDF",
    rb"PK\x03\x04": "a zip archive or an Office document",
    rb"\xd0\xcf\x11\xe0": "an Office document",
    rb"\x89PNG|\xff\xd8\xff|GIF8": "a picture",
    rb"\{\\rtf": "a rich-text document",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|meta|\?xml)": "a web page",
    rb"\x00\x05\x16\x07": "a file of macOS metadata",
    rb"version https://git-lfs": "a Git LFS pointer",
}
_ASK_AGAIN = "Ask for the .ipynb file itself."


class Ungradable(Exception):
    def __init__(self, status: str, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail


def read(data: bytes) -> dict[str, Any]:
    """A notebook in format 4, without outputs, each source one string with plain line ends.

    "saved_scores" holds what its saved `check` outputs gave each exercise.
    It is not validated: Jupyter opens and runs many notebooks that break the schema.
    """
    if len(data) > MAX_NOTEBOOK_BYTES:
        megabytes = MAX_NOTEBOOK_BYTES >> 20
        raise Ungradable("too large", f"The file is over {megabytes} MB. Clear its outputs.")
    for signature, kind in _OTHER_FILES.items():
        if re.match(signature, data):
            raise Ungradable("not a notebook", f"The file is {kind}. {_ASK_AGAIN}")
    text = data.decode(json.detect_encoding(data), errors="replace").rstrip("\0 \t\r\n")
    if not text:
        raise Ungradable(N_("empty"), "The file is empty.")
    document = _from_json(text) if re.match(r"\s*[{\[]", text) else _from_script(text)

    found = document.get("cells")
    if found is None and isinstance(sheets := document.get("worksheets"), list):  # format 3
        found = [c for s in sheets if isinstance(s, dict) for c in _list(s.get("cells"))]
    if not isinstance(found, list):
        raise Ungradable("not a notebook", f"The file is JSON, but has no cells. {_ASK_AGAIN}")
    if len(found) > MAX_CELLS:
        raise Ungradable("too large", f"The notebook has over {MAX_CELLS:,} cells.")
    cells = [_cell(_dict(cell)) for cell in found]
    if not any(cell["source"].strip() for cell in cells):
        raise Ungradable(N_("empty"), "The notebook has nothing in it.")
    if sum(len(c["source"]) for c in cells if c["cell_type"] == "code") > MAX_CODE_CHARACTERS:
        raise Ungradable("too large", f"Its code is over {MAX_CODE_CHARACTERS:,} characters.")
    notebook = {"cells": cells, "metadata": _dict(document.get("metadata"))}
    if _is_chapter(notebook):
        detail = "This is a chapter of the book. Ask for the notebook of its exercises."
        raise Ungradable(CHAPTER, detail)
    return notebook | {"saved_scores": _saved_scores(found)}


def code_cells(notebook: dict[str, Any]) -> dict[int, str]:
    """Each code cell's source, by the cell's number."""
    cells = enumerate(notebook["cells"], 1)
    return {number: cell["source"] for number, cell in cells if cell["cell_type"] == "code"}


def _is_chapter(notebook: dict[str, Any]) -> bool:
    """Every chapter draws with `dlkit.figures`, and none has an assignment or a `check`."""
    code = "\n".join(code_cells(notebook).values())
    is_assignment = "assignment" in _dict(notebook["metadata"].get("dlkit"))
    is_checked = re.search(r"dlkit\.grading|^check\(", code, re.MULTILINE)
    return "dlkit.figures" in code and not (is_assignment or is_checked)


def _saved_scores(cells: list[Any]) -> dict[str, float]:
    """The best score for each exercise in the metadata that `check` leaves with its output."""
    scores: dict[str, float] = {}
    for output in (output for cell in cells for output in _list(_dict(cell).get("outputs"))):
        match output:
            case {"metadata": {"dlkit": {"scores": dict(saved)}}}:
                for name, score in saved.items():
                    if isinstance(score, int | float) and score > scores.get(name, 0):
                        scores[name] = score
    return scores


def _from_json(text: str) -> dict[str, Any]:
    try:
        return _dict(json.JSONDecoder(strict=False).raw_decode(text.lstrip())[0])
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :]  # short if a word such as null was cut
        if error.msg.startswith("Unterminated") or (len(rest) < 8 and "}" not in rest):
            detail = "The file stops part of the way through, as after a failed upload."
            raise Ungradable("truncated", detail) from None
        conflict = re.search("^<<<<<<< ", text, re.MULTILINE)
        cause = "holds a merge conflict" if conflict else f"is damaged at line {error.lineno}"
    except (RecursionError, ValueError):
        cause = "is nested too deeply or holds too long a number"
    raise Ungradable("not a notebook", f"The file {cause}, so Jupyter could not open it either.")


def _from_script(text: str) -> dict[str, Any]:
    """A notebook exported as Python."""
    defines = re.search(r"^(def \w+\(|class \w+[(:])", text, re.MULTILINE)
    # Colab keeps text cells as strings, and those may hold Markdown's fences.
    code = re.sub(r'(?ms)^""".*?"""', "", text)
    if not defines or "\0" in text or re.search(r"^(```|\\documentclass)", code, re.MULTILINE):
        raise Ungradable("not a notebook", f"The file is not a notebook or Python. {_ASK_AGAIN}")
    parts = re.split(r"^(?=# In\[|# %%)", text, flags=re.MULTILINE)
    return {"cells": [{"cell_type": "code", "source": part} for part in parts if part]}


def _cell(cell: dict[str, Any]) -> dict[str, Any]:
    source = cell.get("source", cell.get("input"))
    if not isinstance(source, str):
        source = "".join([line for line in _list(source) if isinstance(line, str)])
    # Encoding removes half a surrogate pair, which JSON allows and UTF-8 does not.
    source = source.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    return {
        "cell_type": str(cell.get("cell_type", "code")),
        "id": str(cell.get("id", "")),
        "metadata": _dict(cell.get("metadata")),
        "attachments": _dict(cell.get("attachments")),
        "source": source.removeprefix("\ufeff"),
    }


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
