"""A value reaches the model as it was typed, or the reader says what it did."""

import ast
import datetime
import gzip
import re
import shlex
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.model import apply, learn
from ordfuse.options import Columns

HBA1C = [5.5, 5.6, 5.7, 6.4, 6.5]
LONG_IDS = [2**60, 2**60, 2**60 + 1, None, 2**60 + 2]


def column(name, values, separator=","):
    """A file with these cells beside a column of numbers."""
    rows = (f"{row % 7}.{row % 5 + 1}{separator}{value}" for row, value in enumerate(values))
    return "\n".join([f"y{separator}{name}", *rows, ""])


def frame(x, formula="y ~ x", **options):
    return learn(formula, {"y": np.arange(len(x)) ** 1.5, "x": x}, Columns(**options))


def from_stata(values):
    pd.DataFrame({"x": np.float32(values)}).to_stata("a.dta", write_index=False)
    return ordfuse.read("a.dta")["x"]


@pytest.mark.parametrize(
    "narrow",
    [
        np.float32,
        np.float16,
        from_stata,
        lambda x: list(np.float32(x)),
        lambda x: pd.array(x, "Float32"),
        lambda x: pd.array(x, "float32[pyarrow]"),
        lambda x: pl.Series(x, dtype=pl.Float32),
        lambda x: pa.array(x, pa.float32()),
    ],
)
def test_short_floats_are_as_typed(narrow):
    x = narrow(HBA1C)
    assert frame(x, bins={"x": [5.7, 6.5]}).spec.variables["x"].counts == (2, 2, 1)
    assert frame(x, "y ~ I(x >= 5.7)").spec.variables["I(x >= 5.7)"].counts == (2, 3)
    assert frame(x, "y ~ C(x)").spec.variables["x"].levels == HBA1C


def test_short_floats_as_levels_and_missing_codes():
    assert frame(pd.Categorical(np.float32(HBA1C))).spec.variables["x"].levels == HBA1C
    table = pd.DataFrame({"x": np.float32([5.7, 99.9])})
    table.to_stata("a.dta", write_index=False)
    table.to_parquet("a.parquet")
    for path in ("a.dta", "a.parquet"):
        assert ordfuse.read(path, missing=[99.9])["x"].isna().tolist() == [False, True]
        assert ordfuse.read(path, ordinal={"x": [99.9, 5.7]})["x"].cat.codes.tolist() == [1, 0]


def test_a_field_of_a_packed_record_array():
    records = np.zeros(40, dtype=[("flag", "i1"), ("x", "f8"), ("y", "f8")])
    records["x"] = np.arange(40)
    records["y"] = 3 + 2 * records["x"]
    table = pd.DataFrame({name: records[name] for name in "xy"}, copy=False)
    assert ordfuse.ols("y ~ x", table).coef.tolist() == pytest.approx([3, 2])


@pytest.mark.parametrize("rows", [3, 8, 30, 120, 20_000])
@pytest.mark.parametrize("labels", [["≥25 kg/m²", "<25"], ["Ⅰ期", "Ⅱ期"], ["II°", "I°"]], ids=str)
def test_utf8_is_never_garbled(read, labels, rows):
    values = ["plain"] * rows + labels * 3
    assert read(column("g", values))["g"].tolist() == values
    assert not read.said


@pytest.mark.parametrize(
    ("encoding", "labels", "named"),
    [
        ("gbk", ["小学", "初中", "高中", "大学"], "gb18030"),
        ("gbk", ["男", "女"], "gb18030"),
        ("big5", ["小學", "初中", "高中", "大學"], "big5"),
        ("big5", ["台北", "高雄", "台中"], "big5"),
        ("shift_jis", ["小学校", "中学", "高校", "大学"], "cp932"),
        ("cp932", ["①満足", "②不満", "20\uff5e29歳"], "cp932"),
        ("big5", ["一級", "二級", "三級"], "big5"),  # the second byte of 一 is @
        ("cp1252", ["Ávila", "I’m", "5°C"], "cp1252"),
        ("cp1252", ["süß", "Füße"], "cp1252"),
        ("cp1252", ["°C", "°F"], "cp1252"),
        ("cp949", ["초등학교", "중학교", "대학교"], "cp949"),
        ("cp1252", ["Göteborg", "Århus", "Évry"], "cp1252"),
        ("cp1252", ["£5–10", "£10–20"], "cp1252"),
        ("cp1252", ["mäßig", "gut"], "cp1252"),
    ],
)
def test_another_encoding_is_read_and_named(read, command, encoding, labels, named):
    values = labels * 20
    assert read(column("g", values).encode(encoding))["g"].tolist() == values
    assert named in read.said
    assert named in command("ols", "data.csv", "y ~ g")
    for words in (["y ~ 教育"], ["y ~ g", "--ordinal", "g=низ,верх"]):
        command("ols", "data.csv", *words, status=1)
        assert named in command.err


