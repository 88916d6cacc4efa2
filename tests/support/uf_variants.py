"""The ways in which real UF files differ, each as rays and the bytes that hold them."""

import bz2
import gzip

from support.uf_builder import Block, block, build, rays


def _changed(change, **options):
    volume = rays(**options)
    change(volume)
    return volume, build(volume)


def _framed(**framing):
    return rays(), build(rays(), **framing)


def _lengthen(which):
    def change(volume):
        for ray in volume[which]:
            for each in ray.blocks:
                each.values += [40, 41]

    return change


def _rescale(volume):
    for each in volume[1].blocks + volume[6].blocks:
        each.scale, each.extra = 10, (165, 1) if each.extra else ()


def _drop_velocity(volume):
    for ray in volume[4:]:
        ray.blocks.pop()


def _renumber(volume):
    for ray in volume:
        ray.sweep -= 1


def _one_optional_header(volume):
    for ray in volume[1:]:
        ray.optional = False


VARIANTS = {
    "plain": _framed(),
    "bare": _framed(marker=0),
    "2-byte markers": _framed(marker=2),
    "little-endian": _framed(order="<"),
    "little-endian and bare": _framed(order="<", marker=0),
    "little-endian markers": _framed(marker_order="<"),
    "gzip": (rays(), gzip.compress(build(rays()))),
    "gzip in two members": (rays(), gzip.compress(build(rays())[:99]) + gzip.compress(build(rays())[99:])),
    "bzip2": (rays(), bz2.compress(build(rays()))),
    "zeros at the end": (rays(), build(rays()) + bytes(1001)),
    "later sweep longer": _changed(_lengthen(slice(4, 8))),
    "later ray longer": _changed(_lengthen(slice(6, 7))),
    "one field shorter": _changed(lambda volume: [ray.blocks[2].values.pop() for ray in volume]),
    "field order changes": _changed(lambda volume: volume[2].blocks.reverse()),
    "field absent from a ray": _changed(lambda volume: volume[1].blocks.pop(0)),
    "field absent from the first ray": _changed(lambda volume: volume[0].blocks.pop(1)),
    "field absent from a sweep": _changed(_drop_velocity),
    "field of no gates": _changed(lambda volume: volume[3].blocks.append(Block("SW", []))),
    "scale changes": _changed(_rescale),
    "missing value changes": _changed(lambda volume: setattr(volume[5], "missing", -9999)),
    "split rays": _changed(len, parts=[2, 1]),
    "split rays with whole tables": _changed(len, parts=[1, 2], whole_table=True),
    "sweeps from 0": _changed(_renumber),
    "long optional header": _changed(len, more_optional=(7, 8, 9), local=(1, 2)),
    "no optional header": _changed(len, optional=False),
    "one optional header": _changed(_one_optional_header),
    "local-use header": _changed(len, local=("AZ", 640)),
    "thresholds": _changed(lambda volume: [setattr(ray.blocks[0], "threshold", ("SQ", 30)) for ray in volume]),
    "no scan rate": _changed(len, rate=-32768),
    "full-circle mode": _changed(len, mode=8),
    "power field": _changed(
        lambda volume: [ray.blocks.append(block("SD", extra=(1, 2, 3, 4, 5, 6))) for ray in volume]
    ),
}
