"""The pad, the reader's points and an endless run, through a real kernel in JupyterLab."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.book.waiting import PATIENCE, until

pytestmark = pytest.mark.slow

CELL = """
from drawn_figures import stroke
from dlkit.figures.backprop import playground
display(stroke, playground)
"""


@pytest.fixture
def address(tmp_path):
    shutil.copy(Path(__file__).with_name("drawn_figures.py"), tmp_path)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "figures.ipynb")
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *offline]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    env = os.environ | dict.fromkeys(folders, str(tmp_path / "settings"))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, **options) as lab:
        try:
            found = (re.search(r"(http://127\S+/lab)(\?token=\w+)", line) for line in lab.stdout)
            root, token = next(filter(None, found)).groups()
            yield f"{root}/tree/figures.ipynb{token}"
        finally:
            lab.terminate()
            lab.communicate()


LIGHT_INK = """canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
    .data.some((level, i, all) => i % 4 === 3 && level > 150 && all[i - 3] + all[i - 1] > 480)"""


def test_the_kernel_hears_strokes_and_points_and_labels_follow_the_theme(browser, address):
    page = browser.new_page(viewport={"width": 1280, "height": 1900})
    page.set_default_timeout(PATIENCE)
    page.goto(address)
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    pad, playground = page.locator(".live").first, page.locator(".live").nth(1)

    def says(live, text):
        expect(live.get_by_role("status")).to_contain_text(text)

    says(pad, "wide")
    pad.get_by_role("button", name="Draw your own").click()
    says(pad, "Draw a digit on the pad.")
    for key in ("Space", *["ArrowDown"] * 5):
        page.keyboard.press(key)
    says(pad, "tall")

    playground.get_by_role("button", name="Play").click()
    says(playground, "120 of 120")
    playground.get_by_role("button", name="Pause").click()
    playground.get_by_role("button", name="Add squares").click()
    playground.locator(".live-drawable").click()
    says(playground, "of 121 points")
    assert int(playground.get_by_role("status").inner_text().split()[1].rstrip(":")) > 20
    page.locator(".widget-dropdown select").first.select_option(label="moons")
    says(playground, "of 120 points")
    expect(playground.get_by_role("button", name="Restore")).to_be_disabled()

    # A figure that is playing draws its labels again with every frame, whatever the theme does.
    playground.get_by_role("button", name="Pause").click()
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    curves = playground.locator("canvas").last
    assert not curves.evaluate(LIGHT_INK)
    page.get_by_role("menuitem", name="Settings", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Theme", exact=True).click()
    page.locator(".lm-Menu").get_by_text("JupyterLab Dark", exact=True).click()
    until(page, lambda: curves.evaluate(LIGHT_INK))
