import tarfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from radar_qc.stations.wet_delay import saturation_pressure

HEIGHTS = np.arange(0, 16_001, 50.0)
ISOTHERMAL = pd.DataFrame(
    {
        "pressure": 1000 * np.exp(-HEIGHTS / 8000),
        "height": HEIGHTS,
        "temperature": 280.0,
        "e": 9 * np.exp(-HEIGHTS / 2000),
    }
)


@pytest.mark.parametrize("step", [1, -1])
def test_integration_matches_the_closed_form(command, step):
    ISOTHERMAL[::step].to_csv("up.csv", index=False)
    command("wet-delay up.csv --out out.csv")
    expected = 1e-3 * (22.1 / 280 + 3.739e5 / 280**2) * 9 * 2000
    assert pd.read_csv("out.csv").zwd_mm[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        (ISOTHERMAL[:60], "humidity ends at"),
        (ISOTHERMAL.eval("height = height / 1000"), "height in m"),
        (ISOTHERMAL.eval("pressure = pressure * 100"), "pressure in hPa"),
        (ISOTHERMAL.rename(columns={"temperature": "Temp (°F)"}), "280.0 is not a possible temperature in degF"),
        (pd.concat([ISOTHERMAL] * 2), "one ascent"),
        (ISOTHERMAL.assign(e=ISOTHERMAL.e.mask((HEIGHTS > 0) & (HEIGHTS < 3000))), "no humidity from 1000 to 687"),
        (ISOTHERMAL.assign(e=ISOTHERMAL.e.mask(HEIGHTS < 500)), "from the ground"),
    ],
)
def test_a_bad_sounding_is_named_and_the_rest_are_done(command, levels, cause):
    levels.to_csv("bad.csv", index=False)
    ISOTHERMAL.to_csv("good.csv", index=False)
    said = command("wet-delay bad.csv good.csv --out out.csv", status=1).err
    assert "bad.csv" in said
    assert cause in said
    assert list(pd.read_csv("out.csv").file) == ["good.csv"]


@pytest.mark.parametrize(("model", "expected"), [("hopfield", 110.65), ("saastamoinen", 115.22)])
@pytest.mark.parametrize(
    "text", ["P0,T0,h0,e0\n1000,293.15,100,11.685", "p;Temp;elev;RH\n1000;20;100;50", "p,t,h,td\n1000,20,100,9.27"]
)
def test_formulas_from_any_measure_of_humidity(command, tmp_path, text, model, expected):
    (tmp_path / "s.csv").write_text(text)
    command("wet-delay --surface s.csv --out out.csv --model", model)
    assert pd.read_csv("out.csv").zwd_mm[0] == pytest.approx(expected, abs=0.05)


def test_real_soundings_to_a_model_to_a_map(command, data, tmp_path):
    folder = data / "stations/soundings"
    reference = pd.read_csv(folder / "zwd_derived.csv").set_index("file").zwd_mm
    with tarfile.open(folder / "sars_hail.tar.xz") as archive:
        for member in archive:
            if (name := member.name.rpartition("/")[2]) in reference.index[::8]:
                (tmp_path / name).write_bytes(archive.extractfile(member).read())
    files = [*sorted(tmp_path.iterdir()), folder / "oun_uwyo.html"]
    command("wet-delay", *files, "--out z.csv --positions", folder / "stations.csv")
    found = pd.read_csv("z.csv").set_index("file")
    assert_allclose(found.zwd_mm[:-1], reference[found.index[:-1]], atol=0.6)
    assert found.iloc[-1][["station", "pressure_hpa", "height_m"]].tolist() == ["OUN", 966, 345]

    command("wet-delay --surface z.csv --model network --out n.csv --train z.csv")
    learned = pd.read_csv("n.csv")
    assert np.std(learned.zwd_network_mm - learned.zwd_mm) < 35
    assert "hopfield" in command("wet-delay --train z.csv --compare").out
    mapping = "interpolate z.csv --value zwd_mm --x lon --y lat --out z.tif"
    assert "no time has 3 stations" in command(mapping, status=1).err
    assert "longitude and latitude" in command(mapping, "--time none").out


def test_units_in_the_headings_are_honoured(command, tmp_path):
    (tmp_path / "s.csv").write_text("Pressure (inHg),Temp (°F),elev_ft,Dewpoint (°F)\n29.53,68,328.08,48.69\n")
    command("wet-delay --surface s.csv --out out.csv --model hopfield")
    assert pd.read_csv("out.csv").zwd_mm[0] == pytest.approx(110.65, abs=0.05)


def test_a_dewpoint_above_the_temperature_is_refused(command, tmp_path):
    (tmp_path / "s.csv").write_text("p,t,h,td\n1000,20,100,20.3\n1000,10,100,20\n")
    assert "line 3: the dewpoint is above" in command("wet-delay --surface s.csv --out out.csv", status=1).err


def test_igra_has_many_soundings_and_a_bad_one_spoils_no_other(command, tmp_path):
    def ascent(hour, levels):
        header = f"#USM00072357 2010 06 01 {hour:02} 2303 {len(levels):4} ncdc6301 ncdc6301  351808  -974378\n"
        heights = np.where(np.arange(len(levels)) % 2, -9999, levels.height)  # as at significant levels
        humidity = 1000 * levels.e / saturation_pressure(280.15)
        rows = zip(100 * levels.pressure, heights, humidity, strict=True)
        return header + "".join(f"20 -9999 {p:6.0f}B{z:5.0f}B   70B{rh:5.0f} -9999 -9999 -9999\n" for p, z, rh in rows)

    (tmp_path / "igra.txt").write_text(ascent(0, ISOTHERMAL[:30]) + ascent(12, ISOTHERMAL))
    assert "igra.txt 2010-06-01T00:00: humidity ends" in command("wet-delay igra.txt --out o.csv", status=1).err
    [found] = pd.read_csv("o.csv").itertuples()
    assert (found.station, found.time, found.lon, found.lat) == ("USM00072357", "2010-06-01T12:00", -97.4378, 35.1808)
    assert found.zwd_mm == pytest.approx(1e-3 * (22.1 / 280.15 + 3.739e5 / 280.15**2) * 9 * 2000, rel=3e-3)
