"""The grading folder: what it remembers, and changing it all at once or not at all.

.dlkit/state.json     the format's version, the secret seed, and every file ever received
.dlkit/shown.json     the marks that earlier runs showed (see marks/history.py)
.dlkit/received/      a copy of each submission and table, by digest
.dlkit/outputs.log    the digest of each file written, to tell ours from an edited one
.dlkit/results/       a cache of results, saved as they come so that a stopped run can resume
.dlkit/pending/       everything else that a run writes, until `Folder.commit` moves it into place
"""

import gzip
import hashlib
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock, Timeout

from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.formats import check_version
from dlkit.grading.runner import Result

VERSION = 2
PRIVATE = ".dlkit"
STATE, HISTORY, LOG = (f"{PRIVATE}/{name}" for name in ("state.json", "shown.json", "outputs.log"))


class Damaged(UserError):
    """The folder's copy of a file is missing, or is not what was stored."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_grading_folder(path: Path) -> bool:
    return (path / STATE).is_file() or (path / PRIVATE / "lock").is_file()


@contextmanager
def open_folder(path: Path) -> Iterator["Folder"]:
    """The grading folder at `path`, locked against a second run. Uncommitted writes are dropped."""
    private = path / PRIVATE
    new = [folder for folder in (private, path) if not folder.exists()]
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(private / "lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another dlkit grade is using {path}. Wait for it to end.") from None
    with lock:
        try:
            yield Folder(path)
        finally:
            shutil.rmtree(private / "pending", ignore_errors=True)
            if new and not (path / STATE).exists():
                with suppress(OSError):
                    (private / "lock").unlink()
                    for folder in new:
                        folder.rmdir()


class Folder:
    """Files are named by their paths within the folder, such as "feedback/ann.html"."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = path / PRIVATE
        #: The copy made of each output that somebody had edited.
        self.kept: dict[str, str] = {}
        self._pending: dict[str, Path] = {}
        self._obsolete: list[str] = []
        self._as_read: dict[str, str | None] = {}
        self.state = self._load_state()
        log = (self.read(LOG) or b"").decode(errors="replace")
        self._logged = {line for line in log.split("\n") if " " in line}
        self._published: dict[str, str] = {}
        for leftover in self.private.glob("results/.*.partial"):
            leftover.unlink()

    def _load_state(self) -> dict[str, Any]:
        file = self.path / STATE
        if not file.exists():
            return _empty_state(secrets.randbits(63))
        try:
            state: dict[str, Any] = json.loads(file.read_bytes())
            check_version(self.path, state["version"], VERSION)
            return state | {"seed": int(state["seed"]), "entries": list(state["entries"])}
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{file} is damaged. Restore it from a backup, or delete it and grade each "
                "export again: your overrides and marks stay, and new inputs are drawn."
            ) from error

    # Reading and writing

    def read(self, name: str) -> bytes | None:
        """The file as this run would leave it, or None if there is none."""
        if name in self._pending:
            return self._pending[name].read_bytes()
        file = self.path / name
        data = file.read_bytes() if file.exists() else None
        self._as_read.setdefault(name, None if data is None else digest(data))
        return data

    def files(self, place: PurePosixPath) -> Iterator[PurePosixPath]:
        """Every file under `place`, but for hidden ones and a spreadsheet program's locks."""
        for file in sorted((self.path / place).glob("[!.~]*")):
            if file.is_dir() and not file.is_symlink():
                yield from self.files(place / file.name)
            else:
                yield place / file.name

    def unread(self) -> list[PurePosixPath]:
        """The files that somebody put in the folder, and that this run has not opened."""
        ours = {*self._as_read, *(line.partition(" ")[2] for line in self._logged)}
        files = self.files(PurePosixPath())
        return [file for file in files if str(file) not in ours and file.parts[0] != "kept"]

    def write(self, name: str, data: bytes) -> None:
        """Have `commit` write this file."""
        if self.read(name) != data:
            staged = self._pending.setdefault(
                name, self.private / "pending" / digest(name.encode())
            )
            write_atomically(staged, data)

    def commit(self) -> None:
        """Carry out every write. Whatever could refuse one is checked before the first."""
        self.write(STATE, json.dumps(self.state).encode())
        for name in [*self._pending, *self._obsolete]:
            self._check_replaceable(name)
        # Old and new are both logged meanwhile, so that a run killed here leaves no file that
        # looks edited.
        published = list(self._published.values())
        write_atomically(self.path / LOG, "\n".join([*sorted(self._logged), *published]))
        for name, staged in self._pending.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            staged.replace(self.path / name)
        for name in self._obsolete:
            (self.path / name).unlink(missing_ok=True)
        if published:
            write_atomically(self.path / LOG, "\n".join(published))

    def _check_replaceable(self, name: str) -> None:
        file = self.path / name
        try:
            with file.open("r+b") as opened:  # Windows refuses while a spreadsheet has it open
                now = digest(opened.read())
        except FileNotFoundError:
            now = None
        except PermissionError:
            raise UserError(f"{file} is open or read-only. Close it, and run again.") from None
        if now != self._as_read[name]:
            raise UserError(f"{file} was saved during this run. Run again, to take that in.")
        if file.parent.exists() and not os.access(file.parent, os.W_OK):
            raise UserError(f"{file.parent} is read-only.")

    # Copies of what was received

    def store(self, data: bytes) -> str:
        """Keep a copy of `data`, and return the digest that `fetch` takes."""
        key = digest(data)
        try:
            self.fetch(key)
        except Damaged:
            self.write(_copy_name(key), gzip.compress(data, compresslevel=1))
        return key

    def fetch(self, key: str, original: str = "the file") -> bytes:
        with suppress(OSError, EOFError, zlib.error):
            data = gzip.decompress(self.read(_copy_name(key)) or b"")
            if digest(data) == key:
                return data
        raise Damaged(f"{self.path / _copy_name(key)} is damaged or gone. Give {original} again.")

    def store_table(self, name: str, data: bytes) -> dict[str, Any]:
        """Keep a gradebook or a roster, and return the record that `table` takes."""
        return {"name": name, "digest": self.store(data)}

    def table(self, record: dict[str, Any]) -> tuple[str, bytes]:
        return record["name"], self.fetch(record["digest"], record["name"])

    # The cache of results

    def save_result(self, job: str, conditions: str, result: Result) -> None:
        if not (self.path / STATE).exists():  # a result is of no use without its seed
            write_atomically(self.path / STATE, json.dumps(_empty_state(self.state["seed"])))
        record = {"conditions": conditions, "result": result.to_dict()}
        write_atomically(self.private / "results" / f"{job}.json", json.dumps(record))

    def load_result(self, job: str) -> tuple[str, Result] | None:
        """What a job was graded under, and its result. None if it has to be graded again."""
        try:
            record = json.loads((self.private / "results" / f"{job}.json").read_bytes())
            return record["conditions"], Result.from_dict(record["result"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    # Outputs, which each run writes afresh

    def edited(self, name: str) -> bool:
        """Whether the output `name` exists and is not as a run left it."""
        data = self.read(name)
        return data is not None and f"{digest(data)} {name}" not in self._logged

    def publish(self, name: str, content: bytes | str) -> None:
        """Write an output. One that somebody has edited is first copied to kept/."""
        data = content.encode(errors="replace") if isinstance(content, str) else content
        self._published[name] = f"{digest(data)} {name}"
        old = self.read(name)
        if old and old != data and self.edited(name):
            self.kept[name] = self.keep(name, old)
        self.write(name, data)

    def keep(self, name: str, data: bytes) -> str:
        """Put what the file `name` held in kept/, and return the copy's name."""
        copy = f"kept/{Path(name).stem}-{digest(data)[:8]}{Path(name).suffix}"
        self.write(copy, data)
        return copy

    def sweep(self) -> None:
        """Have `commit` remove the unedited outputs that this run did not write again."""
        for name in {line.partition(" ")[2] for line in self._logged} - self._published.keys():
            file = self.path / name
            inside = file.is_file() and file.resolve().is_relative_to(self.path.resolve())
            if inside and not self.edited(name):
                self._obsolete.append(name)


def _empty_state(seed: int) -> dict[str, Any]:
    return {"version": VERSION, "seed": seed, "entries": []}


def _copy_name(key: str) -> str:
    return f"{PRIVATE}/received/{key}.gz"
