"""Joining the printed pages of the site into one book, whose links and bookmarks stay within it."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag

from pypdf import PdfReader, PdfWriter
from pypdf.constants import PageLabelStyle
from pypdf.generic import ArrayObject, Fit, FloatObject, NameObject, NullObject, TextStringObject


class Place(NamedTuple):
    page: int  # counted from 0
    top: float | None


class Printed:
    """One page of the site on paper. `first` is the number that is printed on its first side."""

    def __init__(
        self, address: str, part: str, first: int, data: bytes, headings: list[list[str]]
    ) -> None:
        self.address, self.part, self.first, self.headings = address, part, first, headings
        self.reader = PdfReader(io.BytesIO(data))
        self._places = {
            unquote(name.removeprefix("/")): Place(
                self.reader.get_destination_page_number(found) or 0, found.top
            )
            for name, found in self.reader.named_destinations.items()
        }

    def place(self, id: str) -> Place:
        """Where an id falls, or else the start."""
        return self._places.get(unquote(id), Place(0, None))


def bind(
    front: Printed,
    sheets: Sequence[Printed],
    about: Mapping[str, str],
    site: str,
    online: str | None,
) -> bytes:
    """The whole PDF. A link to anything else under the address `site` is led to `online`."""
    book, sides = PdfWriter(), []
    for sheet in front, *sheets:
        sides += [(sheet, book.add_page(page)) for page in sheet.reader.pages]
    start, printed = len(front.reader.pages), {sheet.address: sheet for sheet in sheets}

    def find(sheet: Printed, id: str) -> Place:
        page, top = sheet.place(id)
        return Place(start + sheet.first - 1 + page, top)

    def redirect(link: Any, sheet: Printed) -> bool:
        """False if there is nowhere for the link to go."""
        target = link["/A"]["/URI"] if "/A" in link else f"{sheet.address}#{link['/Dest'][1:]}"
        address, id = urldefrag(target)
        if address in printed:
            page, top = find(printed[address], id)
            height = NullObject() if top is None else FloatObject(top)
            view = [NameObject("/XYZ"), NullObject(), height, NullObject()]
            link.pop("/A", None)
            link[NameObject("/Dest")] = ArrayObject([book.pages[page].indirect_reference, *view])
        elif address.startswith("file:"):  # which would also tell readers where the book was built
            outside = f"{online.rstrip('/')}{target.removeprefix(site)}" if online else ""
            link["/A"][NameObject("/URI")] = TextStringObject(outside)
            return bool(outside)
        return True

    for sheet, side in sides:
        links = [link for link in side.get("/Annots", []) if redirect(link.get_object(), sheet)]
        side[NameObject("/Annots")] = ArrayObject(links)

    def bookmark(words: str, place: Place, parent: Any) -> Any:
        fit = Fit.xyz(top=place.top)
        return book.add_outline_item(
            title=words, page_number=place.page, parent=parent, fit=fit, is_open=parent is None
        )

    bookmark("Contents", Place(1, None), None)
    parts: dict[str, Any] = {"": None}
    for sheet in sheets:
        if sheet.part not in parts:
            parts[sheet.part] = bookmark(sheet.part, find(sheet, ""), None)
        (_, title), *sections = sheet.headings
        chapter = bookmark(title, find(sheet, ""), parts[sheet.part])
        for id, words in sections:
            bookmark(words, find(sheet, id), chapter)

    book.set_page_label(0, start - 1, PageLabelStyle.LOWERCASE_ROMAN)
    book.set_page_label(start, len(sides) - 1, PageLabelStyle.DECIMAL)
    book.add_metadata(dict(about))
    book.compress_identical_objects()
    book.write(data := io.BytesIO())
    return data.getvalue()
