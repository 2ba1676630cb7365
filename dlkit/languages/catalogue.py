"""Reading a gettext catalogue. A browser's Python and Colab have no library that does it."""

import json
import re
from functools import cache
from typing import NamedTuple

from dlkit import resources

#: gettext's flag for a message with fields in braces.
TEMPLATE = "python-brace-format"
_ENTRY = re.compile(r'^((?:#.*\n)*)msgid ((?:".*"\n)+)msgstr ((?:".*"\n?)+)', re.MULTILINE)


class Catalogue(NamedTuple):
    """Translations by their English. `templates` are those among them that have fields."""

    phrases: dict[str, str]
    templates: dict[str, str]


@cache
def read(language: str, name: str) -> Catalogue:
    """What is translated. An entry that is empty or fuzzy is pending, and is left out."""
    found = Catalogue({}, {})
    file = resources.TRANSLATIONS / language / f"{name}.po"
    # English has no files, and nor has an instructor's own assignment.
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    for comments, *strings in _ENTRY.findall(text):
        english, ours = ("".join(map(json.loads, each.strip().split("\n"))) for each in strings)
        flags = " ".join(re.findall("^#,.*", comments, re.MULTILINE))
        if english and ours and "fuzzy" not in flags:
            found.phrases[english] = ours
            if TEMPLATE in flags:
                found.templates[english] = ours
    return found