@pytest.mark.parametrize("name", ["BZh", "OggS", "wOFF", "MThd", "fLaC"])
def test_a_first_name_is_no_signature_of_a_binary_file(read, name):
    assert read(f"{name},y\nélevé,1\nbas,2\n")[name].tolist() == ["élevé", "bas"]


def test_an_accent_far_down_a_file_is_found(read):
    assert read(column("g", ["low"] * 60_000 + ["élevé"]).encode("cp1252"))["g"].iloc[-1] == "élevé"


@pytest.mark.parametrize("repeats", [3, 1_000])
def test_codes_with_leading_zeros_stay_apart(read, repeats):
    table = read(column("icd", ["0310", "310", "4280"] * repeats))
    fit = ordfuse.ols("y ~ icd", table)
    assert set(fit.spec.variables["icd"].levels) == {"0310", "310", "4280"}
    assert "leading zeros" in str(fit)
    expected = table["y"][table["icd"] == "310"].mean()
    assert fit.predict({"icd": [310]}).tolist() == pytest.approx([expected])
    assert read(column("icd", ["038.9", "38.9"] * repeats))["icd"].nunique() == 2
    gaps = read(column("icd", ["0310", "310", "4280"]), missing=["310"])["icd"].isna()
    assert gaps.tolist() == [False, True, False]


@pytest.mark.parametrize("repeats", [3, 1_000])
def test_codes_that_are_one_number_are_named(read, repeats):
    content = column("icd", ["250.1", "250.10", "401.9"] * repeats)
    assert "'250.1', '250.10' were read as one" in str(ordfuse.ols("y ~ icd", read(content)))
    for formula, cluster in ("y ~ C(icd)", None), ("y ~ 1", "icd"):
        with pytest.raises(OrdfuseError, match=r"both '250\.1' and '250\.10'"):
            ordfuse.ols(formula, read(content), cluster=cluster)
    assert len(ordfuse.ols("y ~ C(icd)", read(content, text=["icd"])).coef) == 3
    distinct = read(column("icd", ["250.1", "250.20", "401.9"] * repeats))
    assert "read as one" not in str(ordfuse.ols("y ~ icd", distinct))


@pytest.mark.parametrize("size", [4, 5, 6, 7])
def test_short_sas_numbers_are_as_typed(size):
    typed = [*HBA1C, -99.9, 0.0, 0.001, 1234.56, 70000.0]
    pyreadstat.write_xport(pd.DataFrame({"x": typed}), "a.xpt", file_format_version=5)
    head, mark, rest = Path("a.xpt").read_bytes().partition(b"HEADER RECORD*******OBS")
    start = 80 - len(mark)
    head = head.replace(b"\0\x08\0\x01x", b"\0%c\0\x01x" % size)
    cut = b"".join(rest[start + 8 * row :][:size] for row in range(len(typed)))
    Path("a.xpt").write_bytes(head + mark + rest[:start] + cut.ljust(80))
    assert pyreadstat.read_xport("a.xpt")[0]["x"][2] < 5.7
    assert ordfuse.read("a.xpt")["x"].tolist() == typed


def test_a_padded_code_far_down_a_column_stays_apart(read):
    table = read(column("icd", ["38.9"] * 1_500 + ["038.9"]))
    assert table["icd"].unique().tolist() == ["38.9", "038.9"]


def test_invisible_marks_around_pasted_text_make_no_level(read):
    assert set(read(column("g", ["low", "low\u200b", "\u202alow\u202c"]))["g"]) == {"low"}


