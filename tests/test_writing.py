import csv
import io
import os
import subprocess
import sys
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.files.writing.atomic import write_atomically
from ordfuse.files.writing.tables import SUFFIXES, delimited, encode

LABELS = ["=1+1", "@SUM(A1)", "-5 to 0", "+x", "{=1+1}", "小学", "a,\n'b'"]
TABLE = pd.DataFrame({"=name": pd.Categorical(LABELS), "y": [-0.1 * n for n in range(1, 8)]})


def write(table, path):
    return write_atomically(path, encode(table, Path(path)))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_written_table_reads_back(tmp_path, suffix):
    back = ordfuse.read(write(TABLE, tmp_path / f"out{suffix}"))
    assert back["=name"].tolist() == LABELS
    assert back["y"].tolist() == pytest.approx(TABLE["y"].tolist(), rel=1e-15)


def test_no_csv_cell_starts_a_formula(tmp_path):
    with write(TABLE, tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows[:5]] == ["'=name", "'=1+1", "'@SUM(A1)", "'-5 to 0", "'+x"]
    assert rows[1][1] == "-0.1"


def test_a_workbook_holds_no_formula(tmp_path):
    with zipfile.ZipFile(write(TABLE, tmp_path / "out.xlsx")) as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    path = write_atomically(tmp_path / "out.txt", "old")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OrdfuseError, match="No space left"):
        write_atomically(path, "new")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_private_file_stays_private(tmp_path):
    path = write_atomically(tmp_path / "out.txt", "old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    assert write_atomically(path, "new").stat().st_mode == mode


def csv_column(values):
    text = delimited(pd.DataFrame({"=v": values, "other": 0})).decode()
    return [row[0] for row in csv.reader(io.StringIO(text))]


def sheet_column(values, folder):
    path = write(pd.DataFrame({"v": values, "other": 0}), folder / "out.xlsx")
    return pd.read_excel(path, engine="calamine", dtype=object, na_filter=False)["v"].tolist()


ARROW_TEXT = [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]


@pytest.mark.parametrize(
    "dtype", [object, "string", "string[pyarrow]", "category", *map(pd.ArrowDtype, ARROW_TEXT)]
)
def test_text_is_guarded_whatever_holds_it(dtype):
    assert csv_column(pd.Series(["=1+1", None, "-5"], dtype=dtype)) == ["'=v", "'=1+1", "", "-5"]


@pytest.mark.parametrize(
    "dtype", ["float64", "float32", "Float64", "Float32", "double[pyarrow]", "float[pyarrow]"]
)
def test_floats_are_written_as_typed(dtype, tmp_path):
    for values, expected in [
        ([5.7, None], ["5.7", ""]),
        ([175, None], ["175", ""]),
        ([1, float("inf")], ["1", "inf"]),
        ([None], [""]),
        ([], []),
    ]:
        assert csv_column(pd.Series(values, dtype=dtype))[1:] == expected
    assert sheet_column(pd.Series([5.7, None], dtype=dtype), tmp_path) == [5.7, ""]


@pytest.mark.parametrize("dtype", [object, "Int64", "int64[pyarrow]", "category"])
def test_long_ids_keep_every_digit(dtype, tmp_path):
    ids = pd.Series([2**62 + 1, None, 2**62 + 2, 7], dtype="Int64").astype(dtype)
    expected = ["4611686018427387905", "", "4611686018427387906", "7"]
    assert sheet_column(ids, tmp_path) == csv_column(ids)[1:] == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([date(1887, 5, 3), date(2020, 1, 1)], ["1887-05-03", "2020-01-01"]),
        (pd.to_datetime(["1900-01-01 06:00", None]), ["1900-01-01 06:00:00", ""]),
        (pd.to_datetime(["2020-01-01 06:00+02:00"]), ["2020-01-01 06:00:00+02:00"]),
        (pd.to_datetime(["2020-01-01 06:00", None]), [datetime(2020, 1, 1, 6), ""]),
        (pd.to_timedelta([49], unit="h"), [timedelta(hours=49)]),
        ([Decimal("0.12345678901234567890")], ["0.12345678901234567890"]),
        (pd.array([True, None], "boolean"), [True, ""]),
        (["<r><t>x</t></r>", "_x0041_"], ["<r><t>x</t></r>", "_x0041_"]),
    ],
)
def test_a_workbook_changes_no_value(values, expected, tmp_path):
    assert sheet_column(values, tmp_path) == expected


def test_a_gap_is_no_cell_and_no_text_is_cut_short(tmp_path):
    with zipfile.ZipFile(write(pd.DataFrame({"v": [None, 1.5]}), tmp_path / "out.xlsx")) as book:
        assert b'r="A2"' not in book.read("xl/worksheets/sheet1.xml")
    with pytest.raises(OrdfuseError, match="40,000 characters"):
        sheet_column(["x" * 40_000], tmp_path)


@pytest.fixture
def fit(tmp_path):
    table = pd.DataFrame({"y": range(30), "g": ["a\x1b[31mb", "c\x9b", "d\x07"] * 10})
    table.to_csv(tmp_path / "table.csv", index=False)
    fit = ordfuse.ols("y ~ g", table)
    fit.save(tmp_path / "model.json")
    return fit


def predict(folder, stdout):
    command = [sys.executable, "-m", "ordfuse", "predict", "model.json", "table.csv"]
    return subprocess.run(command, cwd=folder, stdout=stdout, stderr=subprocess.PIPE, text=True)


def test_a_read_only_file_is_left_alone(fit, tmp_path):
    for name, writer in [
        ("a.json", fit.save),
        ("a.html", fit.report),
        ("a.csv", partial(write, TABLE)),
    ]:
        path = write_atomically(tmp_path / name, "old")
        path.chmod(0o444)
        with pytest.raises(OrdfuseError, match="read-only"):
            writer(path)
        assert path.read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_on_standard_output_gives_one_message(fit, tmp_path):
    with Path("/dev/full").open("w") as full:
        done = predict(tmp_path, full)
    assert done.returncode == 1
    assert done.stderr.endswith("\nordfuse: Cannot write the output: No space left on device.\n")


def test_predictions_are_printed_without_escape_codes(fit, tmp_path):
    done = predict(tmp_path, subprocess.PIPE)
    labels = [line.split(",")[1] for line in done.stdout.splitlines()[1:4]]
    assert labels == [r"a\x1b[31mb", r"c\x9b", r"d\x07"]
    assert "--output keeps them" in done.stderr
