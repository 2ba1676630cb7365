"""Marking by hand: what a marker sees of an answer, and several markers' copies of a sheet."""

import base64
import io
import json
import shutil

import numpy as np
import openpyxl
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from dlkit.errors import UserError
from dlkit.grading.classroom.reports import prose
from tests.grading.classroom.classes import edit_csv, notebook, read_csv

SHEET, PAGE = "written/toy-why_held_out.csv", "written/toy-why_held_out.html"
CLASS = {f"{who}.ipynb": notebook(written=f"So says {who}.") for who in ("ann", "bob", "cy")}


def encoded(colour, size=(40, 30), kind="PNG", **options):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def answering(*cells):
    """A notebook whose answer is these cells, each a text and its attachments."""
    made = json.loads(notebook(written="ANSWER"))
    [place] = (i for i, cell in enumerate(made["cells"]) if "ANSWER" in "".join(cell["source"]))
    first, *more = (
        {"cell_type": "markdown", "metadata": {}, "source": text, "attachments": attached}
        for text, attached in cells
    )
    made["cells"][place : place + 1] = [
        first | {"metadata": made["cells"][place]["metadata"]},
        *more,
    ]
    return json.dumps(made).encode()


def pictures(html):
    sources = (tag["src"].partition(",")[2] for tag in BeautifulSoup(html, "html.parser")("img"))
    return [Image.open(io.BytesIO(base64.b64decode(source))) for source in sources]


@pytest.mark.parametrize("page", [PAGE, "feedback/ann.html"])
def test_pictures_are_shown_however_they_were_pasted(desk, page):
    sideways = Image.Exif()
    sideways[0x0112] = 6  # as a phone held upright saves it
    photo = encoded("blue", (2800, 700), "JPEG", exif=sideways)
    work = answering(
        ("![a](attachment:image.png)", {"image.png": {"image/png": encoded("red")}}),
        ("![a](attachment:image.png)", {"image.png": {"image/png": [encoded("lime"), "\n"]}}),
        ('<img src="attachment:a%20b.jpg" width=90>', {"a b.jpg": {"image/jpeg": photo}}),
        (f"Colab's: ![image.png](data:image/png;base64,{encoded('black')})", {}),
    )
    desk.grade({"ann.ipynb": work})
    shown = pictures(desk.text(page))
    colours = [picture.getpixel((5, 5)) for picture in shown]
    np.testing.assert_allclose(colours, [(255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)], atol=4)
    assert shown[2].size == (350, 1400)
    assert "base64" not in desk.text(SHEET)


def test_what_is_not_a_pasted_picture_is_said_to_be_left_out(desk):
    drawing = base64.b64encode(b"<svg xmlns='http://www.w3.org/2000/svg'/>").decode()
    attached = {
        "svg": {"image/svg+xml": drawing},
        "cut": {"image/png": encoded("red")[:60]},
        "x": 1,
    }
    names = ["attachment:svg", "attachment:cut", "attachment:x", "attachment:gone", "plot.png"]
    desk.grade({"ann.ipynb": answering((" ".join(f"![]({name})" for name in names), attached))})
    assert not pictures(desk.text(PAGE))
    assert desk.text(PAGE).count("A picture that is not shown") == len(names)


def test_mathematics_is_typeset_and_feedback_asks_the_question_but_keeps_the_answer(desk):
    desk.grade({"ann.ipynb": notebook(written=r"As $x^2$ gives $$\frac{a}{b}$$ and $\frac{$.")})
    page = BeautifulSoup(desk.text("feedback/ann.html"), "html.parser")
    assert page.select("math[display=inline] msup") and page.select("math[display=block] mfrac")
    question = BeautifulSoup(desk.text(PAGE), "html.parser").select_one(".prose")
    assert len(question.text.split()) > 5 and question.text in page.text
    assert "would score perfectly" not in page.text


@pytest.mark.parametrize(
    "text",
    [
        "<script>1</script> [a](page.html) <mailto:a@example.org> ![a](page.png)",
        r"$\href{page.html}{x} \style{position:fixed}{y} \class{mark}{z}$",
        r"$\text{</math><b>&#x3c;b>}$ $\color{red\" id=\"x}y$ \begin{align}<b>\end{align}",
        "$"
        + "".join(
            rf"\def\{a}{{\{b}\{b}\{b}}}"
            for a, b in zip("abcdefghijklmnopqrstuvwxy", "bcdefghijklmnopqrstuvwxyz", strict=True)
        )
        + r"\a$",
        "$" + "{" * 5000 + "}" * 5000 + "$",
    ],
    ids=["html", "attributes", "markup in tex", "macros", "nesting"],
)
def test_an_answer_adds_no_link_style_or_markup_of_its_own(text):
    html = prose.to_html(text)
    assert len(html) < 3 * len(text) + 1000
    for tag in BeautifulSoup(html, "html.parser")():
        assert tag.name in ("p", "span", "div", "code") or tag.name.startswith("m")
        assert not tag.attrs.keys() & {"href", "src", "style", "id"}
        assert "mark" not in tag.get("class", [])


