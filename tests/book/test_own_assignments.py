"""An instructor's assignment, with its data, on a hosted site."""

import io
import shutil

import pytest
from PIL import Image

from dlkit.course.site import lite, own_assignments
from dlkit.errors import UserError
from dlkit.grading.checks.assignment import course_assignments, load
from dlkit.grading.classroom.run import grade
from tests.book.lite_site import cell, command, publish, run, sees, visiting
from tests.book.waiting import until
from tests.grading.classroom.classes import lay_out
from tests.grading.classroom.test_data_files import CHECKS, NOTEBOOK, PRIVATE, PUBLIC

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")]


def homework(folder, **changed):
    Image.new("RGB", (37, 5)).save(picture := io.BytesIO(), "PNG")
    text = {"notebook.md": NOTEBOOK.encode(), "checks.py": CHECKS.encode()}
    files = text | PUBLIC | PRIVATE | {"people plot.png": picture.getvalue()} | changed
    return load(lay_out(folder, files))


def test_it_is_done_in_the_browser_and_graded(browser, tmp_path):
    own = homework(tmp_path / "hw")
    site = publish(tmp_path / "served" / "a course", course_assignments()[:2])
    lite.add(site, [own], own_assignments.handouts([own]), own=True)
    served = {file.name: file for file in (site / "lite/files").rglob("*") if file.is_file()}
    assert not served.keys() & {"checks.py", "notebook.md", *PRIVATE}
    assert not any(b"people.mean" in file.read_bytes() for file in served.values())

    # Jupyter asks for a picture by its bare name before it looks it up, which logs an error.
    with visiting(browser, site, with_errors=True) as tab:
        tab.get_by_role("link", name="your progress").click()
        sees(tab.locator("#total"), "0 of 2 chapters and 0 of 1 class assignments")
        tab.get_by_role("link", name="Data", exact=True).click()
        sees(tab.locator("#course-state"), "Saved in this browser")
        picture = tab.get_by_alt_text("The people")
        until(tab, lambda: picture.evaluate("image => image.naturalWidth") == 37)
        run(cell(tab, "def centre"), own.source("centre"))
        command(tab, "notebook:run-all-cells")
        sees(tab.locator("#course-points"), "2 of 2 points")
        with tab.expect_download() as download:
            tab.get_by_role("button", name="Download").click()
        download.value.save_as(tmp_path / "ann.ipynb")
    summary = grade(tmp_path / "ann.ipynb", tmp_path / "grades", assignment=str(own.folder))
    assert [row.score for row in summary.rows] == [2]


def test_two_files_of_one_name_are_refused_unless_they_are_the_same(tmp_path):
    first, same = homework(tmp_path / "one"), homework(tmp_path / "two")
    assert own_assignments.handouts([first, same])["people.csv"] == PUBLIC["people.csv"]
    other = homework(tmp_path / "three", **{"people.csv": b"2,1\n2,5\n8,9\n"})
    with pytest.raises(UserError, match=r"their own people\.csv"):
        own_assignments.handouts([first, other])
    with pytest.raises(UserError, match="already has"):
        own_assignments.handouts([load("perceptron")])
