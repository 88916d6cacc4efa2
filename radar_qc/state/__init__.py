"""What is remembered of each radar, and where it is kept."""
