"""`{caption}` makes the picture drawn by the cell above it into a numbered figure."""

import base64
import hashlib
import json
import re
import shutil
import zlib
from bisect import bisect
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from dlkit import languages
from dlkit.course.site import runtime
from dlkit.course.site.directives import html
from dlkit.course.site.svg import lighter, pixels, sized
from dlkit.languages import _
from dlkit.viz import COLOURS, assets, for_site
from dlkit.viz.widget import WIDGET_TYPE

logger = logging.getLogger(__name__)

#: A notebook's plots use one grey for both themes. The site can give each theme its own.
INKS = {"light": "#343a46", "dark": "#d0d4dc"}
PHONE = "screen and (max-width: 540px)"


class picture(nodes.General, nodes.Element):  # docutils names its nodes in lower case
    """Holds `alt`, `svg`, and either `live` results or a `narrow` SVG, until it is written."""


class Caption(SphinxDirective):
    required_arguments = 1
    has_content = True
    option_spec: ClassVar[dict[str, Any]] = {"alt": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        if "alt" not in self.options:
            raise self.error("A figure needs `:alt:`, for readers who cannot see it.")
        text, problems = self.state.inline_text("\n".join(self.content), self.lineno)
        figure = nodes.figure("", picture(alt=self.options["alt"]), nodes.caption("", "", *text))
        self.options["name"] = self.arguments[0]
        self.add_name(figure)
        self.set_source_info(figure)
        return [figure, *problems]


class ClaimPictures(SphinxTransform):
    """Move each cell's picture into the figure that follows it, and drop progress bars."""

    default_priority = 100

    def apply(self, **_options: Any) -> None:
        for output in self._outputs(self.document, WIDGET_TYPE):
            output.parent.remove(output)
        for node in list(self.document.findall(picture)):
            cell = node.parent.previous_sibling()
            drawn = self._outputs(cell, "image/svg+xml") if cell else []
            if len(drawn) != 1:
                message = "A {caption} must come straight after a cell that draws one figure."
                logger.warning(message, location=node.parent)
                node.parent.remove(node)
                continue
            self._claim(node, drawn[0])
        for image in self.document.findall(nodes.image):
            if "mime_type" in image.parent:
                logger.warning("This cell's figure has no {caption}.", location=image.parent.parent)
        for role in ("cell_code_output", "cell_code"):
            for box in list(self.document.findall(nodes.container)):
                if box.get("nb_element") == role and not box.children:
                    box.parent.remove(box)

    def _claim(self, node: picture, output: nodes.Element) -> None:
        file = self.env.relfn2path(next(output.findall(nodes.image))["uri"])[1]
        node["svg"] = Path(file).read_text(encoding="utf-8")
        for raw in output.findall(nodes.raw):
            for part, forms in for_site.unwrap(raw.astext()).items():
                if languages.current() in forms:
                    node[part] = forms[languages.current()]
        output.parent.remove(output)

    @staticmethod
    def _outputs(within: nodes.Node, mime_type: str) -> list[nodes.Element]:
        forms = within.findall(nodes.container)
        return [form.parent for form in forms if form.get("mime_type") == mime_type]


def _reword(figure: nodes.Element) -> None:
    """Where a phone stacks the panels, a caption's "Left:" reads "Top:"."""
    stacked = {_("Left:"): _("Top:"), _("Right:"): _("Bottom:")}
    for text in list(figure.findall(nodes.Text)):
        parts = re.split(rf"\b({'|'.join(stacked)})", str(text))
        both = '<span class="in-a-row">{}</span><span class="stacked">{}</span>'
        words = [
            html(both.format(part, stacked[part])) if i % 2 else nodes.Text(part)
            for i, part in enumerate(parts)
        ]
        text.parent.replace(text, words)


def _write_pictures(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    folder = Path(app.outdir, "_figures", docname)
    shutil.rmtree(folder, ignore_errors=True)
    root = "../" * docname.count("/")

    def publish(text: str, suffix: str) -> str:
        name = hashlib.sha256(text.encode()).hexdigest()[:12] + suffix
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
        return f"{root}_figures/{docname}/{name}"

    def image(node: picture, theme: str) -> str:
        def attributes(svg: str, address: str) -> str:
            svg, size = sized(svg.replace(COLOURS["ink"], INKS[theme]))
            return f'{address}="{publish(svg, ".svg")}" {size}'

        wide, narrow = node["svg"], node.get("narrow")
        alt = escape(node["alt"])
        tag = f'<img class="in-{theme}" loading="lazy" {attributes(wide, "src")} alt="{alt}">'
        if not narrow:
            return tag
        return f'<picture><source media="{PHONE}" {attributes(narrow, "srcset")}>{tag}</picture>'

    def download(node: picture) -> str:
        svg = sized(node["svg"].replace(COLOURS["ink"], INKS["light"]))[0]
        name = f"{node.parent['ids'][0].removeprefix('fig-')}.svg"
        address = publish(svg, ".svg")  # the light theme's own file
        label = _("Download this figure as {name}").format(name=name)
        return (
            f' <a class="save-figure" href="{address}" download="{name}" aria-label="{label}"></a>'
        )

    for node in list(doctree.findall(picture)):
        if "narrow" in node and pixels(node["narrow"])[0] > 0.9 * pixels(node["svg"])[0]:
            del node["narrow"]  # a long label or legend has kept it wide
        if "narrow" in node:
            _reword(node.parent)
        for key in {"svg", "narrow"} & set(node.attributes):
            node[key] = lighter(node[key])
        images = "".join(image(node, theme) for theme in INKS)
        live = live_attribute(node["live"], publish, root) if "live" in node else ""
        node.parent[-1] += html(download(node))  # in the caption
        node.replace_self(html(f'<div class="picture"{live}>{images}</div>'))


def live_attribute(results: dict[str, Any], publish: Callable[[str, str], str], root: str) -> str:
    """What `web/site.js` looks for. `publish(text, suffix)` writes a file and gives its address."""
    spec = dict(results)
    spec["outline"] = _outline(spec)
    scripts = (f'document.currentScript.packed="{chunk}"' for chunk in spec.pop("chunks"))
    spec["urls"] = [publish(script, ".js") for script in scripts]
    if runtime.available():
        spec["python"] = {"worker": root + runtime.WORKER, "megabytes": runtime.MEGABYTES}
    return f' data-live="{escape(json.dumps(spec))}"'


def _outline(results: dict[str, Any]) -> str:
    """The first frame, packed without its pictures' pixels: enough to lay the figure out."""
    number = 0
    for control in results["controls"]:
        if control["precomputed"]:
            number = number * len(control["texts"]) + control["start"]
    chunk = bisect(results["starts"], number) - 1
    packed = json.loads(zlib.decompress(base64.b64decode(results["chunks"][chunk])))

    def opened(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(opened, value))
        if not isinstance(value, dict):
            return value
        if "$" in value:
            return opened(packed["pool"][value["$"]])
        if "steps" in value:
            return {"shape": value["shape"], "low": 0, "high": 1, "steps": []}
        return {key: opened(part) for key, part in value.items()}

    frame = opened(packed["runs"][number - results["starts"][chunk]][0])
    return json.dumps({"runs": [[frame]]}, separators=(",", ":"))


def write_scripts(static: Path) -> None:
    """Write `live.js` and `live.css`, which wake the live figures on a page."""
    static.mkdir(parents=True, exist_ok=True)
    script = f'(() => {{\n"use strict";\n{assets.script("site")}}})();\n'
    (static / "live.js").write_text(script, encoding="utf-8")
    (static / "live.css").write_text(assets.stylesheet(), encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.add_directive("caption", Caption)
    app.add_transform(ClaimPictures)
    app.connect("doctree-resolved", _write_pictures)
    app.connect("builder-inited", lambda app: write_scripts(Path(app.outdir, "_static")))
    app.add_js_file("live.js", loading_method="defer")
    app.add_css_file("live.css")
