"""Spreadsheets as people save them: reading, changing single cells, and writing safely."""

import csv
import io
import json
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from dlkit.errors import UserError
from dlkit.grading.classroom.people.names import squash

MAX_TABLE_BYTES = 50 * 10**6
MAX_WORKBOOK_CELLS = 5 * 10**6
_HEADER_WITHIN = 30  # rows
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")

Value = str | float | None
#: Given a row and the rows after it, says whether it is the header, or how much like one.
IsHeader = Callable[[list[str], list[list[str]]], float]


@dataclass(eq=False)
class Table:
    """A CSV file that remembers how each cell was written, so that an edit changes no other.

    `raw` holds each row's cells as they stand in the file, and `ends` its line ending.
    """

    name: str
    encoding: str
    separator: str
    raw: list[list[str]]
    ends: list[str]
    top: int = 0  # the header's row
    header: list[str] = field(default_factory=list)

    def column(self, *titles: str) -> int | None:
        """The first of these columns that exists, whatever its case and spacing."""
        found = [squash(title) for title in self.header]
        return next((found.index(squash(t)) for t in titles if squash(t) in found), None)

    def rows(self) -> Iterator[int]:
        """The rows under the header that hold anything."""
        return (i for i in range(self.top + 1, len(self.raw)) if any(map(_unquote, self.raw[i])))

    def get(self, row: int, column: int | None) -> str:
        return _unquote(self.written(row, column))

    def written(self, row: int, column: int | None) -> str:
        """The cell as it stands in the file, with its quotes and spaces."""
        cells = self.raw[row]
        return cells[column] if column is not None and column < len(cells) else ""

    def set(self, row: int, column: int, value: Value) -> None:
        cells = self.raw[row]
        cells += [""] * (column + 1 - len(cells))
        if isinstance(value, int | float) and self.decimal_comma:
            value = number(value).replace(".", ",")
        cells[column] = _quote(value, self.separator, always=cells[column].startswith('"'))

    def append(self, values: dict[int | None, Value]) -> int:
        self.ends[-1] = self.ends[-1] or self.ends[0] or "\r\n"
        self.raw.append([""] * len(self.header))
        self.ends.append(self.ends[-1])
        for column, value in values.items():
            if column is not None:
                self.set(len(self.raw) - 1, column, value)
        return len(self.raw) - 1

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether the file's numbers are written 7,5 rather than 7.5."""
        decimals = (
            re.fullmatch(r"[\d. ]+,\d+|[\d, ]+(\.)\d+", _unquote(cell))
            for row in self.raw[:200]
            for cell in row
        )
        return sum(-1 if match[1] else 1 for match in decimals if match) > 0

    def number(self, row: int, column: int | None) -> float | None:
        """The cell as a number, None if it is empty, and an error that says where if neither."""
        text = self.get(row, column)
        try:
            return parse_number(text, self.separator) if text else None
        except ValueError as error:
            raise UserError(f"{self.name}, row {row + 1}: {error}") from None

    def is_total(self, row: int) -> bool:
        """Whether it is the last row, and each of its numbers is the sum of those above."""
        if any(any(map(_unquote, self.raw[i])) for i in range(row + 1, len(self.raw))):
            return False
        sums = []
        for column in range(len(self.raw[row])):
            with suppress(UserError):  # a column of words
                *above, last = (self.number(i, column) for i in self.rows())
                if last is not None:
                    sums.append(len(above) > 1 and math.isclose(sum(filter(None, above)), last))
        return bool(sums) and all(sums)

    def to_bytes(self) -> bytes:
        lines = (
            self.separator.join(row) + end for row, end in zip(self.raw, self.ends, strict=True)
        )
        text = "".join(lines)
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError:  # a new row has a letter that the old encoding lacks
            return text.encode("utf-8-sig")


