"""Height maps, written as GeoTIFF."""

import numpy as np
import rasterio
from rasterio.transform import Affine

ROWS, COLUMNS = np.mgrid[:41, :41]


LEVELS = (1000 + 10 * COLUMNS - 20 * ROWS).astype("uint16")  # rises to the east and to the north


NORTH_UP = Affine(2, 0, 5e5, 0, -2, 4e6)


def write(path, heights, driver="GTiff", scale=None, unit=None, **options):
    size = {
        "height": heights.shape[0],
        "width": heights.shape[1],
        "count": 1,
        "dtype": heights.dtype,
    }
    with rasterio.open(path, "w", driver=driver, **size, **options) as file:
        if scale:
            file.scales, file.offsets = (scale,), (-4500,)
        if unit:
            file.units = (unit,)
        file.write(heights, 1)
    return path
