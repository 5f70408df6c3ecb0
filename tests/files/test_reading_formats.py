"""Workbooks, Parquet, SPSS and Stata files."""

from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import ordfuse
from ordfuse import OrdfuseError

TABLE = pd.DataFrame(
    {"y": [1.234, 0.1 + 0.7, 1e-9], "code": [1, 2, 10], "g": ["None", "b", "小学"]}
)
LABELS = {1: "low", 2: "mid", 10: "high", 99: "Refused"}


def workbook(path, **sheets):
    with pd.ExcelWriter(path, engine="xlsxwriter") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name].write(0, 0, "A title")
    return path


def test_the_sheet_with_the_table_is_found(tmp_path):
    path = workbook(tmp_path / "a.xlsx", notes=pd.DataFrame({"about": ["text"]}), data=TABLE)
    for options in ({}, {"decimal": ","}, {"sheet": "data"}, {"sheet": 2}):
        pd.testing.assert_frame_equal(ordfuse.read(path, **options), TABLE, check_dtype=False)


def test_two_fitting_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", first=TABLE, second=TABLE.rename(columns={"y": "z"}))
    assert list(ordfuse.read(path, columns=["z", "g"])) == ["z", "g"]
    for sheet in (None, "third"):
        with pytest.raises(OrdfuseError, match="'first', 'second'"):
            ordfuse.read(path, sheet=sheet)


def test_parquet_keeps_types_and_orders(tmp_path):
    table = TABLE.assign(g=pd.Categorical(TABLE["g"], ["小学", "b", "None"], ordered=True))
    table.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(ordfuse.read(tmp_path / "a.parquet"), table)
    without = ordfuse.read(tmp_path / "a.parquet", missing={"code": 10, "g": "b"})
    assert without.isna().to_numpy().nonzero()[0].tolist() == [1, 2]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_come_in_code_order(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write = getattr(pyreadstat, f"write_{suffix}")
    write(pd.DataFrame({"q": [10, 1, 99, 2]}), str(path), variable_value_labels={"q": LABELS})
    plain = ordfuse.read(path)["q"]
    assert plain.tolist() == ["high", "low", "Refused", "mid"]
    assert not plain.cat.ordered
    for missing in (99, "refused"):
        ordered = ordfuse.read(path, ordinal={"q": "sorted"}, missing=[missing])["q"]
        assert ordered.dtype == pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
        assert ordered.cat.codes.tolist() == [2, 0, -1, 1]


def test_spss_declares_what_is_ordinal_and_what_is_missing(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"q": [10, 1, 99, 2]}),
        str(tmp_path / "a.sav"),
        variable_value_labels={"q": LABELS},
        variable_measure={"q": "ordinal"},
        missing_ranges={"q": [99]},
    )
    column = ordfuse.read(tmp_path / "a.sav")["q"]
    assert column.cat.ordered
    assert column.cat.codes.tolist() == [2, 0, -1, 1]


def test_an_answer_code_never_counts_as_a_measurement(tmp_path):
    path = tmp_path / "a.sav"
    table = pd.DataFrame({"age": [30, 41, 99], "scale": [1, 2, 3]})
    labels = {"age": {99: "Refused"}, "scale": {1: "never", 3: "always"}}
    pyreadstat.write_sav(table, str(path), variable_value_labels=labels)
    with pytest.raises(OrdfuseError, match="99 means 'Refused'"):
        ordfuse.read(path)
    assert ordfuse.read(path, missing=[99]).sum().tolist() == [71, 6]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("y,x\n1,2\n")
    with pytest.raises(OrdfuseError, match=f"a.{suffix} cannot be read"):
        ordfuse.read(tmp_path / f"a.{suffix}")


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(OrdfuseError, match="no file"):
        ordfuse.read(tmp_path / "absent.csv")
    with pytest.raises(OrdfuseError, match="Cannot read"):
        ordfuse.read(tmp_path)


def test_an_order_that_parquet_has_lost_is_not_made_up():
    grades = pd.Categorical(["mid", "high", "low"], ["low", "mid", "high"], ordered=True)
    pd.DataFrame({"g": grades}).to_parquet("a.parquet", use_dictionary=False)
    with pytest.warns(UserWarning, match="g: the file has lost the order"):
        assert not ordfuse.read("a.parquet")["g"].cat.ordered


def test_parquet_with_lists_and_an_index_that_is_also_a_column():
    table = pd.DataFrame({"id": [4, 9], "tags": [[1], [2, 3]], "x": [-99, 2]})
    table.set_index("id", drop=False).to_parquet("a.parquet")
    found = ordfuse.read("a.parquet", missing=[-99])
    assert list(found) == ["id", "tags", "x"]
    assert found["x"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [("a.xlsx", "separator", ";"), ("a.parquet", "encoding", "gbk"), ("a.sav", "decimal", ",")],
)
def test_an_option_that_a_format_has_no_use_for_is_refused(name, option, value):
    with pytest.raises(OrdfuseError, match=f"{option} does not apply"):
        ordfuse.read(name, **{option: value})


def test_sas_text_in_another_encoding_is_read_once_that_is_named():
    pyreadstat.write_xport(pd.DataFrame({"g": ["é", "b"]}), "a.xpt")
    Path("a.xpt").write_bytes(Path("a.xpt").read_bytes().replace("é".encode(), b"\xe9 "))
    with pytest.raises(OrdfuseError, match="encoding="):
        ordfuse.read("a.xpt")
    assert ordfuse.read("a.xpt", encoding="windows-1252")["g"].tolist() == ["é", "b"]