def read(name: str, data: bytes, is_header: IsHeader, encoding: str | None = None) -> Table | None:
    """The table in a CSV, tab-separated or .xlsx file, or None if no row is its header.

    `encoding` is for text that is not Unicode.
    """
    if len(data) > MAX_TABLE_BYTES:
        raise UserError(f"{name} is over {MAX_TABLE_BYTES // 10**6} MB, the limit for a table.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f'{name} is an Excel 97 workbook. Save it as .xlsx or "CSV UTF-8".')
    if data.startswith(b"PK\x03\x04"):
        tables = (read(name, sheet, is_header) for sheet in _sheets(name, data))
        return next(filter(None, tables), None)
    try:
        encoding = encoding_of(data, encoding)
        text = data.decode(encoding)
    except UnicodeError:
        raise wrong_encoding(f"{name} is", encoding) from None

    found = []
    for separator in ",;\t|":
        start = [list(map(_unquote, row)) for row, _ in islice(_split(text, separator), 100)]
        candidates = [
            (likeness, sum(map(bool, row)), -top, separator, row)
            for top, row in enumerate(start[:_HEADER_WITHIN])
            if any(row) and (likeness := is_header(row, [r for r in start[top + 1 :] if any(r)]))
        ]
        if candidates:
            found.append(max(candidates)[1:])
    if not found:
        return None
    _, top, separator, header = max(found, key=lambda candidate: candidate[:2])
    rows = list(_split(text, separator))
    return Table(
        name, encoding, separator, [r for r, _ in rows], [e for _, e in rows], -top, header
    )


def encoding_of(data: bytes, legacy: str | None) -> str:
    """Unicode wherever it is valid: one class has an LMS's UTF-8 beside files saved by Windows."""
    unicode = json.detect_encoding(data)  # Blackboard writes UTF-16
    try:
        data.decode(unicode)
    except UnicodeError:
        return legacy or unicode
    return unicode


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise UserError(f'"{name}" is not an encoding. Some are gbk, cp932 and cp1252.') from None
    return name


def wrong_encoding(subject: str, tried: str | None) -> UserError:
    return UserError(
        f"{subject} not in {(tried or 'UTF-8').upper()}. Give the encoding, such as --encoding gbk "
        "(Chinese Windows), cp932 (Japanese) or cp1252 (Western European)."
    )


def titled(*titles: str) -> IsHeader:
    """Accepts a header that has all of these columns."""
    return lambda row, _: {squash(title) for title in titles} <= set(map(squash, row))


def write(rows: Iterable[Sequence[Value]]) -> bytes:
    """A CSV file that Excel opens with its letters intact, and in which no text is a formula."""
    lines = (",".join(_quote(value, ",") for value in row) + "\r\n" for row in rows)
    return "".join(lines).encode("utf-8-sig", "replace")


def number(value: float, places: int = 4) -> str:
    """
    >>> number(10.0), number(2 / 3)
    ('10', '0.6667')
    """
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def parse_number(text: str, separator: str = ",") -> float:
    """
    >>> parse_number("7,5"), parse_number("1,000.00"), parse_number("1.000,00")
    (7.5, 1000.0, 1000.0)
    """
    digits = "".join(unicodedata.normalize("NFKC", text).split())
    if separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f'"{text}" could be a decimal or thousands. Write it without the comma.')
    if "." in digits and "," in digits:
        digits = digits.replace(min(".,", key=digits.rindex), "")
    if not re.fullmatch(r"\+?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?", digits):
        raise ValueError(f'"{text}" is not a number of points, such as 7 or 7.5.')
    return float(digits.replace(",", "."))


def _split(text: str, separator: str) -> Iterator[tuple[list[str], str]]:
    """Rows of cells with their quotes on, which the csv module does not keep."""
    s = re.escape(separator)
    cell = re.compile(rf'( *"(?:[^"]++|"")*+"[^{s}\r\n]*|[^{s}\r\n]*)({s}|\r\n|\r|\n|\Z)')
    row = []
    for match in cell.finditer(text):
        row.append(match[1])
        if match[2] != separator:
            if row != [""] or match[2]:
                yield row, match[2]
            row = []


def _unquote(cell: str) -> str:
    text = cell.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"').strip()
    if text.startswith("'") and _FORMULA.match(text, 1):
        text = text[1:].strip()
    return unicodedata.normalize("NFC", text)


def _quote(value: Value, separator: str, always: bool = False) -> str:
    if not isinstance(value, str):
        value = "" if value is None else number(value)
    elif _FORMULA.match(value):
        value = f"'{value}"
    value = re.sub("[\x00\ud800-\udfff]", "\ufffd", value)
    if always or separator in value or re.search(r'[";\t\r\n]', value):
        return '"' + value.replace('"', '""') + '"'
    return value


def _shown(cell: Any) -> object:
    """A workbook holds -10% as -0.1."""
    is_percentage = type(cell.value) in (int, float) and "%" in re.sub(
        r'".*?"|\\.', "", cell.number_format
    )
    return f"{100 * cell.value:.10g}%" if is_percentage else cell.value


def _sheets(name: str, data: bytes) -> Iterator[bytes]:
    """Each sheet of a workbook as CSV."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(info.file_size for info in archive.infolist()) > 10 * MAX_TABLE_BYTES:
                raise ValueError("it is too large")
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs state too small a range
            text, cells = io.StringIO(), 0
            for row in sheet.iter_rows():
                cells += 1 + len(row)
                if cells > MAX_WORKBOOK_CELLS:
                    raise ValueError("it is too large")
                csv.writer(text).writerow(map(_shown, row))
            yield text.getvalue().encode("utf-8-sig")
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise UserError(
            f'{name} cannot be read as .xlsx ({error}). Save it as "CSV UTF-8".'
        ) from error
