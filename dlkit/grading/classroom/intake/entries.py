"""From a notebook, a folder or an export to one entry for each file: what it is, and whose."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dlkit.errors import UserError
from dlkit.grading.classroom.intake import archives
from dlkit.grading.classroom.intake.archives import Member, Parts
from dlkit.grading.classroom.lms import exports
from dlkit.grading.classroom.people import layout
from dlkit.grading.classroom.people.directory import Directory
from dlkit.grading.classroom.store.catalogue import Catalogue
from dlkit.grading.classroom.store.folder import Folder, digest, is_grading_folder
from dlkit.grading.classroom.tables import wrong_encoding
from dlkit.grading.runner import MAX_NOTEBOOK_BYTES
from dlkit.languages import N_

MAX_NOTEBOOKS_EACH = 50
MAX_SUPPORT_FILES = 200
MAX_SUPPORT_BYTES = 50 * 10**6

_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "site-packages", "node_modules"}
#: What a notebook may need beside it.
_SUPPORT = {".py", ".npy", ".npz", ".safetensors", ".pkl", ".json", ".csv", ".tsv", ".txt", ".dat"}
#: What is handed in by mistake for a notebook. Other loose files are nobody's work.
_MISTAKEN = {".py", ".pdf", ".html", ".htm", ".doc", ".docx", ".zip", ".rar", ".7z", ".gz", ".url"}


@dataclass(eq=False)
class Entry:
    """One file received.

    An entry with an `assignment` (even "", for an unknown one) competes for a row of grades.csv,
    and has either a `digest` to grade or a `status` that says why not. Any other has a `fate`.
    """

    path: str
    source: str = ""
    batch: int = 0
    encoding: str = "utf-8"  # in which `path` was read, if it was not Unicode
    student: str = ""  # the key that the export gives; people/matching.py says whose it is
    former: list[str] = field(default_factory=list)  # the keys that earlier runs gave this file
    name: str = ""
    id: str = ""
    lms: str = ""
    label: str = ""
    folder: str = ""  # set if it is not known whether the notebooks in it are one student's
    attempt: int = 0
    late: bool | None = None
    recognised: str = ""  # the assignment that the notebook itself shows
    assignment: str | None = None
    expected: list[str] = field(default_factory=list)  # what this student was to hand in
    digest: str = ""
    support: dict[str, str] = field(default_factory=dict)
    status: str = ""
    fate: str = ""

    @property
    def job(self) -> str:
        """The same for entries that must get the same result."""
        return digest(repr((self.digest, sorted(self.support.items()), self.assignment)).encode())


@dataclass
class _File:
    entry: Entry
    size: int
    kind: str  # "notebook", "support", "other" or "clutter"
    text: str = ""
    inner: Parts = ()


def receive(
    path: Path,
    folder: Folder,
    catalogue: Catalogue,
    directory: Directory | None = None,
    student: str = "",
) -> list[Entry]:
    """Copy what can be graded into `folder`, and return an entry for every file at `path`.

    Given `student`, all the files are that one person's.
    """
    files: dict[Parts, _File] = {}
    repeats: Counter[Parts] = Counter()
    encoding = folder.state.get("encoding")
    for member in archives.walk(path, is_grading_folder, encoding):
        parts = member.parts
        while parts in files:  # a zip can hold one name twice
            repeats[member.parts] += 1
            name = PurePosixPath(member.parts[-1] or "unnamed")
            parts = (*parts[:-1], f"{name.stem} ({repeats[member.parts] + 1}){name.suffix}")
        files[parts] = _examine(member, "/".join(parts), folder, catalogue)
        files[parts].entry.encoding = encoding or "utf-8"

    old = [Entry(**entry) for entry in folder.state["entries"]]
    downloads = _hand_ins(files, catalogue, directory or Directory(), old, student)
    if any(archives.UNKNOWN_LETTER in file.entry.name for file in files.values()):
        raise wrong_encoding(f"The students' names in {path.name} are", encoding)
    if not downloads:
        raise UserError(f"{path} holds no notebooks, nor anything else that looks handed in.")
    earlier = {entry.assignment for entry in old if entry.assignment}
    for (system, _), hand_ins in downloads.items():
        found = [catalogue.chosen] if catalogue.chosen else _expected(hand_ins, bool(system))
        _assign(hand_ins, found or (sorted(earlier) if len(earlier) == 1 else []))
    return [file.entry for file in files.values()]


def _examine(member: Member, path: str, folder: Folder, catalogue: Catalogue) -> _File:
    name = member.parts[-1].lower()
    suffix = PurePosixPath(name).suffix
    file = _File(Entry(path), member.size, "other")
    if any(_is_clutter(part) for part in member.parts):
        file.kind = "clutter"
        checkpoint = ".ipynb_checkpoints" in member.parts
        file.entry.fate = f"ignored: {'an automatic backup' if checkpoint else 'a system file'}"
        return file
    if ".ipynb" in name and suffix not in _MISTAKEN:
        file.kind = "notebook"
    problem = member.problem
    try:
        if member.open is not None:
            with member.open() as stream:
                head = stream.read(1024)
                if head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"{" and (
                    b'"cells"' in head or b'"nbformat' in head
                ):
                    file.kind = "notebook"
                elif exports.is_receipt(member.parts[-1]):
                    file.text = head.decode("utf-8", "replace")
                    file.entry.fate = "Blackboard's receipt"
                elif file.kind == "other" and suffix in _SUPPORT:
                    file.kind = "support" if member.size <= MAX_SUPPORT_BYTES else "other"
                wanted = file.kind != "other" and member.size <= MAX_NOTEBOOK_BYTES
                data = head + stream.read(member.size) if wanted else None
    except archives.UNREADABLE as error:
        problem = f"damaged ({error})"
    if problem:
        file.kind = "notebook" if file.kind == "notebook" else "other"
        file.entry.status = N_("unreadable") if name else "no notebook"
        file.entry.fate = f"This is {problem}."
    elif data is not None:
        file.entry.digest = folder.store(data)
        file.entry.recognised = catalogue.recognise(data) if file.kind == "notebook" else ""
    elif file.kind == "notebook":
        file.entry.status = "too large"
        file.entry.fate = f"A notebook may have {MAX_NOTEBOOK_BYTES >> 20} MB at most."
    return file


def _is_clutter(part: str) -> bool:
    # Moodle has a full stop for the first name of a person with only one name.
    hidden = part.startswith(".") and not (part.endswith(".ipynb") or "_assignsubmission_" in part)
    return hidden or part in _CLUTTER or part.startswith(("._", ".~", "~$"))


def _hand_ins(
    files: dict[Parts, _File],
    catalogue: Catalogue,
    directory: Directory,
    old: list[Entry],
    student: str,
) -> dict[tuple[str, str], list[list[_File]]]:
    """The files of each attempt by each student, grouped by the export they came in."""
    real = {parts: file for parts, file in files.items() if file.kind != "clutter"}
    # A student whose folder holds only clutter still gets a row.
    folders = {parts[:i] for parts in real for i in range(len(parts))}
    for parts, file in files.items():
        if file.kind == "clutter":
            home = parts[: [_is_clutter(part) for part in parts].index(True)]
            if home and home not in folders:
                folders.add(home)
                real[(*home, "")] = file

    if student:
        owners = {
            parts: exports.Owner(student, student, label=student, inner=parts) for parts in real
        }
    else:
        notebooks = {
            p: file.entry.recognised for p, file in real.items() if file.kind == "notebook"
        }
        receipts = {parts: file.text for parts, file in real.items() if file.text}
        labels = [entry.label for entry in old if entry.lms and entry.recognised]
        owners = exports.owners(real, notebooks, receipts, directory, labels)
        for export in {owner.export for owner in owners.values() if owner.lms == "brightspace"}:
            if index := real.pop((*filter(None, export.split("/")), "index.html"), None):
                index.entry.fate = "Brightspace's list of comments"
    rest = {
        p: f.entry.recognised if _is_work(f) else None for p, f in real.items() if p not in owners
    }
    if not any(rest.values()):  # of an assignment that is still to be named
        rest |= {parts: "?" for parts in rest if real[parts].kind == "notebook"}
    names = {(e.id, e.recognised, e.path) for e in old if e.recognised and not e.folder}
    settled = {id for (id, _), n in Counter(name[:2] for name in names).items() if n > 1}
    known = {entry.name for entry in old if entry.label}
    owners |= layout.owners(rest, directory, layout.Known(catalogue.words, settled, known))

    groups = defaultdict(list)
    for parts, owner in owners.items():
        file, entry = real[parts], real[parts].entry
        file.inner = owner.inner
        entry.name, entry.id, entry.lms = owner.name.strip(), owner.id, owner.lms
        entry.label, entry.attempt, entry.late = owner.label, owner.attempt, owner.late
        entry.folder = owner.id if owner.unsure else ""
        groups[owner.lms, owner.export, owner.id, owner.attempt].append(file)

    # A folder with no work in it is a student's only where students have folders.
    homes = [owners[parts] for parts, file in real.items() if file.kind == "notebook"]
    foldered = 2 * sum(bool(owner.label) and not owner.lms for owner in homes) > len(homes)
    downloads = defaultdict(list)
    for (system, export, _, _), group in groups.items():
        if system or student or (foldered and group[0].entry.label) or any(map(_is_work, group)):
            downloads[system, export].append(group)
        else:
            for file in group:
                file.entry.name = file.entry.id = ""
                file.entry.fate = file.entry.fate or "ignored: not a submission"
    return downloads


def _is_work(file: _File) -> bool:
    return file.kind == "notebook" or PurePosixPath(file.entry.path).suffix.lower() in _MISTAKEN


def _expected(hand_ins: list[list[_File]], one_task: bool) -> list[str]:
    """The assignments that these students were set."""
    sets = [{file.entry.recognised for file in group} - {""} for group in hand_ins]
    counts = Counter(name for names in sets for name in names)
    if not one_task or not counts:
        return sorted(counts)
    # One LMS export answers one task, so the odd notebook out was uploaded by mistake. A task
    # may still ask for two notebooks, and then many students hand in both.
    top = max(counts.values())
    beside = Counter(name for names in sets if len(names) > 1 for name in names)
    return sorted(n for n in counts if 2 * counts[n] > top or beside[n] >= max(2, top / 10))


def _assign(hand_ins: list[list[_File]], expected: list[str]) -> None:
    """Decide which files compete for which row, and give every other file its fate."""
    for group in hand_ins:
        candidates = _candidates(group, expected)
        lacking = set(expected) - {file.entry.recognised for file in candidates}
        for file in candidates:
            entry = file.entry
            entry.expected = expected if entry.label else []
            if file.entry.recognised in expected:
                entry.assignment = file.entry.recognised
            elif len(lacking) == 1:
                [entry.assignment] = lacking
            else:
                entry.assignment = expected[0] if len(expected) == 1 else ""
            if entry.digest and entry.label:
                entry.support = _support(file, group)
            if entry.folder:  # a row for each notebook, until a list shows that they are one's
                inner = "/".join((*file.inner[:-1], layout.stem(file.inner[-1])))
                entry.name, entry.id, entry.expected = (
                    f"{entry.name}/{inner}",
                    f"{entry.id}/{inner}",
                    [],
                )
        for file in group:
            if file.entry.assignment is None and not file.entry.fate:
                file.entry.fate = "not graded: handed in beside the notebook"


def _candidates(group: list[_File], expected: list[str]) -> list[_File]:
    notebooks = [file for file in group if file.kind == "notebook"]
    right = [file for file in notebooks if file.entry.recognised in expected]
    if len({file.entry.recognised for file in right}) == len(expected) > 0:
        for file in notebooks:
            if file.entry.recognised not in expected:
                cause = file.entry.fate or f"It is not a notebook of {' or '.join(expected)}."
                file.entry.status, file.entry.fate = "extra notebook", f"not graded. {cause}"
        notebooks = right
    elif not right:
        notebooks += [f for f in group if f.kind == "support" and f.entry.path.endswith(".py")]
    notebooks.sort(key=lambda file: not file.entry.recognised)
    for file in notebooks[MAX_NOTEBOOKS_EACH:]:
        file.entry.status = "extra notebook"
        file.entry.fate = f"not graded. A student may hand in {MAX_NOTEBOOKS_EACH} at most."
    if notebooks:
        return notebooks[:MAX_NOTEBOOKS_EACH]

    file = min(group, key=lambda f: (not f.entry.status, not _is_work(f), bool(f.entry.fate)))
    file.entry.digest = ""
    if not file.entry.status and file.entry.fate:
        file.entry.status, file.entry.fate = "no notebook", "No notebook was handed in."
    elif not file.entry.status:
        kind = PurePosixPath(file.entry.path).suffix[1:].upper() or "plain"
        file.entry.status = "not a notebook"
        file.entry.fate = f"This is a {kind} file. Hand in the .ipynb file itself."
    return [file]


def _support(notebook: _File, group: list[_File]) -> dict[str, str]:
    """The files in and below the notebook's own folder, code first, as far as the limits go."""
    home = notebook.inner[:-1]
    beside = [
        file
        for file in group
        if file.kind == "support" and file is not notebook and file.inner[: len(home)] == home
    ]
    beside.sort(key=lambda file: (not file.entry.path.endswith(".py"), file.size))
    support, size = {}, 0
    for file in beside[:MAX_SUPPORT_FILES]:
        size += file.size
        if size <= MAX_SUPPORT_BYTES and file.inner[len(home) :]:
            name = "/".join(file.inner[len(home) :])
            if file.entry.lms == "canvas":  # which renamed helpers.py to helpers-1.py
                name = exports.REPEAT.sub("", name)
            support[name] = file.entry.digest
    return support
