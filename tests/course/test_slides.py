"""A deck takes its parts from the chapter, and is refused if the two have drifted apart."""

import pytest

from dlkit.course import pages, slides
from dlkit.course.slides.borrowing import Chapter
from dlkit.course.slides.deck import read
from dlkit.errors import UserError

PAGE = r"""<article class="bd-article"><h1><span class="section-number">4 </span>Title</h1>
<p>We set it to 0.5. The error is <span class="pasted-text">5.1%</span>. It is low.</p>
<div class="math" id="equation-eq-a"><span class="eqno">(4.1)</span>\[a = b\]</div>
<div class="math">\[a = c\]</div>
<div class="predict"><p class="eyebrow">Predict first</p><p>Up or down?</p>
<details><summary>Show</summary><div class="answer"><p>Down.</p></div></details></div></article>"""


def slide(body, notes="> 2 min. Say this."):
    [one] = read(f"## Idea\n{body}\n{notes}\n", Chapter(PAGE, "We set it to 0.5."))
    return one


def test_a_slide_borrows_and_pauses():
    one = slide("@sentence The error is\n...\n@equation eq-a\nAt 0.5.")
    first, second = one.steps
    assert "5.1%" in first and "low" not in first and "0.5" not in first
    assert r"\[a = b\]" in second and "4.1" not in second and one.minutes == 2


def test_a_vote_ends_with_its_answer():
    question, answer = slide("@predict Up or\n1. Up by 0.25\n2. Down").steps
    assert "Up or down?" in question and "0.25" in question and "Down." not in question
    assert "Down." in answer


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("@equation eq-gone", "fits 0 places"),
        ("@equation a =", "fits 2 places"),
        ("@picture fig-a", "none of @figure"),
        ("The error is 5.1%.", "has no 5.1"),
    ],
)
def test_a_slide_that_has_drifted_is_refused(body, message):
    with pytest.raises(UserError, match=f'On the slide "Idea": .*{message}'):
        slide(body)


def test_every_slide_needs_notes_and_every_chapter_a_deck():
    with pytest.raises(UserError, match="needs notes"):
        slide("Words.", notes="")
    assert all(slides.source_of(chapter.stem).is_file() for chapter in pages.chapters())
