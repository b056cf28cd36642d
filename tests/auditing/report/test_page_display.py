"""How report.html shows text, many findings and wide rows, in headless Chromium."""

import subprocess

import pandas as pd
import pytest
from audit_pages import amended, every_kind, noise, planted
from page_actions import downloaded, press, shown

from inlier.auditing.assessment import Cause
from inlier.auditing.core.ledger import ListedRule
from inlier.auditing.report import review
from inlier.printable import inert

pytestmark = pytest.mark.slow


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


def with_many_rules(audit):
    text = "the_provider_number_{} determines the_name_of_the_hospital"
    rules = [ListedRule("dependency", text.format(number), 12_000, 11_000) for number in range(40)]
    return amended(audit, rules=rules, notes=[f"Remark {number}." for number in range(9)])


def test_the_rules_read_on_a_phone(visit):
    page = visit(with_many_rules(every_kind()))
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.locator(".rules td").first.bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_prints_whole(visit, tmp_path):
    page = visit(with_many_rules(planted(noise(520, 1), [(slice(None), "x0", 777, 0.9)])))
    page.locator(".finding").first.press("b")
    page.pdf(path=tmp_path / "report.pdf")
    text = subprocess.run(
        ["pdftotext", tmp_path / "report.pdf", "-"], capture_output=True, text=True, check=True
    ).stdout
    assert text.count("777") == 520 and text.count("the_provider_number_") == 40 and text.count("Remark") == 9
    assert "\nblank\n" in text and "Download" not in text and len(shown(page)) == 25


def test_without_script_the_findings_are_listed(visit, browser):
    page = visit(planted(noise(60, 2), [(slice(None), "x0", 1, 0.9)]))
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(page.url)
        assert plain.locator(".finding:visible").count() == 60 and not plain.locator("button:visible").count()
