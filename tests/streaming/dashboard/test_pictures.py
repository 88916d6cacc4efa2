"""What the page is given must be what the service did."""

import json
import shutil

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from radar_qc.classification.explain import ground_layer
from radar_qc.cleaned import Reason
from radar_qc.pipeline import step
from radar_qc.settings import Settings
from radar_qc_streaming.dashboard.planes import dbz_codes, legend
from support import feeds
from support.pages import Web


def path_of(web, result):
    web.network_when(lambda network: result.id in [radar["latest"] for radar in network["radars"]])
    return f"/api/radars/{result.radar}/volumes/{result.id}"


def test_each_reasons_colour_shows_on_the_dark_page_and_on_white_paper():
    for reason in json.loads(legend())["reasons"].values():
        luminance = np.array(to_rgb(reason["colour"])) ** 2.2 @ (0.2126, 0.7152, 0.0722)
        assert (luminance + 0.05) / 0.05 > 3, reason  # WCAG's contrast ratio
        assert 1.05 / (luminance + 0.05) > 1.5, reason


def test_the_ground_map_the_preview_and_a_volume_whose_state_is_gone(site):
    web = Web(site.serve("--port", 0, RADAR_QC_KEEP_STATES=2))
    for index in range(7):
        site.drop(f"{index}.uf", feeds.radar(0, rain=False).uf(feeds.scan_time(index)))
        results = site.wait_for(index + 1)
    last, deployment = path_of(web, results[-1]), site.deployment
    ground = web.sweep(f"{last}/ground")["ground"]
    assert ground.any()
    assert np.array_equal(
        ground,
        dbz_codes(ground_layer(deployment.volume(results[-1]), deployment.state_used(results[-1]).knowledge.ground, 0)),
    )

    assert np.array_equal(
        web.sweep(f"{last}/sweep")["quality"], deployment.cleaned(results[-1]).sweeps[0].quality.index
    )

    old = last.replace(results[-1].id, results[1].id)
    state = deployment.state(deployment.manifests()[results[1].radar])
    anew = step(deployment.volume(results[1]), state, Settings(), learn=False).cleaned.sweeps[1]
    assert np.array_equal(web.sweep(f"{old}/sweep?today=1&elevation=1.4")["reason"], anew.reason)
    assert not np.array_equal(web.sweep(f"{old}/sweep?elevation=1.4")["reason"], anew.reason)
    assert b"no longer kept" in web.request(f"{old}/bin?index=0&azimuth=1&range_km=9").body


@pytest.mark.parametrize("pattern", ["series-helchteren/20200207130000.*", "nexrad/KLIX*"])
def test_a_bin_is_explained_as_it_was_published_though_the_input_had_parts_or_another_format(site, data, pattern):
    for path in (data / "radar" / "originals").glob(pattern):
        shutil.copy(path, site.inbox)
    web = Web(site.serve("--port", 0, RADAR_QC_PART_WAIT_SECONDS=1))
    volume = path_of(web, site.wait_for(1)[0])
    sweep = web.sweep(f"{volume}/sweep")
    rays, gates = np.nonzero(sweep["reason"])
    for ray, gate in np.random.default_rng(0).choice(np.c_[rays, gates], 3):
        bearings = np.flatnonzero(np.array(sweep["ray_at"]) == ray)
        azimuth, range_km = (bearings[len(bearings) // 2] + 0.5) / 10, sweep["first_km"] + gate * sweep["spacing_km"]
        told = web.json(f"{volume}/bin?index={sweep['index']}&azimuth={azimuth}&range_km={range_km}")
        assert Reason[told["reason"].upper()] == sweep["reason"][ray, gate]
        assert round(100 * told["probability"]) == sweep["probability"][ray, gate]
        assert (sweep["before"][ray, gate] / 2 - 32) in [
            pytest.approx(value, abs=0.3) for value in told["values"].values()
        ]
