"""Headless Chromium, for the tests of report.html."""

import os
import shutil

import pytest

from inlier.auditing.report.pages import write_page

OFFLINE = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE.split())]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since a new one takes longer than most of them."""
    return browser.new_context().new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens an audit or a file. No page may log an error, which a breach of its policy does, or fetch anything."""
    problems = []
    listeners = {
        "weberror": lambda error: problems.append(error.error),
        "console": lambda message: problems.append(message.text),
        "request": lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.context.on(event, listener)

    def visit(audit, page=tab, source=None):
        path = audit
        if not isinstance(audit, os.PathLike):
            write_page(audit._assessment, path := tmp_path / "report.html", source)
        page.goto(path.as_uri())
        return page

    yield visit
    for event, listener in listeners.items():
        tab.context.remove_listener(event, listener)
    tab.evaluate("location.protocol === 'file:' && localStorage.clear()")
    tab.set_viewport_size({"width": 1280, "height": 720})
    assert not problems
