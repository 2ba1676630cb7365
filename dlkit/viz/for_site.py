"""What a chapter's kernel hands the site beside a picture: JSON, carried in an HTML output."""

import json
import os
from typing import Any

#: Set, to the JSON of `typefaces()`, for the kernels that run the chapters for the site.
BUILDING = "DLKIT_BUILDING_BOOK"
_OPENING, _CLOSING = '<script type="application/vnd.dlkit+json">', "</script>"


def building() -> bool:
    """Whether this kernel is running a chapter for the site."""
    return bool(os.environ.get(BUILDING))


def typefaces() -> dict[str, list[str]]:
    """The site's languages besides English, each with the files of a typeface for its plots."""
    return json.loads(os.environ.get(BUILDING) or "{}")


def wrap(**parts: Any) -> str:
    """The parts as HTML that shows nothing."""
    return _OPENING + json.dumps(parts) + _CLOSING


def unwrap(html: str) -> dict[str, Any]:
    """The parts that `wrap` was given, or none for any other HTML.

    >>> unwrap(wrap(narrow="<svg/>")), unwrap("<p>")
    ({'narrow': '<svg/>'}, {})
    """
    return json.loads(html[len(_OPENING) : -len(_CLOSING)]) if html.startswith(_OPENING) else {}
