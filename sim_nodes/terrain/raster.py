"""Height maps on disk, read a window at a time."""

import contextlib
import math
import warnings
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.terrain.georeference import Location, Projection, georeference
from sim_nodes.terrain.height_units import ADVICE, check_slopes, declared_scale, label_beside
from sim_nodes.terrain.numpy_map import NumpyMap
from sim_nodes.terrain.pixels import interpolate, locate

_BLOCK_CACHE_MB = 64
_MOST_PIXELS_ACROSS = 2048  # a wider window is thinned as it is read
_SAMPLE_ACROSS = 256  # pixels in which a map is searched for colour, and its slopes are checked
_GREY = 2  # levels by which a grey picture's channels may differ
_PICTURES = ("PNG", "BMP", "JPEG", "GIF", "PNM", "WEBP")
# GDAL's clients of web services, with which a small local file could call any host.
_REMOTE = ("WMS", "WMTS", "WCS", "HTTP", "EEDAI", "DAAS", "PLMOSAIC", "NGW", "OGCAPI", "STACIT")
_FILLS = (-9999.0, -32767.0, -32768.0, -99999.0)
_HIGHEST = 1e8  # m: beyond any planet's radius, so a fill value that the file does not declare


def _as_floats(levels: Array) -> Array:
    """Turn the usual marks of a hole into NaN, whether or not a file declares them."""
    if levels.dtype.kind == "i" and levels.itemsize > 1:
        return np.where(levels == np.iinfo(levels.dtype).min, np.nan, levels)
    if levels.dtype.kind != "f":
        return levels.astype(float)
    return np.where(np.isin(levels, _FILLS), np.nan, levels.astype(float))


def _open(path: Path, env: rasterio.Env) -> rasterio.io.DatasetReader:
    if path.suffix.lower() == ".npy":
        return NumpyMap(path)
    local = [driver for driver in env.drivers() if driver not in _REMOTE]
    label = label_beside(path)
    if label and path.suffix.lower() != ".jp2":
        path = label
    file = rasterio.io.DatasetReader(str(path), driver=local)
    if label and file.transform.is_identity:
        file = rasterio.io.DatasetReader(str(label), driver=local)
    if not file.count:
        raise InputError("has several grids, or none: take one out with `gdal_translate`")
    return file


