"""What a workbook shows is read, or the cell that cannot be is named."""

import openpyxl
import pytest

from inlier.tables.reading import TableError, read_table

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
