"""Rain on a map grid from cleaned volumes, and its merging with gauges."""
