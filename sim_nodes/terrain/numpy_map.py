"""A height map in a NumPy file, whose first row is the northern one."""

from pathlib import Path

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from sim_nodes.core.errors import InputError


class NumpyMap:
    """As much of rasterio's dataset as `Raster` uses. The file is mapped, and not loaded."""

    driver = "NumPy"
    crs = None
    transform = Affine.identity()
    scales = (1.0,)
    units = (None,)
    colorinterp = ()

    def __init__(self, path: Path) -> None:
        try:
            self._levels = levels = np.load(path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise InputError(f"not a NumPy array: {error}") from None
        if levels.ndim != 2 or levels.dtype.kind not in "fiu" or min(levels.shape) < 2:
            raise InputError(f"must be a 2-D array of numbers, not {levels.dtype} {levels.shape}")
        self.name = str(path)
        self.shape = self.height, self.width = levels.shape

    def read(
        self, band: int, window: Window, masked: bool, out_shape: tuple[int, int]
    ) -> np.ma.MaskedArray:
        """Return a window's nearest pixels to a grid of this shape."""
        picks = (
            first + ((np.arange(count) + 0.5) * (end - first) / count).astype(int)
            for (first, end), count in zip(window.toranges(), out_shape, strict=True)
        )
        return np.ma.masked_array(self._levels[np.ix_(*picks)])
