"""Review in report.html, in headless Chromium."""

import os
import shutil

import pandas as pd
import pytest
from audit_pages import amended, every_kind, noise, planted
from places import DATA

from inlier.auditing.evidence import Cause
from inlier.auditing.findings import findings_as_text
from inlier.auditing.report import review
from inlier.cli.main import main
from inlier.printable import inert

pytestmark = pytest.mark.slow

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

    def visit(audit, page=tab):
        path = audit
        if not isinstance(audit, os.PathLike):
            audit.to_html(path := tmp_path / "report.html")
        page.goto(path.as_uri())
        return page

    yield visit
    for event, listener in listeners.items():
        tab.context.remove_listener(event, listener)
    tab.evaluate("location.protocol === 'file:' && localStorage.clear()")
    tab.emulate_media(media="screen")
    tab.set_viewport_size({"width": 1280, "height": 720})
    assert not problems


def finding(page, text):
    return page.locator(".finding", has_text=text)


def press(page, keys, on=None):
    if on:
        finding(page, on).focus()
    for key in keys.split():
        page.keyboard.press(key)


def shown(page, part=".opener"):
    return page.locator(f".finding {part}").all_text_contents()


def decided(page):
    """By row and column."""
    script = (
        "rows => rows.map(row => ['.opener', '.column', '.printed'].map(part => row.querySelector(part)?.textContent))"
    )
    rows = page.locator(".finding").evaluate_all(script)
    return {f"{row} {column or ''}".strip(): decision for row, column, decision in rows if decision}


def downloaded(page, folder):
    with page.expect_download() as download:
        page.locator("#download").press("Enter")
    download.value.save_as(path := folder / download.value.suggested_filename)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfkind,")
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_filters_combine_and_a_finding_opens_its_record(visit):
    page = visit(every_kind())
    page.select_option("#by-column", "x0")
    page.select_option("#by-probability", "0.99")
    assert shown(page) == ["1"]
    page.select_option("#by-kind", "duplicate")
    assert not shown(page) and "No finding passes" in page.inner_text("#list")
    page.click("#unfilter")
    page.select_option("#by-decision", "decided")
    assert shown(page) == ["4"]
    page.select_option("#by-decision", "undecided")
    finding(page, "700 →").locator(".why").click()
    assert page.locator(".record dt").all_inner_texts() == ["x0", "x1", "x2", "id", "pet"]
    assert page.locator(".record mark").all_inner_texts() == ["0", "700"]
    press(page, "Enter", on="same id")
    assert page.locator(".record .differs").all_inner_texts() == [f"{every_kind()._evidence.table.loc[10, 'x2']:g}"]


def test_each_kind_offers_its_decisions_and_the_download_is_the_whole_table(visit, tmp_path):
    page = visit(audit := every_kind())
    every, whole_row = "KeepBlankReplaceDrop", "KeepDrop"
    assert shown(page, ".choices") == ["KeepReplace"] * 2 + ["Keep"] + [every] * 4 + [
        whole_row,
        every,
        whole_row,
        every,
    ]
    press(page, "Tab", on="grams")
    assert page.evaluate("document.activeElement.textContent") == "Keep"
    press(page, "e 0 Enter")
    assert "Type a conversion" in page.inner_text("#message")
    page.keyboard.press("Control+a")
    press(page, "/ 1 0 Enter ArrowDown r Enter")
    assert "type the right value" in page.inner_text("#message")
    page.keyboard.type('chién, "x"')
    press(page, "Enter ArrowDown d k b End ArrowUp b d")
    lines = findings_as_text(audit._evidence)
    lines.loc[[0, 1, 2, 3, 9], "decision"] = ["replace", "replace", "keep", "blank", "drop"]
    lines.loc[[0, 1], "expected"] = ["÷10", 'chién, "x"']
    assert downloaded(page, tmp_path).to_dict("list") == lines.to_dict("list")


def test_a_cause_is_decided_at_once_and_other_decisions_stand(visit):
    page, earlier = visit(every_kind()), {"4 x0": "replace"}
    press(page, "k Shift+B", on="→ 51")
    assert decided(page) == earlier | {"1 x0": "keep", "2 x0": "blank", "3 x0": "blank"}
    assert "1 with another decision left alone" in page.inner_text("#message")
    press(page, "e 4 9")
    page.check("#overwrite")
    page.click("text=Replace all with 49")
    assert finding(page, "→ 49").count() == 3 and set(decided(page).values()) == {"replace"}
    press(page, "u Control+z")
    assert decided(page)["1 x0"] == "keep" and finding(page, "→ 52").count() == 1
    press(page, "Shift+C")
    assert decided(page) == earlier | {"1 x0": "keep"}


def test_a_dropped_row_cannot_have_a_cell_changed(visit):
    page = visit(every_kind())
    finding(page, "junk row").get_by_text("Drop").click()
    press(page, "Shift+R", on="→ 51")
    assert "1 refused. Row 3 is dropped" in page.inner_text("#message")
    press(page, "d", on="700 →")
    assert "Row 2 cannot be dropped" in page.inner_text("#message")
    assert decided(page) == {"3": "drop"} | dict.fromkeys(["1 x0", "2 x0", "4 x0"], "replace")