@pytest.mark.parametrize("form", ["{} Q1", "{} Jan", "{}-"])
def test_periods_are_labels_and_not_numbers_with_a_unit_or_a_sign(read, form):
    periods = [form.format(year) for year in range(1980, 2020)]
    assert read(column("period", periods))["period"].tolist() == periods


def test_chunks_that_disagree_on_the_order_are_refused():
    orders = ["low", "high"], ["mid", "high"]
    chunks = [pa.DictionaryArray.from_arrays([0, 1, 0], each, ordered=True) for each in orders]
    table = pa.table({"y": [1.0, 2, 4, 3, 7, 5], "g": pa.chunked_array(chunks)})
    with pytest.raises(OrdfuseError, match="in different orders"):
        ordfuse.ols("y ~ g", table)


def test_padded_numbers_still_serve_as_numbers(read, command):
    table = read(column("age", ["05", "09", "12", "30", "41"]))
    plain = table.assign(age=[5, 9, 12, 30, 41])
    for formula in ("age ~ y", "y ~ log(age)"):
        assert ordfuse.ols(formula, table).coef.equals(ordfuse.ols(formula, plain).coef)
    fit = command("ols", "data.csv", "y ~ age", "--ordinal", "age=05,09,12,30,41", "--json")
    assert "age[09 vs 05]" in fit["coef"]
    many = read(column("age", [f"{age:02}" for age in range(90)]))
    with pytest.raises(OrdfuseError, match=r"C\(age\) for a factor, or I\(1 \* age\)"):
        ordfuse.ols("y ~ age", many)
    assert len(ordfuse.ols("y ~ I(1 * age)", many).coef) == 2


def test_a_long_column_can_be_changed_in_place(read):
    table = read(column("x", range(2_000)))
    table.loc[0, ["y", "x"]] = 7
    assert table.loc[0].tolist() == [7, 7]


@pytest.mark.parametrize(
    "codes",
    [
        ["A/A", "A/a", "a/a"],
        ["AaBb", "AABB", "aabb"],
        ["Rr", "RR", "rr"],
        ["Aaa", "AAA", "bbb", "BBB"],
        ["Baa1", "BAA1", "A1"],
        ["mHz", "MHz"],
        ["mRNA", "MRNA"],
    ],
    ids=str,
)
def test_codes_that_differ_in_case_are_never_merged(read, codes):
    with pytest.raises(OrdfuseError, match="has both"):
        read(column("g", codes * 30))
    for table in (
        read(column("g", codes * 30), text=["g"]),
        {"y": range(30 * len(codes)), "g": codes * 30},
    ):
        assert set(ordfuse.ols("y ~ g", table).spec.variables["g"].levels) == set(codes)


@pytest.mark.parametrize("word", ["yes", "no", "low", "car", "Female", "high school"])
def test_a_word_in_two_cases_is_one_level_however_often(read, word):
    assert read(column("g", [word, word.upper(), "other"] * 30))["g"].nunique() == 2


def test_a_rare_genotype_is_no_slip(read):
    with pytest.raises(OrdfuseError, match="'A/A' and 'A/a'"):
        read(column("g", ["A/A"] * 90 + ["A/a", "B/B", "B/B"]))


def test_a_respelling_is_the_same_and_is_reported_from_a_file_and_from_memory(read):
    values = ["Male"] * 5 + ["male", "MALE."] + ["Female"] * 5
    table = read(column("sex", values))
    assert read.said == "sex: respelt in 2 rows: 'MALE.' as 'Male', 'male' as 'Male'."
    for data in (table, {"y": table["y"], "sex": values}):
        fit = ordfuse.ols("y ~ sex", data)
        assert (fit.spec.variables["sex"].counts, fit.spec.notes()) == ((5, 7), [read.said])
        compared = ordfuse.ols('y ~ I(sex == "male")', data)
        assert compared.coef.tolist() == pytest.approx(fit.coef.tolist())
    with pytest.warns(UserWarning, match="'FEMALE' as 'Female'"):
        assert fit.predict({"sex": ["FEMALE"]}).tolist() == pytest.approx([fit.coef.iloc[0]])
    kept = ordfuse.ols("y ~ sex", read(column("sex", values), text=["sex"]))
    assert len(kept.spec.variables["sex"].levels) == 4


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("odd", ["10²", "1½", "①", "0x1F", "1_000"])
def test_what_only_looks_like_a_number_is_an_error(read, odd, repeats):
    with pytest.raises(OrdfuseError, match=f"{odd!r} on line {5 * repeats + 2}"):
        read(column("x", [*["100", "104", "99", "98", "97"] * repeats, odd, "101"]))


