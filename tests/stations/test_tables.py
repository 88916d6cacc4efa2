import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from radar_qc.errors import InputError
from radar_qc.stations.numbers import missing_codes, parse_number
from radar_qc.stations.table_files import read_table
from radar_qc.stations.tables import TableOptions


@pytest.fixture
def table(tmp_path):
    def read(text, **reading):
        (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / "t.csv", ["x", "rain"], TableOptions(**reading))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "x,rain\n1,1234.5\n2,-0.25\n",
        "\ufeffRain at x, May 2024\r\n\r\nX;Rain (mm);\r\n1;1.234,5;\r\n;;\r\n2;-0,25;\r\nSource: the office\r\n",
        'x,rain\n1,"1,234.5"\n2,\u22120.25\n',
        "x\train\r1\t1 234,5\r2\t-,25\r",
        "# x   rain\n  1   1.2345e3\n# a remark\n  2   -.25\n",
        "name,x,rain\nA,1,1234.5\nname,x,rain\nB,2,-0.25\nTotal,3,1234.25\n",
        "name;x;rain\nZürich;1;1234,5\nB;2;-0,25".encode("cp1252"),
    ],
)
def test_every_spelling_gives_the_same_numbers(table, text):
    assert list(table(text).numbers("x")) == [1, 2]
    assert list(table(text).numbers("rain")) == [1234.5, -0.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("x,rain\n", "no rows"),
        ("x,snow\n1,2\n", "no column 'rain' among 'x', 'snow'"),
        ("x,rain,rain\n1,2,3\n", "more than one column"),
        ("x,rain\n1,2\n3,T\n", "line 3: 'T'"),
        ("x,rain\n1,2,5\n", "line 2: 3 cells under 2"),
        ("x;rain\n1;1,234\n", "two ways"),
        ("x;rain\n1;1.234\n", "two ways"),
        ("x;rain\n1;1,5\n2;1.5\n", "line 3"),
        ('n,x,rain\n"A,1,2\nB,2,3\nC,3,4\n', "quotation mark"),
        ("x,rain\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_errors_name_the_file_and_the_cause(table, text, cause):
    with pytest.raises(InputError, match=rf"t\.csv.*{cause}"):
        table(text).numbers("rain")


def test_an_ambiguous_number_is_settled_by_another_column_or_the_user(table):
    assert table("x;rain\n1,5;1.234\n").numbers("rain") == [1234]
    assert table("x;rain\n1;1,234\n", decimal=",").numbers("rain") == [1.234]


def test_missing_values_are_reported(table):
    told = []
    rain = table("x,rain\n1,5\n2,-999.0\n3,n/a\n4,\n5,T\n6,-1.0\n", missing=["t", "-1"], tell=told.append).numbers(
        "rain"
    )
    assert_array_equal(rain, [5, *[np.nan] * 5])
    assert "-999 in column 'rain' is taken as missing" in told[1]


@pytest.mark.parametrize("values", [[990, 992, 999.9], [20, 400, 999], [999], [-120, -99, -80], [-80, -60, -99.9]])
def test_plausible_values_are_not_codes(values):
    assert not missing_codes(np.array(values, float))


@given(st.floats(-1e9, 1e9))
def test_numbers_round_trip(number):
    grouped = f"{number:,.3f}"
    swapped = grouped.translate(str.maketrans(",.", ".,"))
    assert parse_number(grouped, ".") == parse_number(swapped, ",") == float(f"{number:.3f}")
    assert parse_number(repr(number), ".") == number


def test_written_rows_keep_their_text_as_text(table, tmp_path):
    table("id;x;rain\n007;-1,5;=1+1\n").write_with(tmp_path / "out.csv", {"estimate": np.array([np.nan])})
    assert (tmp_path / "out.csv").read_text() == "id,x,rain,estimate\n007,-1.5,'=1+1,\n"