def marked(desk, copy, **points):
    file = shutil.copy(desk.out / SHEET, desk.out / "written" / copy)
    for who, mark in points.items():
        edit_csv(desk.out / file, {"student": who}, points=mark, comment=f"From {copy}")
    return desk.out / file


def test_each_marker_fills_in_a_copy(desk):
    desk.grade(CLASS)
    first = marked(desk, "toy-why_held_out (Marker 1).csv", ann="2", bob="1")
    book = openpyxl.Workbook()
    for row in ["Marks"], ["Student", "Points", "Comment"], ["bob", 1, "Agreed."], ["CY", 0.5]:
        book.active.append(row)
    book.save(desk.out / "written" / "Toy-why_held_out（二）.XLSX")
    saved = first.read_bytes()
    assert desk.grade() == {"ann": 12, "bob": 11, "cy": 10.5}
    assert all(text in desk.text("feedback/bob.html") for text in ("Marker 1", "Agreed."))
    assert first.read_bytes() == saved and not desk.notices("Files not read")

    first.unlink()
    assert desk.grade()["ann"] == 10
    [kept] = (desk.out / "kept").iterdir()
    assert kept.read_bytes() == saved and kept.name in desk.notices("Gone from the folder")[0].text


def test_every_conflict_is_listed_and_changes_no_mark(desk):
    before = desk.grade(CLASS)
    marked(desk, "toy-why_held_out (1).csv", ann="2", bob="1", cy="0")
    marked(desk, "toy-why_held_out (2).csv", ann="1.5", bob="1.0", cy="2")
    with pytest.raises(UserError, match="disagree") as error:
        desk.grade()
    _, ann, cy = str(error.value).splitlines()
    assert "ann: 2 in written/toy-why_held_out (1).csv, row 2, and 1.5 in" in ann and "cy: 0" in cy
    assert desk.scores() == before


def test_a_copy_made_before_a_resubmission_is_noticed(desk):
    desk.grade(CLASS)
    copy = marked(desk, "toy-why_held_out (1).csv", ann="2", bob="1")
    desk.grade(CLASS | {"ann.ipynb": notebook(written="On second thoughts.")})
    assert [notice.row.name for notice in desk.notices("Marked an earlier answer")] == ["ann"]
    assert read_csv(copy)[0]["answer"] == "So says ann."


def test_no_file_that_may_hold_marks_is_passed_over_in_silence(desk):
    desk.grade(CLASS)
    roster = desk.out / "roster.csv"
    roster.write_text("name\nann\nbob\ncy\n")
    (desk.out / "written" / "from a marker").mkdir()
    strays = ["written/toy-why_held_out-1.csv", "written/toy-why_held_out (1).ods"]
    strays += ["written/from a marker/toy-why_held_out.csv", "written/notes.txt", "overrides 2.csv"]
    for name in *strays, "written/.DS_Store", "written/~$toy-why_held_out.xlsx", "todo.txt":
        shutil.copy(desk.out / SHEET, desk.out / name)
    desk.grade(roster=roster)
    listed = [notice.text.partition(" is none")[0] for notice in desk.notices("Files not read")]
    assert sorted(listed) == sorted(strays)


def test_a_resit_is_not_a_copy_of_its_exam(desk):
    desk.grade(CLASS)
    scheme = (
        "assignment,week,part,weight,best,out_of\ntoy,,a,,,\ntest,,a,,,50\ntest (resit),,a,,,50"
    )
    (desk.out / "scheme.csv").write_text(scheme)
    (desk.out / "marks").mkdir()
    for name, line in (
        ("test (1)", "ann,20"),
        ("test (resit)", "ann,30"),
        ("test (resit) (1)", "bob,40"),
    ):
        (desk.out / "marks" / f"{name}.csv").write_text(f"student,points\n{line}\n")
    desk.grade()
    ann, bob, _ = desk.rows("term.csv")
    assert (ann["test /50"], ann["test (resit) /50"], bob["test (resit) /50"]) == ("20", "30", "40")
    assert bob["test /50"] != "40"