def test_a_superscript_does_not_merge_labels(read):
    assert read(column("g", ["10² CFU", "102 CFU"] * 3))["g"].nunique() == 2


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_a_comma_beside_decimal_points_is_an_error(read, separator):
    with pytest.raises(OrdfuseError, match="'1,2' on line 2"):
        read(column("x", ["1,2", "3", "2,3"], separator), separator=separator)


@pytest.mark.parametrize("separator", ["\t", ";", ","])
def test_a_point_that_may_mark_thousands_is_an_error(read, separator):
    content = column("x", ["1.200", "950", "2.345"], separator)
    with pytest.raises(OrdfuseError, match=r"'1\.200' on line 2, which could be 1200"):
        read(content)
    assert read(content, columns=["x"], decimal=",")["x"].tolist() == [1200, 950, 2345]
    assert read(column("x", ["1.234", "2", "3.456"], separator))["x"].tolist() == [1.234, 2, 3.456]


@pytest.mark.parametrize("text", [(), ["country"]])
@pytest.mark.parametrize("header", ['"y","country"', "y,country"])
@pytest.mark.parametrize("word", ["NA", "N/A", "null"])
def test_a_quoted_gap_word_is_a_level(read, word, header, text):
    table = read(f'{header}\n1,"{word}"\n{word},"ZA"\n3,{word}\n', text=text)
    assert table["country"].fillna("gap").tolist() == [word, "ZA", "gap"]
    assert table["y"].isna().tolist() == [False, True, False]


def test_text_keeps_a_bare_na_among_labels(read):
    table = read("y,country,zip\n1,NA,NA\nNA,ZA,310\n", text=["country", "zip"])
    assert table[["country", "zip"]].fillna("").to_numpy().tolist() == [["NA", ""], ["ZA", "310"]]
    assert "country: 'NA' was read as a label" in read.said


def from_csv(values):
    Path("a.csv").write_text(column("x", ["" if x is None else x for x in values]))
    return ordfuse.read("a.csv")["x"]


def from_parquet(values):
    pl.DataFrame({"x": values}).write_parquet("a.parquet")
    return ordfuse.read("a.parquet")["x"]


@pytest.mark.parametrize(
    "held",
    [
        list,
        pl.Series,
        pa.array,
        from_csv,
        from_parquet,
        lambda x: pd.array(x, "int64[pyarrow]"),
        lambda x: from_csv([each and each * 100 for each in LONG_IDS]),
    ],
)
def test_long_identifiers_with_a_gap_stay_apart_as_clusters(held):
    assert frame(held(LONG_IDS), "y ~ 1", cluster="x").clusters.tolist() == [0, 0, 1, 2]


def test_many_long_identifiers_are_exact():
    ids = [2**60 + row for row in range(3_000)]
    assert from_csv(ids).tolist() == ids
    assert from_csv([*ids, None]).dropna().tolist() == ids


def test_identifiers_that_have_lost_digits_are_refused_as_clusters():
    with pytest.raises(OrdfuseError, match="clusters may have merged"):
        frame(np.array(LONG_IDS, float), "y ~ 1", cluster="x")


@pytest.mark.parametrize("form", ["TIME8", "DTIME11"])
def test_durations_keep_their_days(form):
    table = pd.DataFrame({"y": [1.0, 2, 4], "t": [3600.0 * hours for hours in (1, 25, 49)]})
    pyreadstat.write_sav(table, "a.sav", variable_format={"t": form})
    read = ordfuse.read("a.sav")
    assert read["t"].tolist() == [pd.Timedelta(hours=hours) for hours in (1, 25, 49)]
    assert ordfuse.ols("y ~ C(t)", read).coef.tolist() == pytest.approx([1, 1, 3])


