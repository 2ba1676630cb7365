"""A translation keeps up with the English, and changes nothing but prose."""

import re
import shutil

import jupytext
import polib
import pytest

from dlkit import languages, resources
from dlkit.course import catalogues, pages, translations
from dlkit.languages import catalogue, passages, scripts
from dlkit.languages.literals import Message

every_language = pytest.mark.parametrize("language", languages.available()[1:])


@every_language
def test_no_english_has_changed_since_it_was_translated(language):
    problems = list(translations.problems(language, catalogues.english()))
    assert not problems, "\n".join([*problems, translations.REMEDY])
    for file, text in translations.guides(language).items():
        assert file.read_text(encoding="utf-8") == text, translations.REMEDY


@every_language
def test_catalogues_are_read_as_polib_reads_them(language):
    folder = resources.TRANSLATIONS / language
    for file in folder.rglob("*.po"):
        name = file.relative_to(folder).with_suffix("").as_posix()
        theirs = {e.msgid: e.msgstr for e in polib.pofile(str(file)).translated_entries()}
        assert catalogue.read(language, name).phrases == theirs


@every_language
def test_a_translated_page_has_the_same_code_labels_and_equations(language):
    def skeleton(text):
        cells = jupytext.reads(text, fmt="md:myst").cells
        code = [(cell.source, cell.metadata) for cell in cells if cell.cell_type == "code"]
        equations = re.findall(r"(?ms)^ *\$\$\n.*?\$\$[^\n]*", re.sub(r"\\text\{.*?\}", "", text))
        marks = re.findall(r"(?m)^(?:#+ |Answer: |\(.*\)=|[`:]{3,}\{(?:caption\} .*|\w+\}))", text)
        return code, equations, marks

    for page in pages.chapters():
        with languages.using(language):
            translated = pages.text(page)
        assert translated != pages.text(page)
        assert skeleton(translated) == skeleton(pages.text(page))


@pytest.fixture
def french(tmp_path, monkeypatch):
    """A third language, with one passage translated."""
    (tmp_path / "fr").mkdir()
    shutil.copy(resources.TRANSLATIONS / "zh/language.toml", tmp_path / "fr")
    monkeypatch.setattr(resources, "TRANSLATIONS", tmp_path)
    translations.update("fr", {"page": [Message("The cat sat on the mat.")]})
    written = translations.read("fr", "page")
    written[0].msgstr, written.wrapwidth = 'Le "chat" est sur le tapis.', 20  # as editors wrap
    written.save(str(translations.file_of("fr", "page")))
    yield
    catalogue.read.cache_clear()


def shown(text):
    with languages.using("fr"):
        return passages.page(text, languages.passage("page"))


def test_a_changed_passage_is_named_and_then_shown_in_english(french):
    assert shown("- The cat sat\n  on the mat.") == '- Le "chat" est sur le tapis.'
    changed = {"page": [Message("The cat sat on the hat.")]}
    [problem] = translations.problems("fr", changed)
    assert "fr/page.po" in problem and "The cat sat on the hat." in problem

    translations.update("fr", changed)
    assert not list(translations.problems("fr", changed))
    assert translations.pending("fr", changed) == {"page": 1}
    assert shown("The cat sat on the hat.") == "The cat sat on the hat."
    assert "chat" in translations.read("fr", "page")[0].msgstr  # kept for the translator


@pytest.mark.parametrize(
    ("english", "ours", "named"),
    [
        ("See {eq}`eq-one`.", "见 {eq}`eq-two`。", "eq-one"),
        ("It gets 1.25% wrong.", "错了 1.52%。", "1.25%"),
        ("[Chapter 2](02-perceptron.md)", "第 2 章", "02-perceptron.md"),
        ("**Note.** Go on.", "**注意。**继续。", "*"),
        ("Cell %(cell)s.", "单元格。", "%(cell)s"),
    ],
)
def test_a_translation_that_loses_something_is_refused(english, ours, named):
    assert named in translations.fault(Message(english), ours)


def test_a_translation_stays_text_in_a_script(french):
    translations.update("fr", {"interface": [Message("Step {0}", True)]})
    written = translations.read("fr", "interface")
    written[0].msgstr = "`$ {0}"
    written.save(str(translations.file_of("fr", "interface")))
    with languages.using("fr"):
        assert scripts.translated("t`Step ${i + 1}`") == r"`\`\$ ${i + 1}`"
