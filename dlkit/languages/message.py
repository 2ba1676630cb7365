"""A message with fields: recognising a sentence that was made from it, and filling it in."""

import re
from collections.abc import Mapping
from itertools import count
from string import Formatter
from typing import NamedTuple

#: Code, formulas, addresses and strings as Python prints them, which are never translated or cut.
VERBATIM = re.compile(
    r"""`[^`]*`|\$[^$]*\$|<[^<>]*>|(?<=\])\([^()\s]*\)|\B'[^'\n]*'\B|"[^"\n]*"(?=: )"""
)
#: Values as Python prints them, which are not words.
_VALUE = re.compile(r"\b(None|True|False|nan|inf)\b")
#: Scripts that have no spaces between words, and their punctuation.
_UNSPACED, _PUNCTUATION = "[\u3040-\u9fff]", "[\u3000-\u303f\uff00-\uffef]"
#: A space beside a field, which is marked \0, that is not needed by what came to stand there.
SPARE = re.compile(
    rf"(?<={_UNSPACED})( \0+|\0+ |\0 \0)(?={_UNSPACED})"
    rf"|(?<={_PUNCTUATION})\0 | \0(?={_PUNCTUATION})|\0"
)


class _Part(NamedTuple):
    """A piece of a template's fixed text, and the field after it."""

    fixed: str
    name: str | None
    is_kept: bool


class Template:
    """A message with fields, and its translation.

    A field is kept as it is if it stands in `code`, or if the translation writes it as `{0!s}`.
    One of the latter is part of a line, and is a single word if the message starts with it.

    >>> Template("{0} of {1}", "{1}/{0}").fields("3 of 10")
    {'0': '3', '1': '10'}
    """

    def __init__(self, english: str, ours: str) -> None:
        self.english, self.ours = parts_of(english), parts_of(ours)
        fixed = [part.fixed for part in self.english]
        self.longest, self.words = max(fixed, key=len), count_words(" ".join(fixed))
        self.length = sum(map(len, fixed))
        self.kept = {part.name for part in (*self.english, *self.ours) if part.is_kept}

    def fields(self, text: str) -> dict[str, str] | None:
        """What stands in each field, if `text` was made from this template."""
        pattern = ""
        for fixed, name, is_code in self.english:
            pattern += re.escape(fixed)
            if is_code:
                pattern += "([^`]*?)"
            elif name in self.kept:
                pattern += "(.*?)" if pattern else r"(\S*?)"
            elif name is not None:
                pattern += "((?:[^`]|`[^`]*`)*?)"
        found = re.fullmatch(pattern, text)
        names = [part.name for part in self.english if part.name is not None]
        return dict(zip(names, found.groups(), strict=True)) if found else None

    def fill(self, fields: Mapping[str, str]) -> str:
        """
        >>> [Template("{0} is 0", "{0} 是 0").fill({"0": name}) for name in ("`w`", "结果")]
        ['`w` 是 0', '结果是 0']
        """
        parts = (f + ("" if name is None else f"\0{fields[name]}\0") for f, name, _ in self.ours)
        return SPARE.sub("", "".join(parts))


def parts_of(template: str) -> list[_Part]:
    """A bare `{}` is named by its place. `{{0}}` is a field too, which later code fills in."""
    places, parts, is_code = map(str, count()), [], False
    for fixed, name, _, kept in Formatter().parse(re.sub(r"\{\{(\d)\}\}", r"{_\1}", template)):
        is_code ^= fixed.count("`") % 2 == 1
        is_kept = name is not None and (is_code or kept == "s")
        parts.append(_Part(fixed, next(places) if name == "" else name, is_kept))
    return parts


def count_words(text: str) -> int:
    return len(re.findall("[A-Za-z]{2,}", _VALUE.sub("", VERBATIM.sub("", text))))
