"""Map grids, raster files and terrain, and the coasts, borders and towns that maps show."""
