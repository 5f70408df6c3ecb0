import csv
import os
import zipfile

import pandas as pd
import pytest

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.files.atomic import write_atomically
from ordfuse.files.writing import SUFFIXES, write

LABELS = ["=1+1", "@SUM(A1)", "-5 to 0", "+x", "{=1+1}", "小学", "a,\n'b'"]
TABLE = pd.DataFrame({"=name": pd.Categorical(LABELS), "y": [-0.1 * n for n in range(1, 8)]})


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