@pytest.mark.parametrize(
    ("suffix", "form", "stored", "shown"),
    [
        *(("dta", x, 21915, "2020-01-01") for x in ["%tdDD/NN/CCYY", "%-tdMon_YY", "%dD_m_Y"]),
        ("dta", "%tcDDmonCCYY_HH:MM", 1893501000000, "2020-01-01 12:30:00"),
        ("dta", "%tcHH:MM_DD/NN/CCYY", 1893501000000, "2020-01-01 12:30:00"),
        ("dta", "%tchh:MM_am", 45000000, "0 days 12:30:00"),
        ("dta", "%tmCCYY-NN", 721, "2020-02-01"),
        ("dta", "%ty", 2020, "2020.0"),
        ("dta", "%tg", 7, "7.0"),
        *(("sav", x, 13797216000, "2020-01-01") for x in ["EDATE12", "MOYR8", "QYR8", "WKYR10"]),
        ("sav", "DATETIME22.1", 13797216000.5, "2020-01-01 00:00:00.500000"),
        ("sav", "MONTH9", 3, "3.0"),
        *(("xpt", x, 21915, "2020-01-01") for x in ["MONYY7", "DDMMYYS10", "WORDDATE18", "YYQ6"]),
        *(("xpt", x, 1893501000, "2020-01-01 12:30:00") for x in ["DTDATE9", "DATEAMPM22"]),
        ("xpt", "TIMEAMPM11", 45000, "0 days 12:30:00"),
        ("xpt", "YEARGRP", 3, "3.0"),
    ],
)
def test_a_date_is_known_by_any_display_format(suffix, form, stored, shown):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    table = pd.DataFrame({"y": [1.0, 2], "t": [float(stored), None]})
    write(table, f"a.{suffix}", variable_format={"t": form})
    first, gap = ordfuse.read(f"a.{suffix}")["t"]
    assert (str(first), pd.isna(gap)) == (shown, True)


@pytest.mark.parametrize("unit", ["td", "tw", "tm", "tq", "th", "tc"])
def test_stata_periods_are_those_of_pandas(unit):
    days = pd.to_datetime(["1931-12-30", "1959-07-04", "1960-01-01", "2020-12-31"])
    pd.DataFrame({"t": days}).to_stata("a.dta", convert_dates={"t": unit}, write_index=False)
    assert (
        pd.to_datetime(ordfuse.read("a.dta")["t"]).tolist() == pd.read_stata("a.dta")["t"].tolist()
    )


def test_a_date_out_of_range_matters_only_where_it_is_wanted():
    table = pd.DataFrame({"y": [1.0, 2.0], "good": [86400.0, 0.0], "bad": [1e15, 0.0]})
    pyreadstat.write_sav(table, "a.sav", variable_format={"good": "DATE11", "bad": "DATE11"})
    read = ordfuse.read("a.sav", columns=["y", "good"])
    assert read.iloc[0].tolist() == [1, datetime.date(1582, 10, 15)]
    with pytest.raises(OrdfuseError, match="'bad' has a date that is out of range"):
        ordfuse.read("a.sav")


@pytest.mark.parametrize("x", [[Decimal("1.5"), 2, None, 4], [1.5, Decimal(2), pd.NA, np.int8(4)]])
def test_decimals_among_other_numbers_are_numbers(x):
    assert frame(x).values["x"].tolist() == [1.5, 2, 4]


@pytest.mark.parametrize("held", [list, pd.Categorical, pl.Series, pa.array])
def test_blank_text_is_missing(held):
    spec = frame(held(["", "a", "b", " ", "a"])).spec
    assert (spec.variables["x"].declared, spec.dropped) == (("a", "b"), {"x": 2})
    listed = frame(held(["", "a"]), ordinal={"x": ["", "a"]}).spec
    assert apply(listed, {"x": ["", " "]}).complete.tolist() == [True, False]


@pytest.mark.parametrize("options", [{}, {"text": ["x"]}, {"ordinal": {"x": ["a", "b"]}}])
def test_blank_text_in_parquet_is_missing(options):
    pd.DataFrame({"y": [1, 2, 4], "x": ["a", "", "b"]}).to_parquet("a.parquet")
    assert learn("y ~ x", ordfuse.read("a.parquet", **options)).spec.dropped == {"x": 1}


def test_stray_text_is_refused_in_memory_as_in_a_file(read):
    values = ["1", "2", "3", "Refused"] * 5
    with pytest.raises(OrdfuseError, match="'Refused' on line 5"):
        read(column("x", values))
    with pytest.raises(OrdfuseError, match="also the text 'Refused'"):
        frame(values)
    assert len(ordfuse.ols("y ~ x", read(column("x", values), text=["x"])).coef) == 4


