import numpy as np
import pytest

from radar_qc.errors import InputError
from radar_qc.stations.dates import read_times, time_columns, time_labels
from radar_qc.stations.table_files import read_table
from radar_qc.stations.tables import TableOptions


@pytest.fixture
def times(tmp_path):
    def read(header, *rows, **options):
        (tmp_path / "t.csv").write_text("\n".join(f"{line},v" for line in (header, *rows)))
        table = read_table(tmp_path / "t.csv", ["v"], TableOptions(**options))
        return read_times(table, time_columns(table))

    return read


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time", "2024-05-13T06:00:00Z"),
        ("Time (UTC)", "2024/5/13 6:00"),
        ("timestamp", "2024-05-13 15:00+09:00"),
        ("valid", "13 May 2024 13:00 UTC+7"),
        ("MESS_DATUM", "2024051306"),
        ("MESS_DATUM", "202405130600"),
        ("Datum,Uhrzeit", "13.05.2024,06:00"),
        ("date,time", "5/13/24,6:00 AM"),
        ("date,time", "20240513,600"),
        ("date,hour", "13/05/2024,6"),
        ("year,month,day,hour,minute", "2024,5,13,6,0"),
        ("年月日時", "2024年5月13日6時"),
        ("time", "240513/0600"),
    ],
)
def test_every_spelling_gives_the_same_time(times, header, row):
    assert time_labels(times(header, row)) == ["2024-05-13T06:00"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["time", "2024-05-12 24:00"], ["2024-05-13"]),
        (["date,hour", "2024-05-12,24"], ["2024-05-13"]),
        (["date", "01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["date", "01/02/2024", "01/13/2024"], ["2024-01-02", "2024-01-13"]),
        (["year,month", "2024,5"], ["2024-05-01"]),
        (["date", "2024-05", "2024-06"], ["2024-05-01", "2024-06-01"]),
        (["year", "1991"], ["1991-01-01"]),
        (["month", "1", "12"], ["1", "12"]),
        (["sampled", "2024-05-01", "2024-05-02"], ["2024-05-01", "2024-05-02"]),
    ],
)
def test_days_months_and_years(times, rows, expected):
    assert time_labels(times(*rows)) == expected


def test_an_ambiguous_date_is_not_guessed(times):
    with pytest.raises(InputError, match="--date-order"):
        times("date", "01/02/2024", "02/02/2024")
    assert times("date", "01/02/2024", date_order="dmy") == np.datetime64("2024-02-01")


@pytest.mark.parametrize("text", ["06:00", "soon", "2024-13-45", "2024-05-13 06:00 JST"])
def test_what_is_no_time_is_named(times, text):
    with pytest.raises(InputError, match=r"t\.csv, line 3.*is not a time"):
        times("time", "2024-05-13 05:00", text)


def test_a_spreadsheets_day_numbers_are_not_taken_for_plain_numbers(times):
    with pytest.raises(InputError, match="'45415' in column 'date' looks like a spreadsheet's day number"):
        times("date", "45415", "45416.5")
