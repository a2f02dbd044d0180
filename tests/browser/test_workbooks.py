"""A workbook's sheets are chosen on Your data, and a refused table costs nothing."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.browser.test_own_pages import main, upload
from tests.own_examples import blobs


def test_sheets_are_chosen_and_a_replaced_workbook_comes_back(visit, bare_server):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for seed, (title, rows) in enumerate({"far": 33, "learnt": 123, "near": 27}.items()):
            blobs(rows, seed).to_excel(writer, sheet_name=title, index=False)
    visitor = visit("/data", bare_server, host=False)
    page, facts = main(visitor), visitor.page.get_by_test_id("stTable")
    refusal = page.get_by_test_id("stAlertContentError")
    upload(visitor, "Training rows", "all.xlsx", book.getvalue())
    expect(refusal).to_contain_text("have the same columns: choose one.")
    visitor.settle().choose("Training rows: sheet of all.xlsx", "learnt")
    expect(facts).to_contain_text("41 held out")  # a third

    upload(visitor.settle(), "OOD sets", "all.xlsx", book.getvalue())
    expect(refusal).to_be_visible()
    for title in ("far", "near"):
        visitor.settle().choose("OOD sets: sheet of all.xlsx", title)
    expect(facts).to_contain_text("27")
    upload(visitor.settle(), "Training rows", "old.xls", b"\xd0\xcf\x11\xe0")
    expect(refusal).to_contain_text("save it as .xlsx")
    visitor.open("/data").press("Replaced: all.xlsx").press("Go back to all.xlsx")
    for rows in ("41 held out", "33", "27"):
        expect(facts).to_contain_text(rows)
    expect(page.get_by_role("button", name="Replaced")).to_have_count(0)
