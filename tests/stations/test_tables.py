import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from radar_qc.errors import InputError
from radar_qc.stations.numbers import missing_codes, parse_angle, parse_number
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
        "x,rain\n-,-\n1,1234.5\n2,-0.25\n",
        "x,rain\n,mm\n1,1234.5\n2,-0.25\n",
        "x name rain\n---- ---- ----\n 1 Bad Ems      1234.5\n 2 Ulm           -0.25\n",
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
        ("x,rain\n1,2\n3,T\n", "line 3: 'T'.*--zero T"),
        ("x,rain\n1,2,5\n", "line 2: 3 cells under 2"),
        ("x;rain\n1;1,234\n", "two ways"),
        ("x;rain\n1;1.234\n", "two ways"),
        ("x;rain\n1;1,5\n2;1.5\n", "line 3"),
        ('n,x,rain\n"A,1,2\nB,2,3\nC,3,4\n', "quotation mark"),
        ("x,rain\n1,2\n".encode("utf-16"), "--encoding utf-16"),
        ("x,雨\n1,2\n".encode("cp932"), "not UTF-8.*--encoding cp932"),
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


@pytest.mark.parametrize("encoding", ["utf-16", "cp932", "utf-8-sig"])
def test_a_stated_encoding(table, encoding):
    assert table("x,rain,地点\n1,2,東京\n".encode(encoding), encoding=encoding).text("地点") == ["東京"]


def test_a_wrong_encoding_is_named(table):
    with pytest.raises(InputError, match="not in the encoding ascii"):
        table("x,rain,地点\n1,2,東京\n", encoding="ascii")


def test_words_for_zero(table):
    assert list(table("x,rain\n1,T\n2,\n3,-1\n4,2\n").numbers("rain", zero=["t", "blank", "-1"])) == [0, 0, 0, 2]


def test_a_row_of_units_belongs_to_the_header(table):
    assert table("x,rain\n-,[in]\n1,2\n").unit("rain").name == "in"


@given(st.integers(0, 179), st.integers(0, 59), st.integers(0, 59))
def test_every_spelling_of_an_angle(d, m, s):
    spellings = [
        f"{d}°{m}'{s}\"W",
        f"W {d} {m} {s}",
        f"-{d}:{m:02}:{s:02}",
        f"{d}° {m + s / 60:.9f}' w",
        f"-{d}度{m}分{s}秒",
    ]
    assert [parse_angle(text) for text in spellings] == pytest.approx([-(d + m / 60 + s / 3600)] * 5)
    assert parse_angle(f"{d}.5-") is None


def test_a_workbook(data, tmp_path):
    book = read_table(data / "faults/stations/kanto.xlsx", ["lon", "t01"])
    text = read_table(data / "stations/amedas/kanto.csv", ["lon", "t01"])
    assert book.text("id") == text.text("id")
    assert_array_equal(book.numbers("t01"), text.numbers("t01"))
    (tmp_path / "bad.xlsx").write_text("x,rain\n1,2\n")
    with pytest.raises(InputError, match=r"bad\.xlsx: not a readable workbook"):
        read_table(tmp_path / "bad.xlsx", ["x"])


def test_a_station_list_in_fixed_columns(data):
    table = read_table(data / "faults/stations/dwd_stations.txt", ["geoBreite"], TableOptions(encoding="cp1252"))
    assert len(table.rows) == 58
    assert table.rows[2][4:] == ["49.7175", "10.9101", "Adelsdorf (Kläranlage)", "Bayern"]