STRAYS = ["68%", "about 60", "not sure", "55%"]
MARKS = pd.DataFrame(
    {
        "mark": [*STRAYS, *range(41, 71)],
        "hours": [*range(31), 'two, or "so"', "-", -99],
    }
)


def test_one_message_has_every_stray_cell_and_a_remedy_to_paste(read, command):
    content = MARKS.to_csv(index=False)
    with pytest.raises(OrdfuseError) as error:
        read(content, missing=[-99])
    assert all(f"{text!r} on line {at}" in str(error.value) for at, text in enumerate(STRAYS, 2))
    pasted = ast.literal_eval(re.search(r"missing=(\{.*\})", str(error.value))[1])
    assert read(content, missing=pasted).count().tolist() == [30, 31]
    command("ols", "data.csv", "mark ~ hours", "--missing", "-99", status=1)
    pasted = shlex.split(re.search(r"(--missing .*)\. If", command.err)[1])
    assert command("ols", "data.csv", "mark ~ hours", *pasted, "--json")["nobs"] == 27


def test_stray_cells_are_described_as_missing(command):
    MARKS.to_csv("a.csv", index=False)
    in_memory = ordfuse.table_one(MARKS.astype(str))
    printed = command("describe", "a.csv", "--json")
    for row in in_memory.table.iloc[0], printed["table"][0]:
        assert (row["n"], row["missing"], row["mean"]) == (30, 4, 55.5)
    assert list(in_memory.notes) == printed["notes"]
    assert "in 4 rows: '68%', 'about 60', 'not sure', '55%'" in printed["notes"][0]
    command("describe", "a.csv", "--bins", "mark=50", status=1)
    assert "--missing" in command.err


def test_describe_lists_a_few_values_and_codes_as_they_are(command):
    Path("a.csv").write_text("children,gene\n" + "0,AA\n1,Aa\n2,aa\n3+,aa\n" * 3)
    levels = [row["level"] for row in command("describe", "a.csv", "--json")["table"]]
    assert levels == ["0", "1", "2", "3+", "AA", "Aa", "aa"]


@pytest.mark.parametrize("ordered", [True, False])
def test_levels_that_are_numbers_survive_parquet(ordered):
    table = pd.DataFrame({"y": range(5), "x": pd.Categorical([1, 2, 10, None, 2], ordered=ordered)})
    table.to_parquet("a.parquet")
    with pytest.warns(UserWarning, match="they ascend") if ordered else nullcontext():
        factor = learn("y ~ x", ordfuse.read("a.parquet")).spec.variables["x"]
    assert (factor.levels, factor.ordered) == ([1, 2, 10], ordered)


@pytest.mark.parametrize("levels", [["low", "mid", "high"], [3, 1, 2]])
def test_an_arrow_backed_ordered_dictionary_is_ordinal(levels):
    coded = pa.DictionaryArray.from_arrays(pa.array([2, 0, 1, None]), levels, ordered=True)
    factor = frame(pd.arrays.ArrowExtensionArray(coded)).spec.variables["x"]
    assert (factor.levels, factor.ordered) == (levels, True)


def test_gzip():
    Path("a.csv.gz").write_bytes(gzip.compress("y;g\n1,5;é\n2;b\n".encode()))
    assert ordfuse.read("a.csv.gz").to_dict("list") == {"y": [1.5, 2], "g": ["é", "b"]}
    Path("b.csv.gz").write_bytes(Path("a.csv.gz").read_bytes()[:-9])
    with pytest.raises(OrdfuseError, match="cannot be read as gzip"):
        ordfuse.read("b.csv.gz")


def test_the_widest_whole_numbers_are_numbers_or_a_named_error():
    table = {"y": [1.0, 2, 3, 5], "x": [1, 2, None, 4]}
    wide = pl.DataFrame(table, schema={"y": pl.Float64, "x": pl.Int128})
    assert ordfuse.ols("y ~ x", wide).coef.equals(ordfuse.ols("y ~ x", table).coef)
    with pytest.raises(OrdfuseError, match="'x' has a number too large"):
        ordfuse.ols("y ~ x", table | {"x": [1, 2, 10**400, 4]})
