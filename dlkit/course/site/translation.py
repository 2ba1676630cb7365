"""A site in another language: the same pages and the same runs, with their prose replaced.

Every heading keeps its English anchor, so a link means the same place in each language.
"""

import re
import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms import SphinxTransform
from sphinx.util.docutils import SphinxDirective

from dlkit import languages, resources
from dlkit.errors import UserError
from dlkit.languages import _, passages
from dlkit.viz import wording

STYLE = "language.css"
#: Settings of `_config.yml` that are shown to the reader.
_SHOWN = (
    *("html_title", "html_theme_options", "numfig_format"),
    *("nb_code_prompt_show", "nb_code_prompt_hide"),
)


def heading(english: str, ours: str) -> str:
    """A heading's source, in a form that gives it its English anchor."""
    return english if ours == english else f"{english}\n\n```{{retitle}}\n{ours}\n```\n"


class retitle(nodes.Element):  # docutils names its nodes in lower case
    """The words that replace its section's title, once that has given the section its anchor."""


class Retitle(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        words, problems = self.state.inline_text("\n".join(self.content), self.lineno)
        return [retitle("", *words), *problems]


class ReplaceTitles(SphinxTransform):
    default_priority = 100

    def apply(self, **_options: Any) -> None:
        for node in list(self.document.findall(retitle)):
            node.parent.next_node(nodes.title)[:] = node.children
            node.parent.remove(node)


def _translate_page(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = passages.page(source[0], languages.passage(page), heading)
    if page == app.config.root_doc:  # its opening ends with a word on the translation
        notice = f"\n:::{{note}}\n{languages.settings()['notice']}\n:::\n\n## "
        source[0] = source[0].replace("\n## ", notice, 1)


def _translate_settings(app: Sphinx, config: Config) -> None:
    def translated(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: translated(part) for key, part in value.items()}
        return _(value) if isinstance(value, str) else value

    if languages.current() not in config.dlkit_languages:
        raise UserError("A translation is built beside the English, by `dlkit book --lang`.")
    config.language = languages.settings()["locale"]
    for name in _SHOWN:
        config[name] = translated(config[name])
    for page in config.external_site_map.values():
        for part in page.subtrees:
            part.caption = translated(part.caption)
    static = Path(app.outdir, "_static")
    static.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(resources.TRANSLATIONS / languages.current() / "style.css", static / STYLE)
    app.add_css_file(STYLE, priority=900)


def _translate_values(_app: Sphinx, doctree: nodes.document, _page: str) -> None:
    """The words in what a run gives the prose: glued values, and the cells of its tables."""
    for node in doctree.findall(nodes.inline):
        if "pasted-text" in node["classes"]:
            node[:] = [nodes.Text(wording.say(node.astext()))]
    for raw in doctree.findall(nodes.raw):
        if "text_html" in raw["classes"]:
            raw[:] = [nodes.Text(re.sub("(?<=>)[^<>]+", lambda m: wording.say(m[0]), raw.astext()))]


def _add_switch(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    for name, top in switches(app.config).items():
        button = {"type": "link", "url": context["pathto"](f"{top}{page}.html", 1), "text": name}
        context["header_buttons"].insert(0, button | {"tooltip": name, "label": "language-button"})


def switches(config: Config) -> dict[str, str]:
    """The names of the site's other languages, and the way to each."""
    others = (code for code in config.dlkit_languages if code != languages.current())
    return {languages.settings(code)["name"]: way_to(code) for code in others}


def way_to(language: str) -> str:
    """From the top of the current language's site to the top of this one's."""
    return "../" * languages.folder().count("/") + languages.folder(language)


def setup(app: Sphinx) -> None:
    app.add_config_value("dlkit_languages", [languages.ENGLISH], "html")
    app.connect("html-page-context", _add_switch, priority=600)
    if languages.current() != languages.ENGLISH:
        app.add_directive("retitle", Retitle)
        app.add_transform(ReplaceTitles)
        app.connect(
            "config-inited", _translate_settings, priority=950
        )  # after the contents are read
        app.connect("source-read", _translate_page, priority=100)
        app.connect("doctree-resolved", _translate_values)
