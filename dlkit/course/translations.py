"""Keeping a translation in step with the English: finding what has changed, and marking it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from string import Formatter

import polib
from markdown_it import MarkdownIt

from dlkit import languages, resources
from dlkit.course import pages
from dlkit.course.catalogues import GUIDES
from dlkit.files import write_atomically
from dlkit.languages import catalogue, passages
from dlkit.languages.catalogue import TEMPLATE
from dlkit.languages.literals import Message
from dlkit.languages.passages import MARKUP

REMEDY = "Run `dlkit translations --update` to mark changed passages as pending."
English = Mapping[str, list[Message]]


def file_of(language: str, name: str) -> Path:
    return resources.TRANSLATIONS / language / f"{name}.po"


def read(language: str, name: str) -> polib.POFile:
    file = file_of(language, name)
    return polib.pofile(file.read_text(encoding="utf-8") if file.exists() else "", wrapwidth=0)


def problems(language: str, english: English) -> Iterator[str]:
    """Each passage that has changed since it was translated, or whose translation is broken."""
    for name, messages in english.items():
        entries = {entry.msgid: entry for entry in read(language, name)}
        for message in messages:
            if not (entry := entries.get(message.text)):
                yield f"{language}/{name}.po lacks this new or changed passage: {message.text}"
            elif entry.translated() and (why := fault(message, entry.msgstr)):
                yield f"{language}/{name}.po: {why}, in the translation of: {message.text}"


def pending(language: str, english: English) -> Counter[str]:
    """How many passages of each catalogue are shown in English."""
    return Counter(name for name in english for e in read(language, name) if not e.translated())


def update(language: str, english: English) -> None:
    """Give the catalogues today's English. A changed passage becomes pending.

    Its old translation stays beside it, marked fuzzy, as a start for the translator.
    """
    for name, messages in english.items():
        old = {entry.msgid: entry for entry in read(language, name)}
        texts = {message.text for message in messages}
        gone = [text for text, entry in old.items() if text not in texts and entry.msgstr]
        new = polib.POFile(wrapwidth=0)
        new.metadata = {"Language": language, "Content-Type": "text/plain; charset=UTF-8"}
        for message in messages:
            entry = old.get(message.text) or polib.POEntry(msgid=message.text)
            if message.text not in old and (like := get_close_matches(message.text, gone, n=1)):
                entry.msgstr, entry.previous_msgid, entry.fuzzy = old[like[0]].msgstr, like[0], True
            entry.flags = ["fuzzy"] * entry.fuzzy + [TEMPLATE] * message.is_template
            new.append(entry)
        write_atomically(file_of(language, name), str(new))
    catalogue.read.cache_clear()


def guides(language: str) -> dict[Path, str]:
    """The README and the guides in this language, as `NAME.zh.md` beside the English."""
    made = {}
    for guide in GUIDES:
        file = resources.ROOT / guide
        say = catalogue.read(language, guide.removesuffix(".md")).phrases
        text = passages.page(
            file.read_text(encoding="utf-8"),
            lambda english, say=say: say.get(english, english),  # type: ignore[misc]
            lambda english, ours: f'<a id="{pages.slug(english)}"></a>{ours}',
        )
        ours = f"[{languages.settings(language)['name']}]({file.stem}.{language}.md)"
        for other in GUIDES:  # they link to one another's translations
            text = re.sub(rf"(\]\([\w./]*{Path(other).stem})\.md", rf"\1.{language}.md", text)
        text = text.replace(ours, f"[English]({file.name})")
        notice = f"<!-- Made from {file.name} by `dlkit translations --update`. -->\n"
        made[file.with_suffix(f".{language}.md")] = notice + text
    return made


def fault(english: Message, ours: str) -> str:
    """Why a translation cannot stand for its passage, or "" if it can.

    >>> fault(Message("Take $x = 1.5$."), "取 $x = 2$。")
    'it lacks $x = 1.5$'
    """
    if english.is_template:  # a translation may drop a field, such as a plural's ending
        try:
            strange = _fields(ours) - _fields(english.text)
        except ValueError as error:
            return str(error)
        return f"the English has no field {{{min(strange)}}}" if strange else ""
    theirs, found = _carried(english.text), _carried(ours)
    if theirs - found:
        return f"it lacks {min(theirs - found)}"
    if _stars(ours) > _stars(english.text):
        return "a * is shown as it is, since punctuation stands just inside it"
    return ""


def _fields(template: str) -> set[str]:
    names = [name for _, name, _, _ in Formatter().parse(template) if name is not None]
    return {name or str(place) for place, name in enumerate(names)}


def _carried(text: str) -> set[str]:
    """Markup, and the measured numbers: those with a decimal point or a percent sign."""
    markup = {found for found in MARKUP.findall(text) if r"\text{" not in found}
    numbers = re.findall(r"\d+(?:\.\d+)?%|\d+\.\d+(?!\d| [a-z]+illion)", MARKUP.sub("", text))
    return {re.sub(r' alt="[^"]*"', "", each) for each in markup} | set(numbers)


def _stars(text: str) -> int:
    return MarkdownIt().renderInline(MARKUP.sub("$x$", text)).count("*")
