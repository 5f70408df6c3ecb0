import io
import math
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordfuse.presentation import Document, Summarized, formats, progress


def everywhere(text):
    table = pd.DataFrame({text: [text]})
    return Document(text).heading(text).paragraph(text).bullets([text]).table(table)


def test_markup_stays_text_in_html():
    html = everywhere("<script>a & 'b'</script>").html()
    assert "<script" not in html
    assert html.count("&lt;script&gt;a &amp; &#x27;b&#x27;&lt;/script&gt;") == 6


def test_control_characters_are_spelled_out():
    text = everywhere("[red]\x1b[2J\r\n\u202e").text()
    assert text.count(r"[red]\x1b[2J\r\n\u202e") == 6


def test_columns_line_up_beside_wide_characters():
    frame = pd.DataFrame({"level": ["小学", "college"], "n": [5, 12000], "effect": [0.0, math.nan]})
    assert Document().table(frame).text().splitlines() == [
        "level         n  effect",
        "-------  ------  ------",
        "小学          5       0",
        "college  12,000     n/a",
    ]


def test_a_result_displays_as_its_summary():
    class Result(Summarized):
        def summary(self):
            return Document("Title").paragraph("a < b")

    assert str(Result()) == repr(Result()) == "Title\na < b"
    assert "<h3>Title</h3>\n<p>a &lt; b</p>" in Result()._repr_html_()


@settings(derandomize=True)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1))
def test_a_printed_number_is_close_to_its_value(values):
    for value, text in zip(values, formats.numbers(values), strict=True):
        assert float(text) == pytest.approx(value, rel=0.005, abs=0)


def test_rounding_hides_nothing_that_matters():
    assert formats.numbers([1e9 + 0.25, 1e9 + 0.5]) == ["1000000000.25", "1000000000.50"]
    assert formats.interval(1000.01, 1000.05) == "1000.010 to 1000.050"
    assert formats.interval(-0.00002, 3) == "-2.00e-05 to 3.00"
    assert [formats.p_value(p) for p in (0, 0.04996, 0.3)] == ["<0.001", "0.04996", "0.300"]
    assert [formats.percent(s) for s in (0, 1e-6, 0.99999)] == ["0.0%", "<0.1%", ">99.9%"]


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with progress("[folds]", 2) as advance:
        advance(2)
    assert "[folds]" in stream.getvalue() if terminal else stream.getvalue() == ""
