"""The book's own directives, as docs/authoring.md describes them. `flatten.py` has their twins."""

from html import escape
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.statemachine import StringList
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from dlkit import resources
from dlkit.course import pages
from dlkit.experiments import records
from dlkit.languages import _


def html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def eyebrow(words: str) -> nodes.raw:
    return html(f'<p class="eyebrow">{words}</p>')


class BookDirective(SphinxDirective):
    def parsed(self, markdown: str, css_class: str) -> nodes.container:
        """`markdown` in a box of this class."""
        box = nodes.container(classes=[css_class], is_div=True)
        self.state.nested_parse(StringList(markdown.splitlines(), ""), self.content_offset, box)
        return box


class Predict(BookDirective):
    """A question, and an answer that stays hidden until the reader asks."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        try:
            question, answer = pages.split_prediction("\n".join(self.content))
        except ValueError as error:
            raise self.error(str(error)) from error
        box = self.parsed(question, "predict")
        box.insert(0, eyebrow(_("Predict first")))
        box += html(f"<details><summary>{_('Show the answer')}</summary>")
        box += [self.parsed(answer, "answer"), html("</details>")]
        return [box]


class Source(BookDirective):
    """Code from dlkit, found by importing it, so that a wheel's book finds it too."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar[dict[str, Any]] = {"docstring": directives.flag}

    def run(self) -> list[nodes.Node]:
        names = " ".join([*self.arguments, *self.content]).split()
        try:
            file, code = pages.listing(names, docstrings="docstring" in self.options)
        except (AttributeError, ImportError, TypeError, ValueError) as error:
            raise self.error(f"Cannot show the source of {' '.join(names)}: {error}") from error
        heading = html(f'<p class="source-file">{escape(file)}</p>')
        block = nodes.literal_block(code, code, language="python")
        return [nodes.container("", heading, block, classes=["source"], is_div=True)]


class Results(BookDirective):
    """A paper's figures beside ours, from `book/results/NAME.json`."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        box = self.parsed(records.markdown(self.arguments[0]), "results")
        box.insert(0, eyebrow(_("The recorded run")))
        return [box]


class Timeline(BookDirective):
    """Lines of `year | event | detail | chapter`. An event is a link if its chapter is built."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(resources.ROOT / "_toc.yml"))
        items = []
        for line in filter(None, self.content):
            year, event, detail, stem = (escape(part.strip()) for part in line.split("|"))
            text = f"<time>{year}</time><strong>{event}</strong><span>{detail}</span>"
            if f"book/{stem}" in self.env.found_docs:
                chapter = _(f"Chapter {int(stem[:2])}")
                items.append(f'<li><a href="{stem}.html">{text}<em>{chapter}</em></a></li>')
            else:
                items.append(f"<li><div>{text}</div></li>")
        return [html(f'<ol class="timeline">{"".join(items)}</ol>')]


def setup(app: Sphinx) -> None:
    for directive in (Predict, Source, Results, Timeline):
        app.add_directive(directive.__name__.lower(), directive)
