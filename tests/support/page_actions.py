"""What a user does in report.html, and sees there."""

import pandas as pd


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
