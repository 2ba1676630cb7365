"""Translating a finished sentence, by finding the templates that it was made from."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import count
from string import Formatter

#: Code, formulas and addresses, which are never translated or cut.
_VERBATIM = re.compile(r"`[^`]*`|\$[^$]*\$|<[^<>]*>|(?<=\])\([^()\s]*\)")
#: Where code joins one message to the next.
_JOINT = re.compile(rf"{_VERBATIM.pattern}|(\s*\n\s*| · |[.,:;?!] +|[.:]$| (?=\())")
#: Longer text is a learner's own, such as what an answer printed, and would be slow to search.
LONGEST = 1500


class Template:
    """A message with fields, and its translation.

    >>> Template("{0} of {1}", "{1}/{0}").fields("3 of 10")
    {'0': '3', '1': '10'}
    """

    def __init__(self, english: str, ours: str) -> None:
        self.english, self.ours = _parts(english), _parts(ours)
        fixed = [text for text, _ in self.english]
        self.longest, self.words = max(fixed, key=len), _words(" ".join(fixed))

    def fields(self, text: str) -> dict[str, str] | None:
        """What stands in each field, if `text` was made from this template."""
        pattern = "".join(
            re.escape(fixed) + "(.*?)" * (name is not None) for fixed, name in self.english
        )
        found = re.fullmatch(pattern, text, re.DOTALL)
        names = [name for _, name in self.english if name is not None]
        return dict(zip(names, found.groups(), strict=True)) if found else None

    def fill(self, fields: Mapping[str, str]) -> str:
        return "".join(fixed + ("" if name is None else fields[name]) for fixed, name in self.ours)


class Phrasebook:
    """Translates messages, templates filled with messages, and any of those joined together.

    `joints` gives the language's own form of the punctuation between two messages.

    >>> book = Phrasebook({"cats": "chats"}, {"No {0}.": "Pas de {0}."}, {" ": " "})
    >>> book.translate("No cats. No `cats`.")
    'Pas de chats. Pas de `cats`.'
    """

    def __init__(
        self, phrases: Mapping[str, str], templates: Mapping[str, str], joints: Mapping[str, str]
    ) -> None:
        self._phrases, self._joints = phrases, joints
        every = (Template(english, ours) for english, ours in templates.items())
        self._templates = sorted(every, key=lambda template: -template.words)
        self._best = lru_cache(maxsize=20_000)(self._search)

    def translate(self, text: str) -> str:
        """Of all the ways to read `text`, the one that leaves the fewest English words."""
        if len(text) > LONGEST and text.strip() not in self._phrases:
            lines = text.split("\n")
            return "\n".join(map(self.translate, lines)) if len(lines) > 1 else text
        return self._best(text)[1]

    def _search(self, text: str) -> tuple[int, str]:
        """How many words are left in English, and the translation."""
        core = text.strip()
        best = _words(core), core
        for reading in self._readings(core):
            best = min(best, reading, key=lambda each: each[0])
            if not best[0]:
                break
        return best[0], text.replace(core, best[1], 1)

    def _readings(self, text: str) -> Iterator[tuple[int, str]]:
        if not _words(text):
            return
        for spelling in text, text[0].swapcase() + text[1:]:  # code capitalises a phrase that leads
            if spelling in self._phrases:
                yield 0, self._phrases[spelling]
            for template in self._templates:
                if template.longest in spelling and (fields := template.fields(spelling)):
                    yield from self._filled(template, fields)
        for joint in _joints(text):
            yield from self._halves(text[: joint.start()], joint[0], text[joint.end() :])

    def _filled(self, template: Template, fields: dict[str, str]) -> Iterator[tuple[int, str]]:
        """A short template could fit anything, so it does not count if its fields stay English."""
        inner = {name: self._best(value) for name, value in fields.items()}
        prose = sum(left for name, (left, _) in inner.items() if " " in fields[name].strip())
        if 2 * prose < template.words:
            ours = template.fill({name: text for name, (_, text) in inner.items()})
            yield sum(left for left, _ in inner.values()), ours

    def _halves(self, before: str, joint: str, after: str) -> Iterator[tuple[int, str]]:
        """The first half may own the joint's punctuation, as a sentence does its full stop."""
        left, second = self._best(after)
        mark, padding = joint[0], joint[2:]
        if after and mark in ".?!:":
            words, first = self._best(before + mark)
            gap = joint[1:] if first.endswith(mark) else self._joints[" "] + padding
            yield left + words, first + gap + second
        words, first = self._best(before)
        if mark in ".,:;?!" and (first, second) != (before, after):
            joint = self._joints.get(mark, joint[:2]) + padding
        yield left + words, first + joint + second


def _joints(text: str) -> list[re.Match[str]]:
    """The places to cut: ends of lines if there are any, and never within a run of numbers."""
    found = [joint for joint in _JOINT.finditer(text) if joint[1] and joint.start()]
    found = [joint for joint in found if "\n" in joint[0]] or found
    edges = [0, *(joint.end() for joint in found), len(text)]
    return [joint for i, joint in enumerate(found) if _words(text[edges[i] : edges[i + 2]])]


def _parts(template: str) -> list[tuple[str, str | None]]:
    """Each piece of fixed text, and the field after it. A bare `{}` is named by its place."""
    places = map(str, count())
    parts = Formatter().parse(template)
    return [(fixed, next(places) if name == "" else name) for fixed, name, _, _ in parts]


def _words(text: str) -> int:
    return len(re.findall("[A-Za-z]{2,}", _VERBATIM.sub("", text)))
