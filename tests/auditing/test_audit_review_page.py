"""Review in report.html, in headless Chromium."""

import os
import shlex
import shutil
import subprocess
import warnings

import pandas as pd
import pytest
from audit_pages import amended, every_kind, noise, planted
from decision_cases import COMBINATIONS, REPLACEMENTS, cases_audit, cases_table
from places import DATA

import inlier
from inlier.auditing.assessment import Cause, Earlier
from inlier.auditing.core.ledger import ListedRule
from inlier.auditing.findings import findings_as_text
from inlier.auditing.report import review
from inlier.auditing.report.pages import write_page
from inlier.cli.main import main
from inlier.printable import inert
from inlier.tables.reading import read_table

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


@pytest.fixture
def cases(request, visit, tmp_path):
    """Opens the page of the cases, and gives a judge: whether the page, and whether `apply`, takes some decisions."""
    table, path = cases_table(), tmp_path / f"table.{request.param}"
    if request.param != "frame":
        (table.to_excel if request.param == "xlsx" else table.to_parquet)(path, index=False)
        table = read_table(path)

    def applies(lines):
        lines.to_csv(decisions := tmp_path / "decisions.csv", index=False)
        if request.param != "frame":
            return main(["apply", str(path), str(decisions), "--out", str(tmp_path / "out.csv")]) == 0
        try:
            with warnings.catch_warnings(action="ignore"):
                inlier.apply(table, decisions)
        except ValueError:
            return False
        return True

    def judge_with(label):
        page = visit(audit := cases_audit(table, label))
        given = findings_as_text(audit._assessment)

        def judge(decisions, typed=None):
            lines = given.copy()
            for source, decision in decisions.items():
                (at,) = lines.index[lines["source"] == source]
                lines.loc[at, "decision"] = decision
                if typed is not None:
                    lines.loc[at, "expected"] = inert(typed)
                states = page.locator("#list").evaluate(TAKE, [int(at), decision[0], typed])
            page.locator("#list").evaluate(CLEAR)
            return states == lines["decision"].tolist(), applies(lines)

        return judge

    return judge_with


# The keys that a user would press, sent from inside the page, which is ten times as quick.
TAKE = """(list, [at, letter, typed]) => {
  const rows = () => [...list.querySelectorAll(".finding")];
  const press = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  if (typed === null) press(rows()[at], letter);
  else press(rows()[at], "e"), press(Object.assign(list.querySelector("#expected"), { value: typed }), "Enter");
  return rows().map((row) => row.querySelector(".printed").textContent);
}"""
CLEAR = """() => { for (const step of [1, 2]) document.getElementById("undo").click(); }"""


@pytest.mark.parametrize("cases", ["frame"], indirect=True)
def test_the_page_and_apply_agree_on_which_decisions_go_together(cases):
    judge = cases("result")
    assert [decisions for decisions, valid in COMBINATIONS if judge(decisions) != (valid, valid)] == []


@pytest.mark.parametrize(
    ("cases", "label", "sources"),
    [
        ("frame", "result", [source for source in REPLACEMENTS if source != "grade"]),
        ("frame", "grade", ["grade"]),
        # The audit reads these as text, and `apply` as the file holds them.
        ("xlsx", "result", ["paid", "start"]),
        ("parquet", "result", ["paid", "start", "day"]),
    ],
    indirect=["cases"],
)
def test_the_page_and_apply_agree_on_which_replacements_fit(cases, label, sources):
    verdicts, judge = [], cases(label)
    for source in sources:
        for valid, texts in zip((True, False), REPLACEMENTS[source], strict=True):
            verdicts += [((source, text), valid, judge({source: "replace"}, text)) for text in texts]
    assert [(case, found) for case, valid, found in verdicts if found != (valid, valid)] == []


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


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("my book.xlsx", ["--sheet", "R&D 2024"]),
        ("old.csv", ["--encoding", "cp1252", "--separator", ";", "--decimal", "comma"]),
    ],
)
def test_the_command_that_the_page_gives_reads_the_table_as_the_audit_did(visit, tmp_path, monkeypatch, name, flags):
    monkeypatch.chdir(tmp_path)
    table = noise(60, 2).rename(columns={"x0": "Größe"})
    table.loc[5, "x1"] = 9999
    table.to_csv("old.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    with pd.ExcelWriter("my book.xlsx") as book:
        noise(9, 3).to_excel(book, sheet_name="first", index=False)
        table.to_excel(book, sheet_name="R&D 2024", index=False)
    assert main(["audit", name, *flags, "--out", "audit"]) == 0
    page = visit(tmp_path / "audit" / "report.html")
    press(page, "b", on="9999")
    downloaded(page, tmp_path)
    assert main(shlex.split(page.inner_text("#command"))[1:]) == 0
    assert pd.read_csv(next(tmp_path.glob("*.changes.csv")))[["row", "column"]].to_numpy().tolist() == [[7, "x1"]]


def test_the_unit_that_the_file_has_may_be_typed_and_no_other(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = noise(60, 2)
    table.loc[5, "x1"] = 9999
    table.assign(x1=table["x1"].map("{} kg".format)).to_csv("t.csv", index=False)
    assert main(["audit", "t.csv", "--out", "."]) == 0
    page = visit(tmp_path / "report.html")
    press(page, "e 8 Space l b Enter", on="9999")
    assert not decided(page) and "a number, in kg" in page.inner_text("#message")
    press(page, "Control+a 8 Space k g Enter")
    downloaded(page, tmp_path)
    assert main(page.inner_text("#command").split()[1:]) == 0
    assert pd.read_csv("t-corrected.csv")["x1"][5] == "8.0 kg"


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
