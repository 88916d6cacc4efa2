"""Plumbing that knows nothing of radars."""
