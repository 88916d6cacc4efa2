import pytest

import radar_qc
from radar_qc import formats
from radar_qc.formats import datatree, radar
from radar_qc.volume import Moment
from support.uf_builder import Ray, block, build


@pytest.mark.parametrize("names", ["DZ ZD RO DP VE", "DB DR RX PH VT", "RE ZD RH DP VF"])
def test_a_uf_files_moments_are_found_by_every_way_in(saved, names):
    path = saved(build([Ray([block(name) for name in names.split()])] * 2))
    volumes = [
        formats.read_file(path),
        radar.from_radar(radar_qc.read_radar(path)),
        datatree.from_datatree(radar_qc.read_datatree(path)),
    ]
    wanted = {Moment.REFLECTIVITY, Moment.ZDR, Moment.RHOHV, Moment.PHIDP, Moment.VELOCITY}
    assert [set(volume.sweeps[0].moments) for volume in volumes] == [wanted] * 3