class Raster:
    """Bilinear heights, with the map's centre at the origin and NaN where there are no data."""

    def __init__(self, path: Path, pixel_size: float | None, scale: float | None) -> None:
        self._path = path
        self.location: Location | None = None
        try:
            with rasterio.Env() as env, warnings.catch_warnings():
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                self._file = _open(path, env)
                axes = self._pixel_axes(pixel_size)
                self._to_pixels = np.linalg.inv(axes)
                self._datum = 0.0
                self._set_scale(scale, np.linalg.norm(axes, axis=0)[::-1])
        except RasterioError as error:
            raise InputError(f"{path}: not a height map that GDAL opens: {error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self.pixel_size = float(np.linalg.norm(axes, axis=0).max())
        self._datum = self._centre_height()

    def _set_scale(self, given: float | None, spacing: Array) -> None:
        if self._is_coloured():
            raise InputError("is a colour picture, not a height map")
        if given:
            self._scale = given
            return
        if self._file.driver in _PICTURES and self._file.scales[0] == 1:
            raise InputError(f"a picture has no unit of height: {ADVICE}")
        self._scale, has_unit = declared_scale(self._file)
        sample = self._read(Window(0, 0, self._file.width, self._file.height), _SAMPLE_ACROSS)
        if min(sample.shape) > 1:
            check_slopes(sample, spacing * self._file.shape / sample.shape, has_unit)

    def _is_coloured(self) -> bool:
        if ColorInterp.palette in self._file.colorinterp:
            return any(
                max(abs(band - level) for band in (red, green, blue)) > _GREY
                for level, (red, green, blue, _) in self._file.colormap(1).items()
            )
        if ColorInterp.blue not in self._file.colorinterp:
            return False
        shape = [min(side, _SAMPLE_ACROSS) for side in self._file.shape]
        bands = self._file.read((1, 2, 3), out_shape=(3, *shape))
        return bool(np.ptp(bands, axis=0).max() > _GREY * (257 if bands.itemsize > 1 else 1))

    def _pixel_axes(self, pixel_size: float | None) -> Array:
        """Return the matrix from (column, row) steps to (east, north) metres."""
        bare = self._file.transform.is_identity
        if pixel_size:
            with contextlib.suppress(InputError):
                self.location = georeference(self._file)[1]
            steps = np.diag([1, -1]) if bare else np.reshape(self._file.transform, (3, 3))[:2, :2]
            return np.asarray(pixel_size * steps / np.linalg.norm(steps, axis=0))
        if bare:
            raise InputError("has no pixel size: give terrain.pixel_size, m")
        axes, self.location = georeference(self._file)
        return axes

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Its west, south, east and north edges, m."""
        east, north = (
            abs(np.linalg.inv(self._to_pixels)) @ (self._file.width - 1, self._file.height - 1) / 2
        )
        return -east, -north, east, north

    @property
    def projection(self) -> Projection | None:
        """Of a map that says where it is."""
        if not self.location:
            return None
        grid = np.reshape(self._file.transform, (3, 3))[:2]
        middle = grid @ (self._file.width / 2, self._file.height / 2, 1)
        return Projection(self._file.crs, np.column_stack([grid[:, :2] @ self._to_pixels, middle]))

    def overview_around(self, inner: "Raster") -> tuple[Array, Array]:
        """Return its `overview` in the axes of a map that it surrounds, and level with that."""
        ours, theirs = self.projection, inner.projection
        if not (ours and theirs):
            raise InputError(f"{self._path}: as a horizon, it and the map both need a projection")
        shares = np.mgrid[-0.9:0.9:7j, -0.9:0.9:7j].reshape(2, -1).T
        places = shares * inner.extent[2:]
        here = ours.from_degrees(theirs.to_degrees(places))
        gaps = inner(*places.T) - self(*here.T)
        if np.isnan(gaps).all():
            raise InputError(f"{self._path}: as a horizon, it must cover the map")
        between = np.linalg.lstsq(
            np.column_stack([places, np.ones(len(places))]), here, rcond=None
        )[0]
        to_pixels, heights = self.overview()
        return to_pixels @ np.vstack([between.T, (0, 0, 1)]), heights + np.nanmedian(gaps)

    def _centre_height(self) -> float:
        """Return the height at the centre or, if that is a hole, the map's median."""
        centre = float(self(np.zeros(1), np.zeros(1))[0])
        if math.isfinite(centre):
            return centre
        whole = self._read(Window(0, 0, self._file.width, self._file.height))
        if np.isnan(whole).all():
            raise InputError(f"{self._path}: has no data at all")
        return float(np.nanmedian(whole))

    def _read(self, window: Window, most_across: int = _MOST_PIXELS_ACROSS) -> Array:
        shape = [min(side, most_across) for side in (window.height, window.width)]
        try:
            with rasterio.Env(GDAL_CACHEMAX=_BLOCK_CACHE_MB * 2**20):
                stored = self._file.read(1, window=window, masked=True, out_shape=tuple(shape))
        except RasterioError:
            raise InputError(f"{self._path.name} cannot be read: it may be cut short") from None
        heights = np.where(stored.mask, np.nan, _as_floats(stored.data)) * self._scale
        return np.where(abs(heights) < _HIGHEST, heights - self._datum, np.nan)

    def patch(self, box: tuple[float, float, float, float]) -> tuple[Array, Array] | None:
        """Return the matrix from (x, y, 1) to (column, row), and the pixels that it counts in.

        They are those of a box, or of its middle if that has too many. Off the map there are none.
        """
        size = np.array([self._file.width, self._file.height])
        corners = self._to_pixels @ [np.repeat(box[::2], 2), np.tile(box[1::2], 2)]
        middle = corners.mean(axis=1) + (size - 1) / 2
        half = np.minimum(np.ptp(corners, axis=1) / 2, _MOST_PIXELS_ACROSS / 2 - 2)
        first, end = (
            np.floor(edge).astype(int).clip(0, size) for edge in (middle - half, middle + half + 2)
        )
        if (end - first).min() < 2:
            return None
        block = self._read(Window(*first, *(end - first)))
        return np.column_stack([self._to_pixels, (size - 1) / 2 - first]), block

    def overview(self) -> tuple[Array, Array]:
        """Return what `patch` does, for the whole map, thinned if it is large."""
        size = np.array([self._file.width, self._file.height])
        block = self._read(Window(0, 0, *size))
        thinning = block.shape[::-1] / size
        centre = (np.array(block.shape[::-1]) - 1) / 2
        return np.column_stack([thinning[:, None] * self._to_pixels, centre]), block

    def __call__(self, x: Array, y: Array) -> Array:
        size = np.array([self._file.width, self._file.height])
        pixels = np.empty((x.size, 2))
        bounds = locate(self._to_pixels, size, x.ravel(), y.ravel(), pixels)
        heights = np.full(x.size, np.nan)
        if bounds[0] <= bounds[2]:
            column, row = map(math.floor, bounds[:2])
            spans = math.ceil(bounds[2]) - column + 1, math.ceil(bounds[3]) - row + 1
            block = self._read(Window(column, row, *spans))
            interpolate(block, (column, row), spans, pixels, heights)
        return heights.reshape(x.shape)
