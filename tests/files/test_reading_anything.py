"""Fuzzing the reader: any content gives a table or an OrdfuseError, and never other values."""

import contextlib
import csv
import io
import zipfile

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.files.formats.delimited import delimited_grid

fuzz = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
NUMBERS = ["1", "0", "-3", "007", "1.5", "1,5", "1.200", "1,234.5", "1e400", "inf", "9" * 25, ""]
WORDS = ["NA", "a", "A", "y", "Total", "TRUE", "2024-01-31", "2024-13-45", "é", "²", "'=1", " "]
SIGNS = [",", ",", ";", "\t", "\n", "\n", "\r", '"', '""', "\x1b", "Note: ", '{"ImportId"']
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "columns": st.sampled_from([["y"], ["y", "a"]]),
        "ordinal": st.sampled_from([["y"], {"y": [1, 1.5]}, {"a": ["a", "NA"]}]),
        "missing": st.just([1, "a"]),
        "text": st.just(["y"]),
        "decimal": st.sampled_from(".,"),
        "separator": st.sampled_from(",; §]"),
        "skip": st.lists(st.integers(1, 3), max_size=2),
    },
)
CELLS = st.sampled_from(NUMBERS * 2 + WORDS)
TABLES = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=12).map(
        lambda rows: "\n".join(map(";".join, [["y", "a", "b"][:width], *rows]))
    )
)
SOUP = st.lists(st.sampled_from(NUMBERS + WORDS + SIGNS * 3), max_size=40).map("".join)


@fuzz
@given(st.binary(max_size=60) | SOUP | TABLES, OPTIONS)
def test_any_content_gives_a_table_or_a_clear_error(read, content, options):
    with contextlib.suppress(OrdfuseError):
        assert len(read(content, **options)) > 0


@fuzz
@given(
    st.lists(st.lists(st.text('ab ,;"\né', max_size=4), min_size=1, max_size=4), min_size=1),
    st.sampled_from(",;\t§"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_and_line_numbers_are_those_of_the_standard_library(rows, separator, quoting):
    text = io.StringIO()
    lines = []
    for row in rows:
        lines.append(text.getvalue().count("\n") + 1)
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
    grid = delimited_grid(text.getvalue().encode(), separator)
    padded = [[cell.strip() for cell in row] + [""] * (grid.width - len(row)) for row in rows]
    assert (grid.cells(), grid.lines.tolist()) == (padded, lines)


@fuzz
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=3),
    st.sampled_from(".,"),
)
def test_a_number_is_read_to_the_last_bit_or_refused(read, numbers, mark):
    rows = "".join(f"a;{number!r}\n".replace(".", mark) for number in numbers)
    assert read("g;x\n" + rows, decimal=mark)["x"].tolist() == numbers
    with contextlib.suppress(OrdfuseError):
        assert read("g;x\n" + rows)["x"].tolist() == numbers


@settings(fuzz, max_examples=60)
@given(
    st.lists(
        st.sampled_from([*NUMBERS, "NA", "+2", " 4", "-0", "0x10", "nan", "NAN"]),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([{}, {"missing": [1]}, {"decimal": ","}]),
)
def test_a_long_column_is_read_as_a_short_one(read, cells, options):
    def outcome(repeats):
        try:
            rows = "".join(f"a;{cell}\n" for cell in cells) * repeats
            return (
                read("g;x\n" + rows, separator=";", **options)["x"][: len(cells)].map(repr).tolist()
            )
        except OrdfuseError as error:
            return str(error)

    assert outcome(1_000) == outcome(20)


@settings(fuzz, max_examples=60)
@given(st.data())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_sheet_gives_a_table_or_a_clear_error(data):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "g"])
        sheet.write_column(1, 0, [1.5, 2.5])
        sheet.merge_range("B2:B3", "north", book.add_format())
        sheet.write_formula("C2", "=A2", None, 1.5)
        sheet.write("Z90000", "a note")
    with zipfile.ZipFile(content) as sound, zipfile.ZipFile("a.xlsx", "w") as damaged:
        for name in sound.namelist():
            xml = sound.read(name)
            if name.endswith("sheet1.xml"):
                at = data.draw(st.integers(xml.index(b"<sheetData>"), len(xml) - 1))
                piece = data.draw(st.sampled_from([b"", b"0", b"A", b"<", b'"', b" ", b"99"]))
                xml = xml[:at] + piece + xml[at + 1 :]
            damaged.writestr(name, xml)
    with contextlib.suppress(OrdfuseError):
        assert len(ordfuse.read("a.xlsx")) > 0
