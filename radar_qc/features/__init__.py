"""Features of each cell of a sweep: one module for each family."""
