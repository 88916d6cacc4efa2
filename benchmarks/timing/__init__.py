"""The parts of speed.py. Each takes an empty folder and yields rows of cells."""
