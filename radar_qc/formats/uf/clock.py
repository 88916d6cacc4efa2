"""The six words of a ray's time, to and from seconds since 1970."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats.uf.layout import Indices, Words
from radar_qc.formats.uf.records import refuse

_DAY = 86_400


def to_seconds(words: Words, record: Indices) -> NDArray[np.float64]:
    """Years may have four digits or two, or count from 1900 or 2000; 24:00:00 is the next midnight."""
    year, month, day, hour, minute, second = words.T.astype(np.int64)
    year = year + np.where(year < 70, 2000, np.where(year < 200, 1900, 0))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (days < months + 1) & (day >= 1)
    for value, least, most in ((year, 1900, 2200), (month, 1, 12), (hour, 0, 24), (minute, 0, 59), (second, 0, 60)):
        valid &= (least <= value) & (value <= most)
    refuse(~valid, lambda i: "{}-{:02}-{:02} {:02}:{:02}:{:02} is not a time".format(*words[i]), record)
    return (days.astype(np.int64) * _DAY + hour * 3600 + minute * 60 + second).astype(np.float64)


def to_words(seconds: NDArray[np.float64]) -> Words:
    """The year has two digits where every reader takes those rightly, and otherwise four."""
    days, rest = np.divmod(np.floor(seconds).astype(np.int64), _DAY)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64) + 1970 * 12, 12)
    day = days - months.astype("datetime64[D]").astype(np.int64)
    year = np.where((year >= 2000) & (year < 2070), year - 2000, year)
    return np.column_stack([year, month + 1, day + 1, rest // 3600, rest // 60 % 60, rest % 60]).astype(np.int16)
