"""UF files made word by word, sharing no code with the product, and a stand-in for cleaning."""

import struct
from dataclasses import dataclass, field

import numpy as np

from radar_qc.cleaned import NO_PROBABILITY, Cleaned, CleanedSweep, Reason
from radar_qc.volume import Moment

MISSING = -32768


@dataclass
class Block:
    name: str
    values: list  # None where missing
    scale: int = 100
    first: tuple = (2, 125)  # km, m
    spacing: int = 250
    extra: tuple = ()
    threshold: tuple = ("  ", MISSING)


@dataclass
class Ray:
    blocks: list
    azimuth: float = 0
    elevation: float = 0.5
    sweep: int = 1
    mode: int = 1
    time: tuple = (23, 9, 16, 17, 6, 2)
    missing: int = MISSING
    rate: int = 18 * 64
    optional: bool = True
    more_optional: tuple = ()
    local: tuple = ()
    zone: str = "UT"
    parts: list = field(default_factory=list)  # the number of fields in each record, if the ray is split
    whole_table: bool = False  # each record's table also lists the fields of the others


def block(name, offset=0, gates=6, **options):
    return Block(name, [None, *(offset + 2.5 * gate for gate in range(gates - 1))], **options)


def rays(sweeps=2, count=4, names=("DZ", "CZ", "VR"), **options):
    """A small volume in which every ray and field has values of its own."""
    return [
        Ray(
            [
                block(name, 10 * kind + ray - sweep, extra=(1650, 1) if name == "VR" else ())
                for kind, name in enumerate(names)
            ],
            **{"azimuth": 360 * ray / count, "elevation": 0.5 + sweep, "sweep": sweep + 1} | options,
        )
        for sweep in range(sweeps)
        for ray in range(count)
    ]


def expected(some_rays, name, gates=None):
    rows = [next((block.values for block in ray.blocks if block.name == name), []) for ray in some_rays]
    gates = gates or max(map(len, rows))
    return np.array([row + [None] * (gates - len(row)) for row in rows], np.float32)


def build(all_rays, marker=4, order=">", marker_order=None):
    out = b""
    for number, ray in enumerate(all_rays, 1):
        blocks = iter(ray.blocks)
        for part, size in enumerate(ray.parts or [len(ray.blocks)], 1):
            record = _record(ray, number, part, [next(blocks) for _ in range(size)], order)
            length = (
                len(record).to_bytes(marker, "big" if (marker_order or order) == ">" else "little") if marker else b""
            )
            out += length + record + length
    return out


def _record(ray, number, part, blocks, order):
    def pack(*items):
        return b"".join(item.encode() if isinstance(item, str) else struct.pack(f"{order}h", item) for item in items)

    optional = pack("PROJECT1", 0, 0, 17, 6, 0, "TAPE0001", 1, *ray.more_optional) if ray.optional else b""
    local_at = 46 + len(optional) // 2
    data_at = local_at + len(ray.local)
    listed = ray.blocks if ray.whole_table else blocks
    at, table, body = data_at + 3 + 2 * len(listed), b"", b""
    for each in listed:
        table += pack(each.name, at if each in blocks else 0)
        if each in blocks:
            size = 19 + len(each.extra)
            body += pack(at + size, each.scale, *each.first, each.spacing, len(each.values), 300, 64, 64, 1, 0, 685)
            body += pack(35, *each.threshold, 100, "ED", 1600, 16, *each.extra)
            body += pack(*(ray.missing if value is None else round(value * each.scale) for value in each.values))
            at += size + len(each.values)
    angles = round(ray.azimuth * 64), round(ray.elevation * 64)
    mandatory = pack("UF", at - 1, 46, local_at, data_at, number, 7, number, part, ray.sweep, "HARDWARE", "Testsite")
    mandatory += pack(36, 29, 1728, -97, -35, -2496, 214, *ray.time, ray.zone, *angles, ray.mode)
    mandatory += pack(angles[ray.mode != 3], ray.rate, 23, 9, 17, "BUILDER1", ray.missing)
    return mandatory + optional + pack(*ray.local, len(ray.blocks), len(ray.parts) or 1, len(blocks)) + table + body


def records(data):
    """The words of each record of a big-endian file with 4-byte markers."""
    at = 0
    while at < len(data):
        size = int.from_bytes(data[at : at + 4])
        assert data[at : at + 4] == data[at + 4 + size : at + 8 + size]
        yield np.frombuffer(data, ">i2", size // 2, at + 4)
        at += size + 8


def blocks_of(record):
    """Each field's header and gates."""
    table = record[record[4] - 1 :]
    found = {}
    for entry in range(table[2]):
        header = record[table[4 + 2 * entry] - 1 :]
        first = header[0] - 1
        name = table[3 + 2 * entry : 4 + 2 * entry].tobytes().decode()
        found[name] = record[table[4 + 2 * entry] - 1 : first], record[first : first + header[5]]
    return found


def cut_below(volume, dbz=5):
    """A Cleaned in which whatever is weaker than `dbz` is removed."""

    def clean(field):
        values = field.decode()
        kept, echo = values >= dbz, ~np.isnan(values)
        probability = np.select([kept, echo], [93, 7], NO_PROBABILITY).astype(np.uint8)
        reason = np.select([kept, echo], [Reason.PRECIPITATION, Reason.SPECKLE]).astype(np.uint8)
        return CleanedSweep(field.gates, np.where(kept, values, np.float32(np.nan)), probability, reason)

    fields = (sweep.field(Moment.REFLECTIVITY) for sweep in volume.sweeps)
    return Cleaned(volume, [field and clean(field) for field in fields])
