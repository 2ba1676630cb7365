"""Which scripts and styles a page loads. The look itself is in `book/_static/book.css`."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from dlkit.course import vendor

#: Jupyter Book adds these to every page. The book uses none, and Thebe's script throws an error.
UNUSED = ("thebe", "togglebutton", "design-tabs", "widget-state")

#: Markup from Jupyter Book's parts that misleads a screen reader, and what replaces it.
MENDED = {
    '<summary aria-label="Toggle hidden content">': "<summary>",  # it hides the visible words
    ' role="doc-biblioentry"': ' role="listitem"',  # ARIA has withdrawn this role
}


def _self_host(app: Sphinx, config: Config) -> None:
    if vendor.install(Path(app.outdir, "_static")):
        config.mathjax_path = vendor.MATHJAX
        for stylesheet in vendor.stylesheets():
            app.add_css_file(stylesheet)
    else:
        print("npm is missing or offline, so pages load MathJax from a CDN and use system fonts.")


def _drop_unused(
    _app: Sphinx, _page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    def used(asset: Any) -> bool:
        return not any(word in f"{asset.filename} {asset.attributes}".lower() for word in UNUSED)

    for kind in ("script_files", "css_files"):
        context[kind][:] = filter(used, context[kind])


def _mend(_app: Sphinx, _page: str, _template: str, context: dict[str, Any], _tree: Any) -> None:
    for old, new in MENDED.items():
        context["body"] = context.get("body", "").replace(old, new)


def _mark_lines(
    _app: Sphinx, _page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    """Give each line of code its indentation, so that a line that wraps can hang below it."""

    def mark(line: str) -> str:
        text = re.sub("<[^>]*>", "", line)
        indent = len(text) - len(text.lstrip(" "))
        return f'<span class="code-line" style="--indent:{indent}">{line}\n</span>'

    def block(code: re.Match[str]) -> str:  # Pygments closes its tags at the end of each line
        return "<pre>" + "".join(map(mark, code[1].split("\n"))) + "</pre>"

    context["body"] = re.sub(r"(?s)<pre><span></span>(.*?)\n?</pre>", block, context["body"])


def _drop_icon_script(app: Sphinx, _error: Exception | None) -> None:
    """The theme loads its icons twice, as a font and as 1.5 MB of script. The font is enough."""
    for script in Path(app.outdir).glob("_static/scripts/fontawesome.js"):
        script.write_bytes(b"")


def _drop_sphinx_search(app: Sphinx, _error: Exception | None) -> None:
    """The theme puts Sphinx's search on every page, and `search.py` has replaced it."""
    scripts = rb'<script src="[^"]*(searchtools|language_data|searchindex)\.js"></script>'
    for page in Path(app.outdir).glob("book/*.html"):
        page.write_bytes(re.sub(scripts, b"", page.read_bytes()))


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _self_host)
    app.connect("html-page-context", _drop_unused, priority=900)
    app.connect("html-page-context", _mend)
    app.connect("html-page-context", _mark_lines)
    app.connect("build-finished", _drop_icon_script)
    app.connect("build-finished", _drop_sphinx_search)
