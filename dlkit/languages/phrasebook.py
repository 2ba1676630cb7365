"""Translating a finished sentence, by finding the templates that it was made from."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import count, product
from string import Formatter
from typing import NamedTuple

#: Code, formulas, addresses and strings as Python prints them, which are never translated or cut.
_VERBATIM = re.compile(
    r"""`[^`]*`|\$[^$]*\$|<[^<>]*>|(?<=\])\([^()\s]*\)|\B'[^'\n]*'\B|"[^"\n]*"(?=: )"""
)
#: One of Python's own errors. It stays as Python wrote it, so that a learner can search for it.
_ERROR = re.compile(r"[\w.]*(\wError|Exception|\wWarning): .*")
#: Values as Python prints them, which are not words.
_VALUE = re.compile(r"\b(None|True|False|nan|inf)\b")
#: Where code joins one message to the next.
_JOINT = re.compile(rf"{_VERBATIM.pattern}|(\s*\n\s*| · |(?<!\.)\. +|[,:;?!] +|[.:]$| (?=\()|  +)")
#: The joints that are clear breaks, with the character before them.
_BREAK = re.compile(r"[^.][.?!:] |\n|\), |[^,;\s]  ")
#: What may stay in a field as it is: single words, a file's name, or a person's.
_NAMES = re.compile(r"\S+(, \S+)*|.*\w\.[a-z]+|(?!.*\b[a-z]{2}).*")
#: One item of "a, b and c".
_ITEM = re.compile(r"((?:`[^`]*`|\([^()]*\)|[^`()])+?)(?:, | and |$)")
#: What code puts round a message: a tick, or the name and brackets of a value that it describes.
_WRAPPED = re.compile(r"([^\x00-\x7f\w] |(?:\w+ = )?[(\[{]*)(.+?)([)\]}]*)")
#: Within brackets, punctuation is taken to be Python's.
_BRACKETS = "()", "[]", "{}"
#: Scripts that have no spaces between words, and their punctuation.
_UNSPACED, _PUNCTUATION = "[\u3040-\u9fff]", "[\u3000-\u303f\uff00-\uffef]"
#: A space beside a field, which is marked \0, that is not needed by what came to stand there.
_SPARE = re.compile(
    rf"(?<={_UNSPACED})( \0+|\0+ |\0 \0)(?={_UNSPACED})"
    rf"|(?<={_PUNCTUATION})\0 | \0(?={_PUNCTUATION})|\0"
)
#: What a name that is left in a field counts for, where a word of English counts for 1.
_NAME = 1 / 128
#: Longer text is a learner's own, such as what an answer printed, and would be slow to search.
LONGEST = 1500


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
        self.english, self.ours = _parts(english), _parts(ours)
        fixed = [part.fixed for part in self.english]
        self.longest, self.words = max(fixed, key=len), _words(" ".join(fixed))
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
        return _SPARE.sub("", "".join(parts))


class Phrasebook:
    """Translates messages, templates filled with messages, and any of those joined together.

    `joints` gives the language's own form of the punctuation between two messages.

    >>> book = Phrasebook({"cats": "chats"}, {"No {0}.": "Pas de {0}."}, {" ": " "})
    >>> book.translate("No cats. No `cats`.")
    'Pas de chats. Pas de `cats`.'
    >>> book.translate("pets = [cats]"), book.translate("ValueError: dogs, cats")
    ('pets = [chats]', 'ValueError: dogs, cats')
    """

    def __init__(
        self, phrases: Mapping[str, str], templates: Mapping[str, str], joints: Mapping[str, str]
    ) -> None:
        self._phrases, self._joints = phrases, joints
        every = (Template(english, ours) for english, ours in templates.items())
        self._templates = sorted(every, key=lambda template: (-template.words, -template.length))
        self._best = lru_cache(maxsize=20_000)(self._search)

    def translate(self, text: str) -> str:
        """Of all the ways to read `text`, the one that leaves the fewest English words."""
        if len(text) > LONGEST and text.strip() not in self._phrases:
            lines = text.split("\n")
            return "\n".join(map(self.translate, lines)) if len(lines) > 1 else text
        return self._best(text)[1]

    def _search(self, text: str) -> tuple[float, str]:
        """How many words are left in English, and the translation."""
        core = text.strip()
        best = _words(core), core
        for reading in self._readings(core):
            best = min(best, reading, key=lambda each: each[0])
            if not best[0]:
                break
        return best[0], text.replace(core, best[1], 1)

    def _readings(self, text: str) -> Iterator[tuple[float, str]]:
        """The likeliest first. A clear break is seldom inside a field, which could swallow it."""
        yield from self._phrase(text)
        if _ERROR.fullmatch(text):
            yield 0, text
        if not _words(text):
            return
        cuts = [(text[: joint.start()], joint[0], text[joint.end() :]) for joint in _joints(text)]
        breaks = [cut for cut in cuts if _is_break(*cut)]
        yield from self._list(text)
        doubtful = []
        for template, fields in self._matches(text):
            free = (_VERBATIM.sub("x", fields[name]) for name in fields.keys() - template.kept)
            if any(_BREAK.search(f"{field.strip()} ") for field in free):
                doubtful.append((template, fields))
            else:
                yield from self._filled(template, fields)
        for cut in sorted(breaks, key=lambda cut: cut[1][0] not in ".?!"):
            yield from self._halves(*cut)
        for template, fields in doubtful:
            yield from self._filled(template, fields)
        for cut in cuts:
            if cut not in breaks:
                yield from self._halves(*cut)
        yield from self._unwrapped(text)

    def _unwrapped(self, text: str) -> Iterator[tuple[float, str]]:
        if found := _WRAPPED.fullmatch(text):
            opening, inner, closing = found.groups()
            for rest, end in (inner + closing, ""), (inner, closing):
                if rest != text:
                    left, ours = self._best(rest)
                    yield left, opening + ours + end

    def _phrase(self, text: str) -> Iterator[tuple[float, str]]:
        for spelling in _spellings(text):
            if ours := self._phrases.get(spelling):
                yield 0, text if ours == spelling else ours

    def _list(self, text: str) -> Iterator[tuple[float, str]]:
        """Items that are joined as "a, b and c", and that make no sentence."""
        items, three = _ITEM.findall(text), self._phrases.get("{0}, {1} and {2}")
        if not three or len(items) < 2 or re.search(r"^[A-Z]\w* |: |[.?!]$", text):
            return
        if text == f"{', '.join(items[:-1])} and {items[-1]}":
            _, comma, conjunction, *_ = (part.fixed for part in _parts(three))
            left, ours = zip(*map(self._field, items), strict=True)
            if sum(left) < 1:
                joined = f"{comma.join(ours[:-1])}\0{conjunction}\0{ours[-1]}"
                yield sum(left), _SPARE.sub("", joined)

    def _matches(self, text: str) -> Iterator[tuple[Template, dict[str, str]]]:
        for spelling, template in product(_spellings(text), self._templates):
            if template.longest in spelling and (fields := template.fields(spelling)):
                yield template, fields

    def _filled(self, template: Template, fields: dict[str, str]) -> Iterator[tuple[float, str]]:
        """A short template could fit anything, so it does not count if its fields stay English."""
        left, ours = 0.0, dict(fields)
        for name in sorted(fields.keys() - template.kept):
            words, ours[name] = self._field(fields[name])
            left += words
        if 2 * left < template.words:
            yield left, template.fill(ours)

    def _field(self, text: str) -> tuple[float, str]:
        words, ours = self._best(text)
        is_names = words >= 1 and _NAMES.fullmatch(text.strip())
        return _NAME * words if is_names else words, ours

    def _halves(self, before: str, joint: str, after: str) -> Iterator[tuple[float, str]]:
        """Either half may own the joint's punctuation, as a sentence does its full stop."""
        left, second = self._best(after)
        mark, padding = joint[0], joint[2:]
        if after and mark in ".?!:":
            words, first = self._best(before + mark)
            gap = joint[1:] if first.endswith(mark) else self._joints[" "] + padding
            if mark != ":" or first != before + mark:
                yield left + words, first + gap + second
        words, first = self._best(before)
        if after and (owned := self._phrases.get(joint + after)):
            yield words, first + owned
        in_value = any(after.count(a) < after.count(b) for a, b in _BRACKETS)
        if mark in ".,:;?!" and (first, second) != (before, after) and not in_value:
            joint = self._joints.get(mark, joint[:2]) + padding
        yield left + words, first + joint + second


def _joints(text: str) -> list[re.Match[str]]:
    """The places to cut: ends of lines if there are any, and never within a run of numbers."""
    found = [joint for joint in _JOINT.finditer(text) if joint[1] and joint.start()]
    found = [joint for joint in found if "\n" in joint[0]] or found
    edges = [0, *(joint.end() for joint in found), len(text)]
    return [joint for i, joint in enumerate(found) if _words(text[edges[i] : edges[i + 2]])]


def _is_break(before: str, joint: str, after: str) -> bool:
    goes_on = not after or after.startswith("and ")
    return not goes_on and bool(_BREAK.search(before[-1] + joint))


def _spellings(text: str) -> tuple[str, str]:
    """Code capitalises a phrase that leads."""
    return text, text[:1].swapcase() + text[1:]


def _parts(template: str) -> list[_Part]:
    """A bare `{}` is named by its place. `{{0}}` is a field too, which later code fills in."""
    places, parts, is_code = map(str, count()), [], False
    for fixed, name, _, kept in Formatter().parse(re.sub(r"\{\{(\d)\}\}", r"{_\1}", template)):
        is_code ^= fixed.count("`") % 2 == 1
        is_kept = name is not None and (is_code or kept == "s")
        parts.append(_Part(fixed, next(places) if name == "" else name, is_kept))
    return parts


def _words(text: str) -> int:
    return len(re.findall("[A-Za-z]{2,}", _VALUE.sub("", _VERBATIM.sub("", text))))
