import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from dlkit.course import serving
from tests.book.reading import PHONE
from tests.book.waiting import PATIENCE

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The site that DLKIT_TEST_SITE names, or one built by the first worker to get here."""
    if built := os.environ.get("DLKIT_TEST_SITE"):
        return Path(built).resolve()
    base = tmp_path_factory.getbasetemp()
    site = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "served" / "a course"
    site.parent.mkdir(exist_ok=True)
    with FileLock(site.parent / "lock"):
        if not (site / "index.html").exists():
            command = [sys.executable, "-m", "dlkit", "book", "--out", site, "--lang", "zh"]
            result = subprocess.run(command, capture_output=True, encoding="utf-8")
            assert (result.returncode, result.stderr) == (0, "")
            assert (site / "zh/index.html").as_uri() in result.stdout
    return site


@pytest.fixture(scope="module")
def address(site):
    """Where the site is served: in a sub-folder of a plain static server."""
    with serving.server(site.parent, port=0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{quote(site.name)}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    """The Chromium on the PATH, or else the one that `playwright install chromium` fetched."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A phone's tab. The test fails if it logs an error, or a request fails or leaves this host."""
    if not shutil.which("npm"):
        pytest.skip("without npm, pages need a CDN")
    tab = browser.new_page(viewport=PHONE, has_touch=True, reduced_motion="reduce")
    tab.set_default_timeout(PATIENCE)
    problems = []
    tab.on("console", lambda message: message.type == "error" and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("response", lambda reply: reply.status >= 400 and problems.append(reply.url))

    def failed(request):
        if request.failure != "net::ERR_ABORTED":  # as when a link is followed, or a file saved
            problems.append(request.url)

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    tab.on("requestfailed", failed)
    tab.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
    yield tab
    found = list(problems)
    tab.close()
    assert found == []


@pytest.fixture
def drawing():
    """A function that returns all that a live figure's panels show."""
    script = """live => [...live.querySelectorAll('.live-view')]
        .map(view => view.toDataURL?.() ?? view.innerHTML).join()"""
    return lambda live: hash(live.evaluate(script))
