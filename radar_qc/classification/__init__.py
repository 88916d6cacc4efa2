"""From features to a verdict on each bin: networks, rules, the ground map and filling."""
