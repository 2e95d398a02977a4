"""The shapes and files that a solid can come from."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, model_validator
from transforms3d.euler import euler2mat
from typing_extensions import Self

from sim_nodes.core.config import Config, InputFile, Triple, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.meshes import MAX_MESH_BYTES
from sim_nodes.haptics.geometry.surface import (
    Surface,
    height_surface,
)
from sim_nodes.haptics.geometry.text_cloud import SUFFIXES, read_text_cloud
from sim_nodes.terrain import Terrain, TerrainConfig

_MOST_POINTS = 20_000_000
_SURVEYED = 1000.0  # m from the origin, beyond which a cloud is in survey coordinates
_MOST_HEIGHTS = 500  # across a height map


class Box(Config):
    """A box centred on its origin."""

    size: Triple = Field(description="length, width and height, m")

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if not all(1e-5 <= side <= 1e4 for side in self.size):
            raise InputError("size: each side must be from 1e-05 to 10000")
        return self


class Boulder(Box):
    """A convex rock that fills a box."""

    seed: int = number(0, 0, 2**31 - 1, "of its shape")


class Ball(Config):
    """A sphere centred on its origin, made of 320 facets."""

    radius: float = number(..., 1e-4, 1e3, "of the ball, m")


class Cylinder(Config):
    """A cylinder centred on its origin, along its z, with 24 sides. A cone if its radii differ."""

    radius: float = number(..., 1e-5, 1e3, "at its bottom, to its corners, m")
    length: float = number(..., 1e-5, 1e4, "m")
    top_radius: float | None = number(None, 1e-5, 1e3, "m; else `radius`")

    def corners(self) -> Array:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False) + np.pi / 24
        ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(24)])
        top = (0, 0, self.length / 2)
        return np.vstack([self.radius * ring - top, (self.top_radius or self.radius) * ring + top])


class Polyhedron(Config):
    """The convex hull of some points."""

    points: tuple[Triple, ...] = Field(
        min_length=4, max_length=1000, description="[x, y, z] each, m"
    )


class File(Config):
    file: InputFile = Field(description="path, relative to the file that names it")


class ScaledFile(File):
    """A mesh, in a format that trimesh reads, such as STL, OBJ or PLY."""

    scale: float = number(1.0, 1e-9, 1e6, "metres per unit of the file: 0.001 for millimetres")


class CloudFile(ScaledFile):
    """A point cloud: PCD, LAS, LAZ, PLY, or text such as XYZ, PTS or CSV."""

    origin: tuple[float, float, float] | None = Field(
        None, description="the file's point that is put at zero; else its middle, if over 1 km away"
    )


class HeightMap(Box):
    """The solid under a patch of terrain. `size` is its length, its width and its depth."""

    terrain: TerrainConfig = Field(description="as for the rover, without its rocks")
    centre: tuple[float, float] = Field((0.0, 0.0), description="of the patch on the map, m")


class Grid(Config):
    """The solid under a grid of heights, as a depth camera's map gives them."""

    cell: float = number(..., 1e-4, 100, "between neighbours, from its origin along x and y, m")
    heights: tuple[tuple[float, ...], ...] = Field(description="a row for each x, m")
    depth: float | None = number(None, 1e-4, 1e3, "below its lowest height, m; else 5 cells")

    @model_validator(mode="after")
    def _is_a_rectangle(self) -> Self:
        widths = {len(row) for row in self.heights}
        if len(widths) != 1 or not 2 <= min(*widths, len(self.heights)) <= _MOST_HEIGHTS:
            raise InputError(f"heights: needs 2 to {_MOST_HEIGHTS} rows that are equally long")
        return self

    def surface(self) -> Surface:
        x, y = (self.cell * np.arange(count) for count in np.shape(self.heights))
        return height_surface(x, y, np.array(self.heights), self.depth or 5 * self.cell)


class Placed(Config):
    position: Triple = Field((0.0, 0.0, 0.0), description="of its origin, m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="about fixed x, y and z")

    def rotation(self) -> Array:
        return euler2mat(*np.radians(self.rpy_deg))

    def _need_one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise InputError(f"needs exactly one of {', '.join(keys)}")


def _load_points(path: Path, in_metres: bool) -> Array:
    if path.suffix.lower() in (".las", ".laz"):
        import laspy

        with laspy.open(path) as file:
            if file.header.point_count > _MOST_POINTS:
                raise InputError(f"it has over {_MOST_POINTS} points")
            return np.asarray(file.read().xyz)
    if path.suffix.lower() == ".pcd":
        from pypcd4.pypcd4 import PointCloud

        return np.asarray(PointCloud.from_path(path).numpy(("x", "y", "z")), float)
    if path.suffix.lower() in SUFFIXES:
        return read_text_cloud(path, in_metres)
    import trimesh

    loaded: Any = trimesh.load(path)
    return np.asarray(loaded.vertices)


def read_points(source: CloudFile, position: Triple) -> Array:
    """Return them in metres. A survey's are centred, unless the object's `position` does that."""
    if source.file.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"{source.file}: a point cloud may have at most {MAX_MESH_BYTES} bytes")
    try:
        points = _load_points(source.file, source.scale == 1)
    except Exception as error:  # each reader fails in its own way
        raise InputError(f"{source.file}: not a readable point cloud: {error}") from None
    points = (points[np.isfinite(points).all(axis=1)] - (source.origin or 0)) * source.scale
    if len(points) and not source.origin:
        middle = np.append(
            (points.min(axis=0) + points.max(axis=0))[:2] / 2, np.median(points[:, 2])
        )
        if np.linalg.norm(middle + position) > max(_SURVEYED, np.ptp(points, axis=0).max()):
            return np.asarray(points - middle)
    return np.asarray(points)


def ground_surface(patch: HeightMap, resolution: float) -> Surface:
    spans = [
        (side / 2, min(round(side / resolution), _MOST_HEIGHTS) + 2) for side in patch.size[:2]
    ]
    x, y = (np.linspace(-reach, reach, count) for reach, count in spans)
    x = x + patch.centre[0]
    y = y + patch.centre[1]
    heights = Terrain(patch.terrain).height(x[:, None], y)
    if np.isnan(heights).any():
        raise InputError("heightmap: the patch reaches past the map's edge, or into a hole")
    return height_surface(x, y, heights, patch.size[2])
