"""What report.html remembers, in headless Chromium."""

import pytest
from audit_pages import amended, every_kind, noise, planted
from page_actions import decided, downloaded, finding, press, shown

from inlier.auditing.assessment import Earlier
from inlier.cli.main import main

pytestmark = pytest.mark.slow


def test_decisions_outlast_a_reload_and_reach_other_tabs(visit):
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


def zeros(table, rows=(1, 2, 3), expected=50, **fields):
    return amended(planted(table, [(list(rows), "x0", expected, 0.9)]), **fields)


def with_zeros(rows=40):
    table = noise(rows, 2).assign(id=range(rows))
    table.loc[1:3, "x0"] = 0
    return table


def test_decisions_return_after_a_new_audit_and_the_page_shows_what_is_not_downloaded(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = noise(60, 2).assign(id=[f"{row:03}" for row in range(60)])
    table.loc[5, "x0"], table.loc[9, "x1"] = 9999, -8888
    table.to_csv("t.csv", index=False)
    assert main(["audit", "t.csv", "--out", "."]) == 0
    page = visit(tmp_path / "report.html")
    press(page, "b", on="-8888")
    downloaded(page, tmp_path)
    press(page, "e 5 1 Enter", on="9999")
    assert main(["audit", "t.csv", "--out", ".", "--key", "id"]) == 0
    page.reload()
    assert decided(page) == {"7 x0": "replace", "11 x1": "blank"} and finding(page, "9999 → 51").count() == 1
    assert page.inner_text("#pending") == "1 not yet downloaded"
    page.select_option("#by-decision", "not downloaded")
    assert shown(page) == ["7"]
    assert main(["audit", "t.csv", "--out", ".", "--ignore", "id"]) == 0
    page.reload()
    assert decided(page) == {"7 x0": "replace", "11 x1": "blank"}
    assert page.inner_text("#pending") == "1 not yet downloaded"
    downloaded(page, tmp_path)
    assert not page.inner_text("#pending")


def test_stored_decisions_follow_their_record_and_reach_no_other(visit):
    table, mine = with_zeros(), {"1 x0": "keep", "2 x0": "replace"}
    page = visit(zeros(table), source="a.csv")
    page.locator(".finding").first.focus()
    press(page, "k r")
    assert decided(visit(zeros(table, expected=61), source="a.csv")) == mine
    assert shown(page, ".expected") == ["→ 61", "→ 50", "→ 61"]
    assert not decided(visit(zeros(table), source="b.csv"))
    other = table.assign(x1=table["x1"].where(table.index < 4, 7.0))
    assert not decided(visit(zeros(other), source="a.csv"))
    assert decided(visit(zeros(with_zeros(44)), source="a.csv")) == mine
    changed = table.assign(x1=table["x1"].where(table.index != 1, 7.0))
    assert decided(visit(zeros(changed), source="a.csv")) == {"2 x0": "replace"}
    moved = table.iloc[[0, 3, 1, 2, *range(4, 40)]].reset_index(drop=True)
    assert not decided(visit(zeros(moved), source="a.csv"))
    assert decided(visit(zeros(moved, key=["id"]), source="a.csv")) == {"2 x0": "keep", "3 x0": "replace"}


def test_a_decision_waits_while_an_audit_does_not_raise_its_finding(visit):
    page = visit(zeros(with_zeros()))
    page.locator(".finding").first.press("b")
    visit(zeros(with_zeros(), [2, 3])).locator(".finding").first.press("k")
    assert "no place for 1 decision" in page.inner_text("#not-listed")
    assert decided(visit(zeros(with_zeros()))) == {"1 x0": "blank", "2 x0": "keep"}


def test_a_later_decision_in_the_file_overrules_one_that_was_downloaded(visit, tmp_path):
    page = visit(audit := zeros(with_zeros()))
    page.locator(".finding").first.press("b")
    downloaded(page, tmp_path)
    page.locator(".finding").nth(1).press("b")
    in_file = Earlier({("cell", "x0", row): ("drop", 50) for row in (1, 2)}, audit.findings.iloc[:0])
    assert decided(visit(amended(audit, earlier=in_file))) == {"1 x0": "drop", "2 x0": "blank"}
    assert decided(visit(audit)) == {"2 x0": "blank"}


def test_a_cleared_decision_is_downloaded_as_undecided(visit, tmp_path):
    page = visit(every_kind())
    finding(page, "44.5").get_by_text("Clear").click()
    page.reload()
    assert not decided(page) and page.inner_text("#pending") == "1 not yet downloaded"
    assert downloaded(page, tmp_path).query("value == '-9'")["decision"].tolist() == [""]


def test_a_reload_keeps_the_filters_and_the_place(visit):
    page = visit(planted(noise(90, 2), [(slice(None), "x0", 1, 0.9), (slice(None), "x1", 1, 0.8)]))
    page.select_option("#by-column", "x1")
    page.select_option("#order", "row")
    page.click("#next")
    page.locator(".opener").nth(20).click()
    page.fill("#expected", "77")
    before = shown(page), page.inner_text("#shown"), page.evaluate("scrollY")
    page.reload()
    assert (shown(page), page.inner_text("#shown"), page.evaluate("scrollY")) == before and before[2] > 0
    assert page.inner_text(".open .opener") == "45" and page.input_value("#expected") == "77"


def test_without_storage_the_page_says_so_and_still_works(visit, tab):
    with tab.context.new_page() as page:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})")
        assert visit(every_kind(), page).is_visible("#not-stored")
        press(page, "k", on="700 →")
        assert decided(page)["2 x1"] == "keep"
