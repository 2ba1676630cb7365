"""The printed book, read back from its PDF."""

import re
import subprocess
import sys
import unicodedata

import pytest
from pypdf import PdfReader

from dlkit.course import pdf

pytestmark = pytest.mark.slow

PAGES = ("book/02-perceptron", "book/03-xor", "book/references")
ONLINE = "https://example.org/course"


def letters(text):
    return re.sub(r"[^a-z\d]", "", unicodedata.normalize("NFKC", text).lower())


def test_the_book_can_be_read_and_found_in(site, tmp_path, monkeypatch):
    monkeypatch.setenv("DLKIT_SITE_URL", ONLINE)
    pdf.write(site, {page: pdf.contents()[page] for page in PAGES}, tmp_path / "book.pdf")
    book = PdfReader(tmp_path / "book.pdf")
    texts = [page.extract_text() for page in book.pages]
    start = book.page_labels.index("1")
    front = letters("".join(texts[:start]))

    for label, text in list(zip(book.page_labels, texts, strict=True))[start:]:
        assert re.search(rf"(?<!\d){label}$", text, re.MULTILINE), "its printed number"

    def bookmarks(outline):
        for item in outline:
            yield from bookmarks(item) if isinstance(item, list) else [item]

    parts = {"Contents", *pdf.contents().values()}
    headings = [mark for mark in bookmarks(book.outline) if mark.title not in parts]
    assert len(headings) > 12
    for mark in headings:
        page, title = book.get_destination_page_number(mark), letters(mark.title).lstrip("23")
        assert title in letters(texts[page])
        assert title + book.page_labels[page] in front

    source = (site / "book/03-xor.html").read_text(encoding="utf-8")
    folded = re.findall(r'class="answer[^"]*">\s*<p>([\w ,.]{20,})', source)
    assert folded and all(letters(text) in letters("".join(texts)) for text in folded)
    assert not re.search(r"\\(frac|sum|theta|\()|Run live\W*\d+ MB", "".join(texts))

    links = [link.get_object() for page in book.pages[start:] for link in page["/Annots"]]
    outside = [link["/A"]["/URI"] for link in links if "/A" in link]
    assert f"{ONLINE}/book/04-backprop.html" in outside
    assert all(address.startswith("http") for address in outside)
    inside = {
        book.get_page_number(link["/Dest"][0].get_object()) for link in links if "/Dest" in link
    }
    assert any("Rosenblatt" in texts[page] for page in inside if page >= start + 20), "a citation"


def test_the_command_prints_a_draft_and_links_to_it(tmp_path):
    command = [sys.executable, "-m", "dlkit", "book", "--chapter", "03", "--pdf", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    page = tmp_path / "book/03-xor.html"
    [address] = re.findall(r'href="(\.\./[^"]*\.pdf)"', page.read_text(encoding="utf-8"))
    book = PdfReader(page.parent / address)
    assert len(book.pages) > 10 and b"file:" not in (page.parent / address).read_bytes()
