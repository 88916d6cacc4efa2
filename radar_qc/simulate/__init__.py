"""A simulated radar, for the demo and for tests. No skill figure comes from it."""

from radar_qc.simulate.radar import START, SimulatedRadar

__all__ = ["START", "SimulatedRadar"]
