"""Numerics on plain arrays: this package knows no radar, file or broker."""
