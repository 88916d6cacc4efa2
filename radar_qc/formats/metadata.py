"""What a file and the settings say of the radar itself: its position, identifiers and hardware."""

import re
from dataclasses import replace
from typing import Any

from radar_qc.settings import Settings
from radar_qc.volume import POSSIBLE, Instrument, Site, Volume

LOCAL_TIME = "its times are marked as local, and are taken for UTC until utc_offset is set"
SHIFTED = "radar_qc_shifted_to_utc"  # an attribute of a file whose times have had utc_offset taken off
SPEED_OF_LIGHT = 299_792_458.0  # m/s
_OF_SITE = ("latitude", "longitude", "altitude_m")
_OF_INSTRUMENT = ("wavelength_cm", "beam_width")
_OF_SWEEP = ("prt_s", "pulse_width_us")
NAMES = frozenset({*_OF_SITE, *_OF_INSTRUMENT, *_OF_SWEEP, "identifiers"})


def parse_source(text: str) -> dict[str, str]:
    """The identifiers in ODIM's what/source.

    >>> parse_source("WMO:06475; NOD:behel,PLC:")
    {'WMO': '06475', 'NOD': 'behel'}
    """
    pairs = (item.partition(":") for item in re.split("[,;]", text))
    return {key.strip().upper(): value.strip() for key, _, value in pairs if value.strip()}


def site_name(identifiers: dict[str, str]) -> str:
    """The WMO number comes first: it is the one identifier that a radar's files have in common."""
    if identifiers.get("WMO", "").strip("0"):
        return f"WMO {identifiers['WMO'].zfill(5)}"
    return next((identifiers[key] for key in ("NOD", "RAD", "PLC", "WIGOS") if key in identifiers), "")


def wavelength_cm(frequency_hz: float | None) -> float | None:
    """The wavelength in cm, c / f.

    >>> round(wavelength_cm(5.6e9), 2)
    5.35
    """
    return 100 * SPEED_OF_LIGHT / frequency_hz if frequency_hz else None


def prt_s(prf_hz: float | None) -> float | None:
    """The pulse repetition time in seconds, 1 / PRF."""
    return 1 / prf_hz if prf_hz else None


def possible(name: str, value: float | None) -> float | None:
    """The value, unless it is a missing code or otherwise out of any radar's range."""
    least, most = POSSIBLE[name]
    return float(value) if value is not None and least <= value <= most else None


def without_impossible(volume: Volume) -> Volume:
    """The volume with None, or no altitude, in place of what cannot be true."""
    instrument = Instrument(**_possible_of(volume.instrument, _OF_INSTRUMENT))
    sweeps = [replace(sweep, **_possible_of(sweep, _OF_SWEEP)) for sweep in volume.sweeps]
    volume = replace(volume, instrument=instrument, sweeps=sweeps)
    if possible("altitude_m", volume.site.altitude_m) is not None:
        return volume
    site = replace(volume.site, altitude_m=0.0, has_altitude=False)
    return replace(volume, site=site, overridden=volume.overridden | {"altitude_m"})


def with_settings(volume: Volume, settings: Settings) -> Volume:
    """The volume with what the settings supply, and a note on whatever of its position is still unknown."""
    of_site, of_instrument, of_sweep = (_given(settings, names) for names in (_OF_SITE, _OF_INSTRUMENT, _OF_SWEEP))
    if identifiers := parse_source(settings.identifiers or "") | ({"PLC": settings.place} if settings.place else {}):
        of_site["identifiers"] = parse_source(volume.site.odim_source) | identifiers
    site = replace(volume.site, **of_site, has_altitude=volume.site.has_altitude or "altitude_m" in of_site)
    return replace(
        volume,
        site=site,
        instrument=replace(volume.instrument, **of_instrument),
        sweeps=[replace(sweep, **of_sweep) for sweep in volume.sweeps],
        overridden=volume.overridden.union(of_site, of_instrument, of_sweep),
        notes=volume.notes + _unknown(site),
    )


def _unknown(site: Site) -> tuple[str, ...]:
    if not site.has_position:
        return ("the radar's position is unknown; the settings latitude, longitude and altitude_m give it",)
    return () if site.has_altitude else ("the radar's altitude is unknown; the setting altitude_m gives it",)


def _possible_of(holder: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: possible(name, getattr(holder, name)) for name in names}


def _given(settings: Settings, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(settings, name)) is not None}
