"""The Chinese site, as a student who reads no English uses it."""

import json
import re
import subprocess
import sys
from functools import cache

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from dlkit import languages, resources
from dlkit.course import pages, translations
from dlkit.course.site import lite
from dlkit.figures import svm
from dlkit.grading.checks.assignment import load
from dlkit.grading.notebooks.generate import dumps, student_notebook
from dlkit.viz.wording import say
from tests.book.lite_site import STEM, cell, command, run, sees, visiting
from tests.grading.classroom import classes
from tests.languages.english import sentences_in

pytestmark = pytest.mark.slow

PAGES = sorted(f"book/{page.stem}.html" for page in resources.BOOK.glob("*.md"))
DECKS = [f"slides/{page.stem}.html" for page in pages.chapters()]
#: Code and what it prints, formulas, and the titles of papers.
NOT_PROSE = "script, style, pre, code, .math, .citation, .source-file, em"


def read(file):
    return BeautifulSoup(file.read_bytes(), "html.parser")


@pytest.mark.parametrize("name", PAGES + DECKS)
def test_a_page_has_the_same_places_and_code_and_no_english(site, name):
    english, chinese = read(site / name), read(site / "zh" / name)
    assert chinese.html["lang"] == "zh-CN"
    for part in "section[id], figure[id]", "pre":
        theirs, ours = (
            [tag.get("id", tag.text) for tag in p.select(part)] for p in (english, chinese)
        )
        assert ours == theirs
    for link in chinese.select("a[href], img[src], script[src], link[href]"):
        target = re.split("[#?]", link.get("href") or link["src"])[0]
        assert "//" in target or (site / "zh" / name).parent.joinpath(target).exists()

    if not pending():
        for tag in chinese.select(NOT_PROSE + ", [lang=zh], p:has(> [lang=zh]) > strong"):
            tag.extract()
        alts = [image["alt"] for image in chinese.select("img[alt]")]
        body = chinese.select_one("article, main")
        assert sentences_in("\n".join([body.get_text(), *alts])) == []


@cache
def pending():
    """English is expected while a passage waits for its translator."""
    folder = resources.TRANSLATIONS / "zh"
    names = [file.relative_to(folder).with_suffix("").as_posix() for file in folder.rglob("*.po")]
    return translations.pending("zh", dict.fromkeys(names, ()))


