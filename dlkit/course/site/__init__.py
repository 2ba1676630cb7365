"""The Sphinx extension that `_config.yml` loads: all that the site adds to Jupyter Book."""

from typing import Any

from sphinx.application import Sphinx

import dlkit
from dlkit.course.site import (
    citations,
    decks,
    directives,
    downloads,
    execution,
    figures,
    quiz,
    reference,
    runtime,
    search,
    theme,
    translation,
)


def setup(app: Sphinx) -> dict[str, Any]:
    content = (execution, directives, figures, runtime, reference, citations, downloads)
    for part in (*content, quiz, decks, search, theme, translation):
        part.setup(app)
    return {"version": dlkit.__version__}
