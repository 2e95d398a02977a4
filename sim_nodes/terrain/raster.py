"""Height maps on disk, read a window at a time."""

import math
import warnings
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array

_BLOCK_CACHE_MB = 64
_MOST_PIXELS_ACROSS = 2048  # a wider window is thinned as it is read
_DRIVERS = ["GTiff", "PNG", "PDS", "PDS4", "ISIS3"]
_HIGHEST = 1e8  # m: beyond any planet's radius, so a fill value that the file does not declare


class Raster:
    """Bilinear heights, with the map's centre at the origin and NaN where there are no data."""

    def __init__(self, path: Path, pixel_size: float | None, scale: float | None) -> None:
        self._path = path
        try:
            quiet = warnings.catch_warnings(category=NotGeoreferencedWarning, action="ignore")
            with rasterio.Env(), quiet:
                self._file = rasterio.io.DatasetReader(str(path), driver=_DRIVERS)
                self._to_pixels = np.linalg.inv(self._pixel_axes(pixel_size))
        except RasterioError as error:
            raise InputError(f"{path}: not a GeoTIFF, PDS or PNG height map: {error}") from None
        if self._file.count >= 3 and self._file.dtypes[0] == "uint8":
            raise InputError(f"{path}: is a colour picture, not a height map")
        if self._file.driver == "PNG" and scale is None and self._file.scales[0] == 1:
            raise InputError(
                f"{path}: a PNG has no unit of height: give terrain.scale, m per level"
            )
        self._scale = scale or self._file.scales[0]
        self._datum = 0.0
        self._datum = self._centre_height()

    def _pixel_axes(self, pixel_size: float | None) -> Array:
        """Return the matrix from (column, row) steps to (east, north) metres."""
        if pixel_size:
            return np.diag([pixel_size, -pixel_size])
        t, crs = self._file.transform, self._file.crs
        if t.is_identity:
            raise InputError(f"{self._path}: has no pixel size: give terrain.pixel_size, m")
        if crs and crs.is_geographic:
            raise InputError(
                f"{self._path}: its coordinates are in degrees. Project it to metres with "
                "`gdalwarp -t_srs`, or give terrain.pixel_size if its pixels are square"
            )
        metres = crs.linear_units_factor[1] if crs and crs.is_projected else 1.0
        return np.array([[t.a, t.b], [t.d, t.e]]) * metres

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Its west, south, east and north edges, m."""
        east, north = (
            abs(np.linalg.inv(self._to_pixels)) @ (self._file.width - 1, self._file.height - 1) / 2
        )
        return -east, -north, east, north

    def _centre_height(self) -> float:
        """Return the height at the centre or, if that is a hole, the map's median."""
        centre = float(self(np.zeros(1), np.zeros(1))[0])
        if math.isfinite(centre):
            return centre
        whole = self._read(Window(0, 0, self._file.width, self._file.height))
        if np.isnan(whole).all():
            raise InputError(f"{self._path}: has no data at all")
        return float(np.nanmedian(whole))

    def _read(self, window: Window) -> Array:
        shape = [min(side, _MOST_PIXELS_ACROSS) for side in (window.height, window.width)]
        try:
            with rasterio.Env(GDAL_CACHEMAX=_BLOCK_CACHE_MB * 2**20):
                stored = self._file.read(1, window=window, masked=True, out_shape=tuple(shape))
        except RasterioError as error:
            raise InputError(f"{self._path}: cannot be read: {error}") from None
        heights = stored.astype(float).filled(np.nan) * self._scale
        return np.where(abs(heights) < _HIGHEST, heights - self._datum, np.nan)

    def __call__(self, x: Array, y: Array) -> Array:
        size = np.array([[self._file.width], [self._file.height]])
        pixels = self._to_pixels @ np.stack([x.ravel(), y.ravel()]) + (size - 1) / 2
        inside = ((pixels >= 0) & (pixels <= size - 1)).all(axis=0)
        heights = np.full(x.size, np.nan)
        if inside.any():
            pixels = pixels[:, inside]
            first = np.floor(pixels.min(axis=1, keepdims=True)).astype(int)
            span = np.ceil(pixels.max(axis=1, keepdims=True)).astype(int) - first + 1
            block = self._read(Window(*first.ravel(), *span.ravel()))
            at = (pixels - first + 0.5) * np.array(block.shape)[::-1, None] / span - 0.5
            heights[inside] = _bilinear(block, at[1], at[0])
        return heights.reshape(x.shape)


def _bilinear(block: Array, rows: Array, columns: Array) -> Array:
    rows = rows.clip(0, block.shape[0] - 1)
    columns = columns.clip(0, block.shape[1] - 1)
    top = np.floor(rows).astype(int)
    bottom = np.ceil(rows).astype(int)
    left = np.floor(columns).astype(int)
    right = np.ceil(columns).astype(int)
    upper = block[top, left] + (columns - left) * (block[top, right] - block[top, left])
    lower = block[bottom, left] + (columns - left) * (block[bottom, right] - block[bottom, left])
    return np.asarray(upper + (rows - top) * (lower - upper))
