"""The search page, and its index of the built pages' sections. `search.js` does the ranking.

Sphinx's own search knows whole pages, and nothing of the glossary, which says where each term is
taught.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, SoupStrainer, Tag
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

from dlkit.languages import _, scripts

GLOSSARY = "glossary.html"
#: What a result can link to, the passages that it can quote, and what it leaves out of them.
_PLACES, _PASSAGES = "section, .citation", "p, dt, pre"
_NOT_TEXT = (
    ".headerlink, .section-number, .stacked, .eyebrow, .api-names, .label, .backrefs, "
    "#test-yourself"
)
_BODY = """<h1>{title}</h1>
<form class="bd-search" role="search">
<input class="form-control" type="search" name="q" aria-label="{label}"
 autocomplete="off" autocapitalize="off" spellcheck="false">
</form>
<p id="search-count" class="mathjax_ignore" role="status"></p>
<ol id="search-found"></ol>
<noscript>{no_script}</noscript>"""


def index(site: Path) -> dict[str, Any]:
    """The sections of every page, and the glossary's terms."""
    found: dict[str, Any] = {"sections": [], "terms": []}
    for page in sorted(site.glob("book/*.html")):
        article = BeautifulSoup(
            page.read_bytes(), "html.parser", parse_only=SoupStrainer("article")
        )
        if page.name == GLOSSARY:
            found["terms"] += map(_term, article.select("p:has(> [lang=zh])"))
        else:
            found["sections"] += _sections(article, f"book/{page.name}")
    return found


def _term(entry: Tag) -> dict[str, Any]:
    """An entry's names are in bold (with any short form in brackets), in Chinese, or in italics."""
    bold, chinese = (entry.select(part)[0].extract() for part in ("strong", "[lang=zh]"))
    link = entry.select("a")[-1].extract()
    names = [name for tag in (bold, chinese, *entry.select("em")) for name in _names(tag)]
    url = f"book/{link['href']}"
    return {"term": _text(bold), "names": names, "meaning": _text(entry), "url": url}


def _names(tag: Tag) -> list[str]:
    """The names in a list of them, or in one that has its short form in brackets."""
    if parts := re.fullmatch(r"(.+) \((.+)\)(.*)", _text(tag)):
        long, short, rest = parts.groups()
        return list(dict.fromkeys([long + rest, short + rest, short]))
    return re.split(", |，", _text(tag))


def _sections(article: Tag, url: str) -> Iterator[dict[str, Any]]:
    title = article.select("h1")[0]
    number = "".join(f"{_text(tag).rstrip('.')}. " for tag in title.select(".section-number"))
    for tag in article.select(_NOT_TEXT):
        tag.extract()
    page = _text(title)
    # From the last to the first, so that a section's subsections have been taken out of it.
    places = [place.extract() for place in reversed(article.select(_PLACES))]
    for place in reversed(places):
        heading, passages = place.select_one("h1, h2, h3, h4"), place.select(_PASSAGES)
        code = [line for tag in passages if tag.name == "pre" for line in tag.text.splitlines()]
        yield {
            "url": url if heading is title else f"{url}#{place['id']}",
            "page": number + page,
            "heading": _text(heading) if heading else page,
            "prose": [text for tag in passages if tag.name != "pre" and (text := _text(tag))],
            "code": [line.strip() for line in code if line.strip()],
            "lesson": bool(number),
        }


def _text(tag: Tag) -> str:
    return " ".join(tag.text.split())


def _write_scripts(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    site = Path(app.outdir)
    found = index(site) | {"stopwords": sorted(SearchEnglish.stopwords)}
    # A script, not JSON, so that a page opened from disk can load it.
    script = (
        f"{SearchEnglish.js_stemmer_code}\nconst INDEX = {json.dumps(found, ensure_ascii=False)};\n"
    )
    (site / "_static/search-index.js").write_text(script, encoding="utf-8")
    scripts.publish(Path(__file__).with_suffix(".js"), site / "_static")


def _page(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    app.env.domaindata["math"]["has_equations"]["search"] = True  # the excerpts need MathJax
    tags = (f'<script src="_static/{name}.js"></script>' for name in ("search-index", "search"))
    no_script = _('Search needs JavaScript. Try the <a href="book/glossary.html">glossary</a>.')
    body = _BODY.format(title=_("Search"), label=_("Search the book"), no_script=no_script)
    yield "search", {"title": _("Search"), "body": body + "".join(tags)}, "page.html"


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", lambda app: setattr(app.builder, "search", False))
    app.connect("html-collect-pages", _page)
    app.connect("build-finished", _write_scripts)
