"""Notebooks for Colab: they install dlkit from the hosted site, so they need its address."""

import json
import os
import re
from urllib.parse import quote

import yaml

from dlkit import languages, resources, wheel
from dlkit.course import pages
from dlkit.errors import UserError
from dlkit.grading.notebooks.generate import NO_WHEEL

COLAB = "https://colab.research.google.com"
CONFIG = resources.ROOT / "_config.yml"

# Without its dependencies, which Colab has: so nothing is upgraded, and no restart is needed.
_INSTALL = """\
    wheel = "{}"
    get_ipython().run_line_magic("pip", f"install --quiet --no-deps {{wheel}}")"""
_GITHUB_FOLDER = re.compile(r"https://github\.com/([\w.-]+/[\w.-]+)/(?:tree|blob)/([\w./-]+?)/*")
_LINK = re.compile(r"\]\((?:\.\./(exercises/)?)?([\w-]+)\.ipynb(?:#[^)\s]*)?\)")


def site_address() -> str | None:
    """Where the site is hosted: `DLKIT_SITE_URL`, or else `html.baseurl` in `_config.yml`."""
    address = os.environ.get("DLKIT_SITE_URL")
    if not address:
        settings = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))
        address = (settings.get("html") or {}).get("baseurl")
    if not address:
        return None
    if not re.fullmatch(r"https?://[\w.:-]+(/[^?#]*)?", address := str(address).strip()):
        raise UserError(
            f"The site's address should look like https://example.org/course, not {address!r}. "
            "It is set by DLKIT_SITE_URL, or by html.baseurl in _config.yml."
        )
    # Quoted, because it is written into Python, a shell command, Markdown and HTML.
    return quote(address.removesuffix("/index.html").rstrip("/"), safe=":/%")


def link(notebook: str) -> str | None:
    """The address that opens one of the site's notebooks in Colab, if GitHub has a copy of them.

    Colab opens a notebook from GitHub or Drive, and from no ordinary site. `DLKIT_NOTEBOOKS_URL`
    is the GitHub folder that holds what the site has under `notebooks/`, with a folder for each
    translation.
    """
    folder = os.environ.get("DLKIT_NOTEBOOKS_URL", "").strip()
    if not folder or not site_address():
        return None
    if not (match := _GITHUB_FOLDER.fullmatch(folder)):
        raise UserError(
            "DLKIT_NOTEBOOKS_URL should look like https://github.com/OWNER/REPOSITORY/tree/BRANCH, "
            f"not {folder!r}."
        )
    return f"{COLAB}/github/{match[1]}/blob/{match[2]}/{languages.folder()}{notebook}"


def hosted(text: str) -> str:
    """A notebook's text, made to stand alone if the site has an address.

    Its first cell then installs the site's wheel, and links to its neighbours lead to the site.
    """
    address = site_address()
    if not address:
        return text

    def page(match: re.Match[str]) -> str:
        stem = "index" if match[2] == "start-here" else match[2]
        if stem in (folder.name for folder in pages.projects()):
            return f"]({address}/{languages.folder()}book/projects.html#{stem})"
        if not (resources.BOOK / f"{stem}.md").is_file():
            return match[0]
        section = "#exercises" if match[1] else ""
        return f"]({address}/{languages.folder()}book/{stem}.html{section})"

    notebook = json.loads(_LINK.sub(page, text))
    install = _INSTALL.format(f"{address}/python/{wheel.NAME}")
    for cell in notebook["cells"]:
        source = "".join(cell["source"]).replace(NO_WHEEL, install)
        if cell["metadata"].get("jupyter", {}).get("source_hidden"):  # Colab's way to fold a cell
            cell["metadata"]["cellView"], source = "form", source.replace("# ", "# @title ", 1)
        cell["source"] = source.splitlines(True)
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
