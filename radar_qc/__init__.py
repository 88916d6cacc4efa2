"""Weather-radar quality control."""
