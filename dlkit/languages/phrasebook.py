"""Translating a finished sentence, by finding the templates that it was made from."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product

from dlkit.languages.message import SPARE, VERBATIM, Template, count_words, parts_of

#: One of Python's own errors. It stays as Python wrote it, so that a learner can search for it.
_ERROR = re.compile(r"[\w.]*(\wError|Exception|\wWarning): .*")
#: Where code joins one message to the next.
_JOINT = re.compile(
    rf"{VERBATIM.pattern}|(\s*\n\s*| [·+] |(?<!\.)\. +|[,:;?!] +|[.:]$| (?=\()|  +)"
)
#: The joints that are clear breaks, with the character before them.
_BREAK = re.compile(r"[^.][.?!:] |\n|\), |[^,;\s]  ")
#: What may stay in a field as it is: single words, a file's name, or a person's.
_NAMES = re.compile(r"\S+(, \S+)*|.*\w\.[a-z]+|(?!.*\b[a-z]{2}).*")
#: One item of "a, b and c".
_ITEM = re.compile(r"((?:`[^`]*`|\([^()]*\)|[^`()])+?)(?:, | and |$)")
#: What code puts round a message: a sign, or the name and brackets of a value that it describes.
_WRAPPED = re.compile(r"([^\w\s] |(?:\w+ = )?[(\[{]*)(.+?)([)\]}]*)")
#: Within brackets, punctuation is taken to be Python's.
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
#: What a name that is left in a field counts for, where a word of English counts for 1.
_NAME = 1 / 128
#: Longer text is a learner's own, such as what an answer printed, and would be slow to search.
LONGEST = 1500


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
        best: tuple[float, str] = count_words(core), core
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
        if not count_words(text):
            return
        cuts = [(text[: joint.start()], joint[0], text[joint.end() :]) for joint in _joints(text)]
        breaks = [cut for cut in cuts if _is_break(*cut)]
        yield from self._list(text)
        doubtful = []
        for template, fields in self._matches(text):
            free = (VERBATIM.sub("x", fields[name]) for name in fields.keys() - template.kept)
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
            _, comma, conjunction, *_ = (part.fixed for part in parts_of(three))
            left, ours = zip(*map(self._field, items), strict=True)
            if sum(left) < 1:
                joined = f"{comma.join(ours[:-1])}\0{conjunction}\0{ours[-1]}"
                yield sum(left), SPARE.sub("", joined)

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
        in_value = any(after.count(a) < after.count(b) for a, b in _BRACKETS.items())
        if mark in ".,:;?!" and (first, second) != (before, after) and not in_value:
            joint = self._joints.get(mark, joint[:2]) + padding
        yield left + words, first + joint + second


def _joints(text: str) -> list[re.Match[str]]:
    """The places to cut: ends of lines if there are any, and never within a run of numbers."""
    found = [joint for joint in _JOINT.finditer(text) if joint[1] and joint.start()]
    found = [joint for joint in found if "\n" in joint[0]] or found
    edges = [0, *(joint.end() for joint in found), len(text)]
    return [joint for i, joint in enumerate(found) if count_words(text[edges[i] : edges[i + 2]])]


def _is_break(before: str, joint: str, after: str) -> bool:
    goes_on = not after or after.startswith("and ")
    return not goes_on and bool(_BREAK.search(before[-1] + joint))


def _spellings(text: str) -> tuple[str, str]:
    """Code capitalises a phrase that leads."""
    return text, text[:1].swapcase() + text[1:]
