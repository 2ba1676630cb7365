"""Messages in JavaScript. A script writes t`Step ${i}`, and is translated as it is published."""

import re
from itertools import count
from pathlib import Path

from dlkit import languages

_TAGGED = re.compile(r"(?<![\w`])t`([^`]*)`")
_FIELD = re.compile(r"\$\{.*?\}")


def messages(source: str) -> list[str]:
    """
    >>> messages("say(t`Step ${i} of ${n}`)")
    ['Step {0} of {1}']
    """
    return [_numbered(literal) for literal in _TAGGED.findall(source)]


def translated(source: str) -> str:
    """The script in the current language, with plain template literals for the tagged ones.

    >>> translated("say(t`Step ${i}`)")
    'say(`Step ${i}`)'
    """
    say = languages.passage("interface")

    def literal(tagged: re.Match[str]) -> str:
        fields = _FIELD.findall(tagged[1])
        ours = re.sub(r"[\\`$]", r"\\\g<0>", say(_numbered(tagged[1])))
        return f"`{ours.format(*fields) if fields else ours}`"

    return _TAGGED.sub(literal, source)


def publish(script: Path, folder: Path) -> None:
    """Copy a script into a site, in the current language."""
    text = translated(script.read_text(encoding="utf-8"))
    (folder / script.name).write_text(text, encoding="utf-8")


def _numbered(literal: str) -> str:
    numbers = count()
    return _FIELD.sub(lambda _: f"{{{next(numbers)}}}", literal)
