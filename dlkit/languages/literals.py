"""Finding the messages in source code: Python's strings, JavaScript's t`...`, and Jinja's."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from string import Formatter
from textwrap import dedent
from typing import NamedTuple

from dlkit.languages import scripts, templates
from dlkit.languages.passages import has_words


class Message(NamedTuple):
    """`text` has `{0}` or `{name}` for each of its fields, if it is a template."""

    text: str
    is_template: bool = False


def marked(source: str) -> Iterator[Message]:
    """The strings that Python code hands to `_`, or to `N_`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Name("_" | "N_"), [text]):
                yield from _strings(text)


def unmarked(source: str) -> Iterator[Message]:
    """Every string that Python code might show. One that it never shows does no harm.

    >>> [m.text for m in unmarked("plot(x['key'], title=f'After {n} steps')")]
    ['After {0} steps']
    """
    return (m for m in _strings(ast.parse(source)) if not _is_code(m))


def in_sentences(source: str) -> Iterator[Message]:
    """As `unmarked`, for code whose lone words are mostly keys. Those count only if `marked`."""
    yield from (m for m in unmarked(source) if re.search(" |^[A-Z][a-z]+[.:]?$", m.text))
    yield from marked(source)


def in_script(source: str) -> Iterator[Message]:
    return (Message(text, "{0}" in text) for text in scripts.messages(source))


def in_template(source: str) -> Iterator[Message]:
    """The text of a Jinja template's `trans` blocks and calls of `_`."""
    found = templates.environment().extract_translations(source)  # type: ignore[attr-defined]
    return (Message(texts if isinstance(texts, str) else texts[0]) for _, _, texts in found)


def _strings(node: ast.AST) -> Iterator[Message]:
    inner: list[ast.AST] = list(ast.iter_child_nodes(node))
    match node:
        case ast.Constant(str(text)) if has_words(text):
            yield Message(text.strip(), _has_fields(text))
        case ast.JoinedStr(parts):
            inner = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            yield from _template(parts)
        # In these places a string is a docstring, a key or a pattern.
        case ast.Expr(ast.Constant()) | ast.Compare() | ast.pattern() | ast.Set() | ast.Assert():
            inner = []
        case ast.FunctionDef(decorator_list=[ast.Attribute(attr="driver")]):
            if doc := ast.get_docstring(node):  # a check shows it, to say what it tried
                yield Message(" ".join(doc.split()))
        case ast.Subscript(value, ast.Constant(str(key))) if " " not in key:
            inner = [value]
        case ast.Call(ast.Attribute(ast.Name("re"))):
            inner = []
        case ast.Call(ast.Attribute(_, "mistake"), [message, *_]):  # the rest are edits to code
            inner = [message]
    for child in inner:
        yield from _strings(child)


def _template(parts: list[ast.expr]) -> Iterator[Message]:
    numbers = count()
    words = [str(part.value) if isinstance(part, ast.Constant) else None for part in parts]
    if has_words("0".join(filter(None, words))):
        text = "".join(
            f"{{{next(numbers)}}}" if part is None else re.sub("[{}]", r"\g<0>\g<0>", part)
            for part in words
        )
        yield Message(text.strip(), True)


def _has_fields(text: str) -> bool:
    """Whether a plain string is meant for `str.format`. The braces of TeX are not."""
    with suppress(ValueError):
        names = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
        return bool(names) and "$" not in text and all(re.fullmatch(r"\w*", n) for n in names)
    return False


def _is_code(message: Message) -> bool:
    """A name, a path, or Python with an operator in it."""
    text = re.sub(r"\{.*?\}", "x", message.text) if message.is_template else message.text
    if len(text.split()) == 1:
        return not re.fullmatch(r"(p?\()?[A-Za-z]+([-'’][A-Za-z]+)*[.:?…)]?", text)
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        ast.parse(dedent(text))
        return bool(re.search(r"\w[\[.]\w|\w\w\(|[@*]", text))
    return False
