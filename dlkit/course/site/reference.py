"""The two pages that the build writes itself: `{scoreboard}` and `{api}`."""

from importlib import import_module

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from dlkit.course import api, scoreboard
from dlkit.course.site.directives import BookDirective
from dlkit.languages import passage


class Scoreboard(BookDirective):
    def run(self) -> list[nodes.Node]:
        self.env.note_reread()  # it follows the records and the chapters, not its own source
        every = scoreboard.entries()
        page: list[nodes.Node] = [self.parsed(scoreboard.overview(every), "overview")]
        for entry in every:
            name, body = entry.experiment.name, self.parsed(scoreboard.details(entry), "details")
            page.append(nodes.section("", nodes.title(name, name), body, ids=[name]))
        return page


class Api(SphinxDirective):
    """Docstrings are plain text with `code` and examples, so they skip the Markdown parser."""

    def run(self) -> list[nodes.Node]:
        self.env.note_reread()
        return [self._module(name) for name in api.MODULES]

    def _module(self, module: str) -> nodes.section:
        section = nodes.section("", nodes.title(module, module), ids=[module])
        section += _docstring(import_module(module).__doc__ or "")
        contents = nodes.paragraph(classes=["api-names"])
        section += contents
        for entry in api.entries(module):
            anchor = f"{module}.{entry.name}"
            contents += [nodes.reference("", entry.name, refid=anchor), nodes.Text(" ")]
            title = nodes.title(entry.name, entry.name)
            section += nodes.section("", title, _definitions([entry]), ids=[anchor])
        return section


def _definitions(entries: list[api.Entry]) -> nodes.definition_list:
    listing = nodes.definition_list(classes=["api"])
    for entry in entries:
        body = nodes.definition("", *_docstring(entry.doc))
        body += [_definitions(entry.members)] if entry.members else []
        listing += nodes.definition_list_item("", nodes.term("", "", _code(entry.signature)), body)
    return listing


def _docstring(text: str) -> list[nodes.Node]:
    blocks: list[nodes.Node] = []
    for kind, texts in api.blocks(text):
        if kind == "paragraph":
            blocks += map(_prose, texts)
        elif kind == "list":
            blocks.append(nodes.bullet_list("", *(nodes.list_item("", _prose(t)) for t in texts)))
        else:
            blocks += (nodes.literal_block(code, code, language=kind) for code in texts)
    return blocks


def _prose(text: str) -> nodes.paragraph:
    parts = enumerate(passage("api")(text).split("`"))
    return nodes.paragraph("", "", *(_code(p) if i % 2 else nodes.Text(p) for i, p in parts))


def _code(text: str) -> nodes.literal:
    return nodes.literal(text, text, classes=["code"])


def setup(app: Sphinx) -> None:
    app.add_directive("scoreboard", Scoreboard)
    app.add_directive("api", Api)
