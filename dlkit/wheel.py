"""A wheel of the course that is running, from a checkout or an installation, with no build tool."""

import base64
import hashlib
import tomllib
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path

import dlkit
from dlkit import resources
from dlkit.archives import zip_of

NAME = f"dlkit_course-{dlkit.__version__}-py3-none-any.whl"
_INFO = f"dlkit_course-{dlkit.__version__}.dist-info"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: dlkit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def contents() -> dict[str, Path]:
    """Each file of the package and the course, by its name in a wheel."""
    homes = {"dlkit": resources.PACKAGE}
    for part in ("book", "exercises", "solutions", "translations", "_config.yml", "_toc.yml"):
        homes[f"dlkit/_course/{part}"] = resources.ROOT / part
    files = {}
    for name, home in homes.items():
        for file in (home, *sorted(home.rglob("*"))):
            inner = file.relative_to(home).parts
            if file.is_file() and not any(p.startswith((".", "__pycache__")) for p in inner):
                files["/".join((name, *inner))] = file
    return files


def build(*, leave_out: Sequence[str] = ()) -> bytes:
    """The wheel, less the files whose names start with one of `leave_out`."""
    kept = {name: f for name, f in contents().items() if not name.startswith(tuple(leave_out))}
    files = {name: file.read_bytes() for name, file in kept.items()}
    commands = distribution("dlkit-course").read_text("entry_points.txt") or ""
    files[f"{_INFO}/entry_points.txt"] = commands.encode()
    files[f"{_INFO}/METADATA"] = _metadata().encode()
    files[f"{_INFO}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{_INFO}/RECORD"] = "".join([*record, f"{_INFO}/RECORD,,\n"]).encode()
    return zip_of(files.items())


def _metadata() -> str:
    # In a checkout, the installed metadata is only as new as the last `pip install`.
    if not (settings := resources.ROOT / "pyproject.toml").is_file():
        return distribution("dlkit-course").read_text("METADATA") or ""
    project = tomllib.loads(settings.read_text("utf-8"))["project"]
    lines = ["Metadata-Version: 2.1", "Name: dlkit-course", f"Version: {dlkit.__version__}"]
    lines += [f"Requires-Python: {project['requires-python']}"]
    lines += [f"Requires-Dist: {need}" for need in project["dependencies"]]
    for extra, needs in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
    return "\n".join([*lines, ""])


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
