import numpy as np
import rasterio


def write_tile(path, heights, west, north, cell, crs="EPSG:4326"):
    place = rasterio.Affine(cell, 0, west, 0, -cell, north)
    with rasterio.open(path, "w", "GTiff", *heights.shape[::-1], 1, crs, place, "float32") as file:
        file.write(heights.astype(np.float32), 1)
    return path
