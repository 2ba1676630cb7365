"""Jinja templates that may use `_` and `trans`."""

from typing import Any

import jinja2

from dlkit import languages


def environment(catalogue: str = "interface", **options: Any) -> jinja2.Environment:
    """One that escapes its values, and renders in whichever language is then current."""
    made = jinja2.Environment(autoescape=True, extensions=["jinja2.ext.i18n"], **options)
    made.policies["ext.i18n.trimmed"] = True
    made.install_gettext_callables(  # type: ignore[attr-defined]
        lambda text: languages.passage(catalogue)(text), None, newstyle=True
    )
    made.globals["language"] = languages.settings
    return made
