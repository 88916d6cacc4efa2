"""Where things lie in a UF record. Indices count 16-bit words from 0; the positions stored in a file count from 1."""

from typing import Final

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Words = NDArray[np.int16]
Indices = NDArray[np.int64]

WORD: Final = np.dtype(">i2")
MISSING = -32768
MAX_RECORD = 32767  # words
ANGLE_SCALE = 64
BLANK = 0x2020
METRES_A_MICROSECOND = 299.792458  # of pulse width, in the sample depth, as RSL and Py-ART count it
SOURCE = b"radar-qc source "  # opens a local-use header that holds the radar's identifiers
# Marks of our own, in the field header.
PADDED = "NG"  # as the threshold field: the threshold is the number of gates scanned, and the rest are padding
REPLACED = "QR"  # as the threshold field: the values are cleaned ones, and the threshold names the field with its own
MALFUNCTION = "MF"  # as QP's edit code: the radar reported a fault during the sweep
SHIFTED = "rqc-utc"  # as the generating facility: utc_offset has been taken off the times
PARTIAL = "PT"  # as QR's edit code: the volume was incomplete


class Mandatory:
    SIZE = 45
    MAGIC, LENGTH, OPTIONAL_AT, LOCAL_AT, DATA_AT, RECORD, VOLUME, RAY, PART, SWEEP = range(10)
    RADAR_NAME, SITE_NAME = slice(10, 14), slice(14, 18)
    LATITUDE, LONGITUDE, ALTITUDE = slice(18, 21), slice(21, 24), 24
    YEAR, TIME, ZONE = 25, slice(25, 31), 31
    AZIMUTH, ELEVATION, MODE, FIXED_ANGLE, SCAN_RATE = range(32, 37)
    MADE_ON, GENERATOR, MISSING = slice(37, 40), slice(40, 44), 44
    TEXT = (0, *range(10, 18), 31, *range(40, 44))


class Optional:
    SIZE = 14
    TEXT = (*range(4), *range(9, 13))


class DataHeader:
    SIZE = 3  # then a name and a position for each field
    RAY_RECORDS = 1  # between the numbers of fields in the ray and in the record


class FieldHeader:
    SIZE, VELOCITY_SIZE, MAX_SIZE = 19, 21, 32
    GATES_AT, SCALE, FIRST_KM, FIRST_M, SPACING, COUNT = range(6)
    GEOMETRY, THRESHOLD = slice(2, 5), slice(13, 15)
    SAMPLE_DEPTH, BEAM_WIDTHS, POLARISATION, WAVELENGTH = 6, slice(7, 9), 10, 11
    EDIT_CODE, PRT, BITS, NYQUIST, FLAGGED = range(16, 21)
    TEXT = (13, 16)


def runs(words: Words, size: int) -> Words:
    """A view whose row i is the `size` words from i on, to get or set many headers at once, with bounds checked."""
    return as_strided(words, (max(len(words) - size + 1, 0), size), words.strides * 2)


def to_words(text: str, size: int) -> Words:
    return np.frombuffer(text.encode("latin-1", "replace")[: 2 * size].ljust(2 * size), WORD)


def to_word(text: str) -> int:
    return int(to_words(text, 1)[0])


def to_text(words: Words) -> str:
    return np.asarray(words, WORD).tobytes().decode("latin-1").strip("\0 ")
