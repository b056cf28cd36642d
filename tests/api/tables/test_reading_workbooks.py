"""What a workbook shows is read, or the cell that cannot be is named."""

import zipfile

import openpyxl
import pytest

from inlier.tables.reading import ReadOptions, TableError
from inlier.tables.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.xlsx"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(("number", "style"), [(1e12, "[h]:mm:ss"), (-1e20, "yyyy-mm-dd")])
def test_a_time_out_of_range_is_refused_with_its_row(path, number, style):
    book = book_of([], ["name", "x"], ["a", 1], ["b", number])
    book.active["B4"].number_format = style
    book.save(path)
    with pytest.raises(TableError, match="row 4 has a cell that cannot be read"):
        read_table(path)


def test_a_stray_cell_in_the_far_corner_is_refused(path):
    book = book_of(["x"], [1])
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(TableError, match="limit"):
        read_table(path)


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert any(old in text for text in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace(old, new))


def ods_cell(value="", more=""):
    kind = (
        f'office:value-type="float" office:value="{value}"' if isinstance(value, int) else 'office:value-type="string"'
    )
    return f"<table:table-cell {kind} {more}><text:p>{value}</text:p></table:table-cell>"


def write_ods(path, *rows):
    """Under two empty rows, so that the first is row 3."""
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


@pytest.fixture
def with_result(path):
    """A workbook whose cell B3 is a formula, stored as given."""

    def with_result(result, kind="n"):
        book_of(["name", "x"], ["a", 1], ["b", 777], ["c", 3]).save(path)
        rewrite(path, 't="n"><v>777</v>', f't="{kind}"><f>B2*2</f>{result}')
        return path

    return with_result


@pytest.mark.parametrize("result", ["", "<v/>", "<v>0</v>"], ids=["none", "as openpyxl", "as XlsxWriter"])
def test_a_formula_without_its_result_is_refused(with_result, result):
    with pytest.raises(TableError, match="cell B3 of sheet 'Sheet' has a formula whose result is not in the file"):
        read_table(with_result(result))


def test_a_formula_with_its_result_is_read(with_result):
    assert read_table(with_result("<v>2</v>"))["x"].tolist() == [1, 2, 3]
    assert read_table(with_result("<v></v>", "str"))["x"].dropna().to_dict() == {2: 1, 4: 3}
    rewrite(path := with_result("<v>0</v>"), 'fullCalcOnLoad="1"', "")
    assert read_table(path)["x"].tolist() == [1, 0, 3]


def test_only_the_formulas_of_the_sheet_that_is_read_count(path):
    book = book_of(["x"], [1], [2])
    book.create_sheet("Sums & more").append(["=1+1"])
    book.save(path)
    assert read_table(path, ReadOptions(sheet="Sheet"))["x"].tolist() == [1, 2]
    with pytest.raises(TableError, match="cell A1 of sheet 'Sums & more'"):
        read_table(path, ReadOptions(sheet="Sums & more"))


def test_formulas_in_opendocument(tmp_path):
    formula, top = 'table:formula="of:=1+1"', [[ods_cell("name"), ods_cell("x")], [ods_cell("a"), ods_cell(1)]]
    path = write_ods(tmp_path / "table.ods", *top, [ods_cell("b"), ods_cell(2, formula)])
    assert read_table(path)["x"].to_dict() == {4: 1, 5: 2}
    with pytest.raises(TableError, match="cell B5 of sheet 'Data' has a formula"):
        read_table(write_ods(path, *top, [ods_cell("b"), f"<table:table-cell {formula}/>"]))


def read_merged(path, rows, ranges, **options):
    book = book_of(*rows)
    for cells in ranges.split():
        book.active.merge_cells(cells)
    book.save(path)
    return read_table(path, ReadOptions(**options)).to_dict("list")


def test_cells_merged_down_a_column_give_each_row_the_value(path):
    rows = [["group", "x"], ["a", 1], [None, 2], [None, 3], ["b", 4], [None, 5]]
    with pytest.warns(UserWarning, match="A2:A4 and 1 more"):
        assert read_merged(path, rows, "A5:A6 A2:A4") == {"group": [*"aaabb"], "x": [1, 2, 3, 4, 5]}


def test_cells_merged_across_columns_are_refused(path):
    with pytest.raises(TableError, match="cells B3:C3 are merged across columns"):
        read_merged(path, [["name", "x", "y"], ["a", 1, 2], ["b", 3], ["c", 5, 6]], "B3:C3")


def test_merging_that_only_makes_room_changes_nothing(path):
    clean = {"name": ["a", "b"], "x": [1, 2]}
    wide = [["name", None, "x"], ["a", None, 1], ["b", None, 2]]
    assert read_merged(path, wide, "A1:B1 A2:B2 A3:B3 F8:G9") == clean
    assert read_merged(path, [["name", "x"], [], ["a", 1], [], ["b", 2]], "A1:A2 B1:B2 A3:A4 B3:B4") == clean
    with pytest.warns(UserWarning, match="took row 3 as the header|note under the table"):
        assert (
            read_merged(path, [["Title"], [], ["name", "x"], ["a", 1], ["b", 2], [], ["Note"]], "A1:B2 A7:B7") == clean
        )


def test_a_header_of_two_rows_is_refused_until_one_is_chosen(path):
    rows, ranges = [["name", "colour"], [None, "fur", "eyes"], ["a", "red", "blue"]], "A1:A2 B1:C1"
    with pytest.raises(TableError, match=r"A1:A2 are merged from the header.*--header-row 2"):
        read_merged(path, rows, ranges, header_row=1)
    assert read_merged(path, rows, ranges, header_row=2) == {"name": ["a"], "fur": ["red"], "eyes": ["blue"]}


def test_merged_cells_in_opendocument(tmp_path):
    header, covered = [ods_cell("group"), ods_cell("x")], "<table:covered-table-cell/>"
    down, across = (ods_cell("a", f'table:number-{way}-spanned="2"') for way in ("rows", "columns"))
    path = write_ods(tmp_path / "table.ods", header, [down, ods_cell(1)], [covered, ods_cell(2)])
    with pytest.warns(UserWarning, match="A4:A5"):
        assert read_table(path)["group"].tolist() == ["a", "a"]
    with pytest.raises(TableError, match="A4:B4 are merged across"):
        read_table(write_ods(path, header, [across, covered], [ods_cell("b"), ods_cell(2)]))


def test_blanks_are_pointed_out_where_merging_cannot_be_seen(path, monkeypatch):
    monkeypatch.setattr("inlier.tables.reading.workbook._merged_ranges", lambda *_: None)
    assert read_merged(path, [["group", "x"], ["a", 1]], "") == {"group": ["a"], "x": [1]}
    with pytest.warns(UserWarning, match="hides which cells are merged"):
        read_merged(path, [["group", "x"], ["a", 1], [None, 2]], "A2:A3")