def test_the_switch_leads_to_the_section_being_read_and_back(page, address):
    page.goto(f"{address}/book/{STEM}.html#real-digits")
    expect(page.locator("#real-digits > h2")).to_be_in_viewport()
    switch = page.locator(".btn-language-button")
    switch.dispatch_event("click")  # Playwright's own click would scroll the page first
    expect(page).to_have_url(f"{address}/zh/book/{STEM}.html#real-digits")
    expect(page.locator("#real-digits > h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("""document.fonts.ready.then(fonts => [...fonts].some(
        face => face.family.includes('Serif SC') && face.status === 'loaded'))""")
    switch.dispatch_event("click")
    expect(page).to_have_url(f"{address}/book/{STEM}.html#real-digits")


def test_search_finds_every_term_by_either_name(page, address):
    page.goto(f"{address}/zh/search.html?q=梯度消失")
    expect(page.locator("#search-found li").first).to_contain_text("梯度")
    lost = page.evaluate("""() => INDEX.terms.flatMap(({names, url}) => names.filter(name => {
        const places = INDEX.terms.filter(term => term.names.includes(name)).map(term => term.url);
        return !places.includes(search(name)[0]?.section.url);
    }))""")
    assert lost == []
    page.goto(f"{address}/zh/search.html?q=洒水器")  # a word of the text, and of no glossary
    expect(page.locator("#search-found li").first).to_contain_text("洒水器")


def test_a_figure_runs_live_in_chinese(page, address):
    page.goto(f"{address}/zh/book/07-svm.html")
    live = page.locator(f"[data-live*='{svm.machine.name}'] .live")
    live.get_by_role("button", name="实时运行").click()
    expect(live).to_have_attribute("data-python", "running")
    live.locator("input[type=number]").first.fill("0.37")
    page.keyboard.press("Enter")
    english = svm.machine(C=0.37)[-1].text
    with languages.using("zh"):
        assert say(english) != english
        expect(live.locator(".live-status")).to_have_text(say(english))


def test_points_earned_in_chinese_show_in_english(browser, site):
    answer = "count_mistakes = lambda X, y, w, b: int(np.sum(y * (X @ w + b) {} 0))"
    with visiting(browser, site) as tab:
        english = tab.url
        tab.goto(english.replace("/book/", "/zh/book/"))
        tab.get_by_role("link", name="开始做练习").click()
        sees(tab.locator("#course-state"), "已保存在此浏览器中")
        sees(tab.locator("#jp-MainMenu"), "文件")
        run(cell(tab, "begin("))
        run(cell(tab, "import numpy"))
        run(cell(tab, "def count_mistakes"), answer.format("<"))
        run(checking := cell(tab, "check(count_mistakes)"))
        sees(checking, "边界")
        assert sentences_in(checking.locator(".jp-OutputArea").inner_text()) == []
        run(cell(tab, "count_mistakes = "), answer.format("<="))
        run(checking)
        sees(tab.locator("#course-points"), "1 / ")
        sees(tab.locator("#course-state"), "已保存在此浏览器中")
        with tab.expect_download() as saved:
            tab.locator("#course-download").click()
        assert json.loads(saved.value.path().read_bytes())["metadata"]["dlkit"]["language"] == "zh"

        tab.locator("#course-points").click()
        sees(tab.locator("#total"), "得分 1 / ")
        tab.get_by_role("link", name="English").click()
        expect(tab.locator("#total")).to_have_text(re.compile("^1 of "))
        tab.goto(english)
        tab.get_by_role("link", name="Do the exercises").click()
        sees(tab.locator("#course-changed"), "another language")
        tab.get_by_role("button", name="Open the new copy").click()
        sees(tab.locator(".jp-Notebook"), "Count the mistakes")


def test_a_project_leads_to_a_feedback_page_with_the_same_points(browser, site, tmp_path):
    first, second = map(load, pages.projects()[:2])
    wrong, *right = second.exercises
    answers = dict.fromkeys(right, "solution") | {wrong: 0}  # the first of its known mistakes
    earlier = student_notebook(first, default="solution", language="zh")
    later = student_notebook(second, answers, language="zh")
    later["cells"] = [c for c in later["cells"] if "solved(" not in c["source"]]  # these are slow
    with visiting(browser, site) as tab:
        top = tab.url.partition("/book/")[0] + "/zh"
        tab.goto(f"{top}/lite/tree/index.html")
        for name, notebook in {"项目一.ipynb": earlier, "项目二.ipynb": later}.items():
            (tmp_path / name).write_text(dumps(notebook), encoding="utf-8")
            with tab.expect_file_chooser() as chooser:
                tab.get_by_text("上传", exact=True).click()
            chooser.value.set_files(tmp_path / name)
            tab.get_by_text(name).wait_for()

        tab.goto(f"{top}/{lite.address('项目二.ipynb')}")
        sees(tab.locator("#course-state"), "已保存在此浏览器中")
        command(tab, "notebook:run-all-cells")
        sees(cell(tab, "export_library()").locator(".jp-OutputArea"), "my_library.py")
        shown = tab.locator(".jp-RenderedMarkdown, .jp-OutputArea").all_inner_texts()
        assert sentences_in("\n".join(shown)) == []
        earned = second.points - second.exercises[wrong].points
        sees(tab.locator("#course-points"), f"{earned:g} / {second.points:g}")
        with tab.expect_download() as download:
            tab.locator("#course-download").click()
        download.value.save_as(tmp_path / "我的作业.ipynb")

    grade = [sys.executable, "-m", "dlkit", "grade", "我的作业.ipynb", "--out", "grades"]
    subprocess.run(grade, cwd=tmp_path, check=True)
    (row,) = classes.read_csv(tmp_path / "grades/grades.csv")
    assert float(row["score"]) == earned
    (file,) = (tmp_path / "grades/feedback").glob("*.html")
    feedback = read(file)
    assert feedback.html["lang"] == "zh-CN"
    for tag in feedback.select(NOT_PROSE):
        tag.extract()
    assert sentences_in(feedback.get_text()) == []
