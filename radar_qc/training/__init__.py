"""Fitting a model from labelled volumes."""
