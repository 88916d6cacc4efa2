"""The service: feeds, store, worker, metrics and dashboard."""
