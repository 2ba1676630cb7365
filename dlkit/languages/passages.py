"""The prose of a Markdown page, passage by passage. Code, symbols and labels stay as they are.

Each function takes a page and `say`, which gives a passage's translation, and returns the page with
those in place. To list a page's passages, give a `say` that notes what it is asked.
"""

import re
from collections.abc import Callable
from functools import cache, partial

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin

Say = Callable[[str], str]
#: Makes a heading's text from the English and its translation.
Heading = Callable[[str, str], str]

#: What a translation must carry over unchanged: roles and code, formulas, targets of links, tags,
#: the values that a question quotes, and the fields of a Jinja message.
MARKUP = re.compile(
    r"(?:\{[\w:]+\})?`[^`]+`|\$\$?[^$]+\$\$?|(?<=\])\([^)\s]+\)|</?[a-z][^>]*>|@[A-Za-z]\w*"
    r"|%\(\w+\)s|%%",
    re.ASCII,
)
#: Directives that hold prose. The last two have a title as well.
_PROSE = ("caption", "predict", "note", "tip", "warning", "dropdown", "admonition")
_CELL = re.compile(r"(?<!\\)\|")


def page(text: str, say: Say, heading: Heading = lambda _, ours: ours, *, keep: str = "") -> str:
    """A chapter, an assignment or a guide. `keep` matches a paragraph's opening that is syntax.

    >>> page("# One\\n\\n- two\\n  $x$\\n\\n$$y$$", str.upper)
    '# ONE\\n\\n- TWO $X$\\n\\n$$y$$'
    """
    lines = text.split("\n")
    tokens = _parser().parse(text)
    changes = []
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        if not token.map:
            continue
        start, end = token.map
        if token.type in ("paragraph_open", "heading_open") and after:
            opening = lines[start][: lines[start].rindex(after.content.split("\n")[0].strip())]
            kept = found[0] if (found := re.match(keep, after.content)) else ""
            english = after.content.removeprefix(kept)
            if (ours := _said(english, say)) != english:
                ours = heading(english, ours) if token.type == "heading_open" else ours
                changes.append((start, end, [opening + kept + ours]))
        elif token.type == "tr_open":
            changes.append((start, end, [_row(lines[start], say)]))
        elif token.type.startswith("math_block"):
            words = partial(re.sub, r"(?<=\\text\{)[^{}]+", lambda text: _cell(text[0], say))
            changes.append((start, end, [*map(words, lines[start:end])]))
        elif token.type in ("fence", "colon_fence"):
            changes.append((start, end - 1, _fence(token, lines[start : end - 1], say)))
    for start, end, new in reversed(changes):
        lines[start:end] = new
    return "\n".join(lines)


def deck(text: str, say: Say) -> str:
    """A chapter's slides. The lines that borrow from the chapter, or pause, are syntax."""
    parts = re.split(r"(?m)^(@.*|\.\.\.)$", text)
    parts[::2] = [page(part, say, keep=r"\d+ min\. ") for part in parts[::2]]
    return "".join(parts)


def questions(text: str, say: Say) -> str:
    """A file of the question bank. Its headings, and the mistakes' names, refer to code."""
    parts = re.split(r"(?m)^(## .*)$", text)
    parts[::2] = [page(part, say, keep=r"[a-z]\w*: ") for part in parts[::2]]
    return "".join(parts)


def has_words(text: str) -> bool:
    """Whether there is anything to translate.

    >>> has_words("`len(x)` = $n$"), has_words("one $n$")
    (False, True)
    """
    return bool(re.search(r"[A-Za-z]{2}", MARKUP.sub("", text)))


def _said(passage: str, say: Say) -> str:
    """Where the lines break is no part of a passage, so rewrapping one outdates nothing."""
    english = " ".join(passage.split())
    return ours if has_words(english) and (ours := say(english)) != english else passage


def _row(line: str, say: Say, columns: slice = slice(None)) -> str:
    cells = _CELL.split(line)
    cells[columns] = [_cell(cell, say) for cell in cells[columns]]
    return "|".join(cells)


def _cell(text: str, say: Say) -> str:
    """A passage with the spaces round it kept."""
    return text.replace(text.strip(), _said(text.strip(), say))


def _fence(token: Token, lines: list[str], say: Say) -> list[str]:
    """A fenced block's lines, less the one that closes it."""
    name, _, title = token.info.strip().partition(" ")
    first, *body = lines
    if name == "text":  # a worked example, whose remarks are laid out beside its numbers
        example = "\n".join(body)
        return [first, say(example)] if re.search("[a-z]{2,} [a-z]+|  [a-z]{3}", example) else lines
    if name == "{timeline}":
        return [first, *(_row(line, say, slice(1, 3)) for line in body)]
    if name.strip("{}") not in _PROSE:
        return lines
    if title and name != "{caption}":
        first = first.replace(title, _said(title, say))
    options = []
    while body and (option := re.fullmatch(r"(:[\w-]+: ?)(.*)", body[0])):
        options.append(option[1] + _said(option[2], say) if option[1] == ":alt: " else option[0])
        del body[0]
    return [first, *options, page("\n".join(body), say, keep="Answer: ")]


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    for plugin in (front_matter_plugin, colon_fence_plugin, dollarmath_plugin, myst_block_plugin):
        parser.use(plugin)
    return parser
