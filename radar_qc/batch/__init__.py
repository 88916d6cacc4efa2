"""Cleaning many files into a folder."""
