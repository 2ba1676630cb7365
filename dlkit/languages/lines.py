"""Measuring and wrapping text that may have wide characters, and no spaces."""

import re
from unicodedata import east_asian_width

#: What a line does not break within: a word, or a wide character with the punctuation round it.
_PIECE = re.compile(r"[（“《]*(?:\$[^$]*\$|[^\s\u2e80-\uffef]+|\S)[，。：；？！、）”》]*\s*")


def columns(text: str) -> int:
    """
    >>> columns("第 4 章")
    7
    """
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def fill(text: str, width: int) -> str:
    """As `textwrap.fill`, which breaks only at spaces and takes every character as one column.

    >>> fill("权重变大，损失下降。", 10).split()
    ['权重变大，', '损失下降。']
    """
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1] and columns(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
