"""Deciding in report.html, in headless Chromium."""

import pytest
from audit_pages import amended, every_kind, noise, planted
from page_actions import decided, downloaded, finding, press, shown

import inlier
from inlier.auditing.assessment import Cause, Earlier
from inlier.auditing.findings import findings_as_text

pytestmark = pytest.mark.slow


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
    assert page.locator(".record .differs").all_inner_texts() == [f"{every_kind()._assessment.table.loc[10, 'x2']:g}"]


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
    assert "Type a factor" in page.inner_text("#message")
    page.keyboard.press("Control+a")
    press(page, "/ 1 0 Enter ArrowDown r Enter")
    assert "type the right value" in page.inner_text("#message")
    page.keyboard.type('chién, "x"')
    press(page, "Enter ArrowDown d k b End ArrowUp b d")
    lines = findings_as_text(audit._assessment)
    lines.loc[[0, 1, 2, 3, 9], "decision"] = ["replace", "replace", "keep", "blank", "drop"]
    lines.loc[[0, 1], "expected"] = ["/10", 'chién, "x"']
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
    press(page, "Enter", on="→ 51")
    page.check("#include-estimates")
    press(page, "Shift+R", on="→ 51")
    assert "1 refused. Row 3 is dropped" in page.inner_text("#message")
    press(page, "d", on="700 →")
    assert "Row 2 cannot be dropped" in page.inner_text("#message")
    assert decided(page) == {"3": "drop"} | dict.fromkeys(["1 x0", "2 x0", "4 x0"], "replace")


def test_a_carried_decision_is_not_contradicted(visit):
    audit = planted(noise(30, 2), [(3, "x0", 1, 0.9), (3, "x1", 1, 0.8)])
    carried = audit.findings.iloc[1:].assign(decision="drop")
    page = visit(amended(planted(noise(30, 2), [(3, "x0", 1, 0.9)]), earlier=Earlier({}, carried)))
    press(page, "b", on="x0")
    assert not decided(page) and "earlier decision in findings.csv" in page.inner_text("#message")


def test_pressing_a_decision_again_leaves_it_decided(visit):
    page = visit(planted(noise(9, 2), [(1, "x0", 50, 0.9), (2, "x1", 60, 0.8)]))
    first, second = finding(page, "→ 50"), finding(page, "→ 60")
    second.get_by_text("Keep").dblclick()
    first.get_by_text("Replace").click()
    first.locator(".why").click()
    replace = page.locator(".finding.open").get_by_role("button", name="Replace")
    page.fill("#expected", "800 kg")
    replace.click()
    assert "does not fit" in page.inner_text("#message") and page.input_value("#expected") == "800 kg"
    page.fill("#expected", "800")
    replace.click()
    assert decided(page) == {"1 x0": "replace", "2 x1": "keep"} and finding(page, "→ 800").count() == 1


def test_a_cause_is_decided_only_where_it_is_shown_unless_the_user_asks(visit):
    page = visit(planted(noise(9, 2), [(slice(6), "x0", 50, 0.7), (slice(2), "x0", 50, 0.97)]))
    page.select_option("#by-probability", "0.95")
    page.locator(".opener").first.click()
    page.click("text=Keep all")
    assert page.inner_text("#tally") == "2 of 6 decided: 2 keep"
    page.check("#include-hidden")
    page.click("text=Blank all")
    assert page.inner_text("#tally") == "6 of 6 decided: 2 keep, 4 blank"


def test_the_finding_that_apply_refuses_can_be_searched_for(visit):
    table = noise(130, 2).rename(columns={"x1": "weight"})
    table.loc[12, "weight"], table.loc[40, "x0"] = 7777, 120
    page = visit(audit := planted(table, [(slice(None), "x0", 1, 0.9), (12, "weight", 1, 0.8)]))
    findings = audit.findings
    findings.loc[130, ["expected", "decision"]] = "heavy", "replace"
    with pytest.raises(ValueError, match="table row 12, column 'weight'"):
        inlier.apply(table, findings)
    searches = {"row 12": ["12", "12"], "table row 12, column 'weight'": ["12"], "WEIGHT": ["12"], "7777": ["12"]}
    for query, rows in (searches | {"120": ["40", "120"], "row 120": ["120"], "absent": []}).items():
        page.fill("#search", query)
        assert shown(page) == rows, query


def test_replacing_a_cause_takes_estimates_only_when_asked(visit, tmp_path):
    audit = planted(noise(9, 2), [(row, "x0", 50 + row, 0.9) for row in range(5)])
    page = visit(amended(audit, causes={("cell", "x0", row): Cause("arithmetic", "", row < 2) for row in range(5)}))
    press(page, "e 7 Tab", on="→ 54")
    assert shown(page, ".exactness") == ["exact", "exact", "estimate", "estimate", "yours"]
    press(page, "Escape Home Shift+R", on="→ 7")
    assert list(decided(page)) == ["0 x0", "1 x0", "4 x0"] and "2 estimates left alone" in page.inner_text("#message")
    page.click("text=Replace all that are exact")
    assert len(decided(page)) == 3
    page.check("#include-estimates")
    page.click("text=Replace all, each with its expected")
    lines = downloaded(page, tmp_path)
    assert set(lines["decision"]) == {"replace"} and lines["expected"].tolist() == ["50", "51", "52", "53", "7"]