def test_a_column_is_not_replaced_both_whole_and_in_a_cell(visit):
    audit = every_kind()
    page = visit(amended(audit, columns=[audit._evidence.columns[0]._replace(column="x0")]))
    press(page, "r", on="grams")
    assert decided(page) == {"4 x0": "replace"}
    press(page, "c Home r r", on="44.5")
    assert decided(page) == {"all x0 (changed column)": "replace"} and "both as a column" in page.inner_text("#message")


def test_decisions_outlast_a_reload_and_belong_to_one_audit(visit):
    page = visit(every_kind())
    press(page, "e 7 1 Enter", on="700 →")
    press(page, "c", on="44.5")
    page.reload()
    assert decided(page) == {"2 x1": "replace"} and finding(page, "700 → 71").count() == 1
    assert not page.is_visible("#not-stored")
    with page.context.new_page() as other:
        press(visit(every_kind(), other), "k", on="junk row")
        page.wait_for_selector("text=changed in another tab")
    assert decided(page) == {"2 x1": "replace", "3": "keep"}
    assert decided(visit(amended(every_kind(), causes={}))) == {"4 x0": "replace"}


def test_without_storage_the_page_says_so_and_still_works(visit, tab):
    with tab.context.new_page() as page:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})")
        assert visit(every_kind(), page).is_visible("#not-stored")
        press(page, "k", on="700 →")
        assert decided(page)["2 x1"] == "keep"


def test_text_stays_text_in_the_page_and_in_the_download(visit, tmp_path):
    markup = "</template></script><!--<img src=x onerror=alert(1)>"
    typed = ["=1+1", "-2.5", "@a;b", "-1+1", "a\u202eb\tc", markup]
    table = pd.DataFrame({markup: ["=cmd()"] * len(typed), "__proto__": markup})
    audit = planted(table, [(slice(None), markup, "+x", 0.9)])
    page = visit(amended(audit, causes={("cell", markup, 0): Cause(markup, markup)}))
    page.locator(".finding").first.press("Enter")
    assert page.locator(".record :is(dt, dd)").all_text_contents() == [markup, "=cmd()", "__proto__", markup]
    for text in typed:
        press(page, "e")
        page.keyboard.insert_text(text)
        press(page, "Enter ArrowDown")
    lines = downloaded(page, tmp_path)
    assert lines["expected"].tolist() == list(map(inert, typed)) and set(lines["value"]) == {"'=cmd()"}
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1


def test_ten_thousand_findings_are_paged_and_those_over_the_cap_are_still_downloaded(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MOST_LISTED", 10_000)
    page = visit(planted(noise(10_050, 2), [(slice(None), "x0", 1, 0.9)]))
    assert page.locator(".finding").count() == 25 and page.is_visible("text=lists 10,000 of the 10,050")
    page.locator(".finding").first.focus()
    press(page, "ArrowRight ArrowUp")
    assert shown(page)[-1] == "24"
    press(page, "End Shift+K")
    assert shown(page)[-1] == "9999"
    lines = downloaded(page, tmp_path)
    assert lines["decision"].tolist() == ["keep"] * 10_000 + [""] * 50
    assert lines["row"].tolist() == list(map(str, range(10_050)))


def test_a_wide_record_is_not_clipped(visit):
    page = visit(planted(noise(30, 120).add_suffix("_long" * 12), [(3, "x7" + "_long" * 12, 1, 0.9)]))
    page.click(".opener")
    assert page.locator(".record dd").count() == 120
    for width in 1280, 360:
        page.set_viewport_size({"width": width, "height": 800})
        parts = page.locator("html, #findings :is(td, th, dt, dd)")
        assert parts.evaluate_all("parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).length") == 0


def test_in_print_and_without_script_the_findings_are_listed(visit, browser):
    page = visit(planted(noise(60, 2), [(slice(None), "x0", 1, 0.9)]))
    page.locator(".finding").first.press("k")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(shown(page)) == 60 and page.locator(".printed").first.is_visible() and not page.is_visible("#download")
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(page.url)
        assert plain.locator(".finding:visible").count() == 60 and not plain.locator("button:visible").count()


def test_the_command_that_the_page_gives_applies_its_download(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "topgear.csv", tmp_path)
    assert main(["audit", "topgear.csv", "--out", "audit"]) == 0
    page = visit(tmp_path / "audit" / "report.html")
    press(page, "e 8 0 5 Enter", on="Peugeot 107")
    press(page, "Shift+B", on="Lotus Elise")
    downloaded(page, tmp_path)
    assert main(page.inner_text("#command").split()[1:]) == 0
    wanted = pd.read_csv("topgear.csv")
    wanted["Weight"], wanted["Acceleration"] = (
        wanted["Weight"].replace(210, 805),
        wanted["Acceleration"].mask(lambda x: x == 0),
    )
    pd.testing.assert_frame_equal(pd.read_csv("topgear-corrected.csv"), wanted)
