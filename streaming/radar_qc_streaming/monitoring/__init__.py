"""How a service shows itself: recent history, metrics, health and the HTTP server."""
