"""Real files through the real cleaning."""

import numpy as np
import pyart
import pytest
import xradar

import radar_qc
from radar_qc import formats
from radar_qc.cleaned import FIRST_REMOVED, Reason
from radar_qc.formats import datatree, radar
from radar_qc.formats.odim.circle import find_rows
from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState
from support.interchange import CFRADIAL, NEXRAD, ODIM, RAINBOW, SIGMET, order_of

OMKOI = "uf/20230916170602.uf.gz"


def clean(volume):
    return step(volume, SiteState(), Settings(), learn=False).cleaned


def reasons(cleaned):
    """In an order that no format changes."""
    pairs = sorted(
        zip(cleaned.volume.sweeps, cleaned.sweeps, strict=True),
        key=lambda pair: (round(pair[0].fixed_angle, 2), pair[0].time.min()),
    )
    return np.concatenate([result.reason[order_of(sweep)].ravel() for sweep, result in pairs if result])


@pytest.mark.parametrize("name", [*ODIM, *CFRADIAL, *NEXRAD, SIGMET, RAINBOW, OMKOI])
def test_a_scan_is_cleaned_and_gives_the_same_mask_in_any_format(originals, name):
    cleaned = clean(formats.read_file(originals / name))
    expected = reasons(cleaned)
    assert (expected >= FIRST_REMOVED).any() and not (expected == Reason.UNJUDGED).any()
    overlaps = any(len(find_rows(sweep).rays) != len(sweep.azimuth) for sweep in cleaned.volume.sweeps)
    for format in ["cfradial"] if overlaps else ["odim", "cfradial"]:  # ODIM holds exactly one turn
        again = clean(formats.read(formats.write(cleaned, Settings(format=format))))
        assert (format, np.count_nonzero(reasons(again) != expected)) == (format, 0)


@pytest.mark.parametrize("name", [ODIM[9], SIGMET, OMKOI])
def test_a_radar_and_a_tree_give_the_same_mask_as_the_file(originals, name):
    volume = formats.read_file(originals / name)
    expected = reasons(clean(volume))
    for again in (radar.from_radar(radar.to_radar(volume)), datatree.from_datatree(datatree.to_datatree(volume))):
        assert (again.format, np.count_nonzero(reasons(clean(formats.configure(again, Settings()))) != expected)) == (
            again.format,
            0,
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "engine"), [(ODIM[7], "odim"), (ODIM[8], "odim"), (CFRADIAL[0], "cfradial1")])
def test_the_libraries_own_objects_get_the_files_verdicts(originals, name, engine):
    path = str(originals / name)
    expected = reasons(clean(formats.read_file(path)))
    given = (pyart.aux_io.read_odim_h5 if engine == "odim" else pyart.io.read)(path)
    tree = getattr(xradar.io, f"open_{engine}_datatree")(path)
    for volume in (radar.from_radar(radar_qc.clean(given)), datatree.from_datatree(radar_qc.clean(tree))):
        differing = (reasons(formats.stored_cleaning(volume)) >= FIRST_REMOVED) != (expected >= FIRST_REMOVED)
        assert differing.sum() <= 0.005 * np.count_nonzero(expected)
