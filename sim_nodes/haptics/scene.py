"""What users write to describe a scene, and the octrees that it becomes."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, ValidationInfo, model_validator
from transforms3d.euler import euler2mat

from sim_nodes.config import Config, InputFile, Triple, number
from sim_nodes.errors import InputError
from sim_nodes.haptics.builder import refuse_too_fine
from sim_nodes.haptics.material import Impedance, Material
from sim_nodes.haptics.octomap import read_octomap
from sim_nodes.haptics.octree import Octree
from sim_nodes.haptics.surface import (
    MAX_MESH_BYTES,
    Surface,
    box_surface,
    cell_surface,
    height_surface,
    read_mesh,
    rock_surface,
    sphere_surface,
)
from sim_nodes.jit import Array
from sim_nodes.terrain import Terrain, TerrainConfig

_MOST_HEIGHTS = 500  # across a height map


class Box(Config):
    """A box centred on its origin."""

    size: Triple = Field(description="m")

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

    radius: float = number(..., 1e-4, 1e3, "m")


class File(Config):
    file: InputFile = Field(description="path, relative to the file that names it")


class ScaledFile(File):
    """A mesh or a point cloud, in a format that trimesh reads (STL, OBJ, PLY, XYZ and others)."""

    scale: float = number(1.0, 1e-9, 1e6, "metres per unit of the file: 0.001 for millimetres")


class HeightMap(Box):
    """The solid under a patch of terrain. `size` is its length, its width and its depth."""

    terrain: TerrainConfig = Field(description="as for the rover, without its rocks")
    centre: tuple[float, float] = Field((0.0, 0.0), description="of the patch on the map, m")


class Placed(Config):
    position: Triple = Field((0.0, 0.0, 0.0), description="m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="about fixed x, y and z")

    def rotation(self) -> Array:
        return euler2mat(*np.radians(self.rpy_deg))

    def _need_one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise InputError(f"needs exactly one of {', '.join(keys)}")


class MaterialRegion(Box):
    """A box of another material, along the scene's axes. A later one covers an earlier."""

    position: Triple = Field(description="of its centre in the scene, m")
    material: Material = Field(description="of the cubes whose centres it holds")


def cloud_surface(points: ArrayLike, resolution: float) -> Surface:
    """Return the outside of the cubes that hold a point. Points that are not finite are dropped."""
    rows = np.asarray(points, float).reshape(-1, 3)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        raise InputError("the point cloud has no finite points")
    refuse_too_fine(0, resolution, 2 * float(np.abs(rows).max()))
    return cell_surface(np.floor(rows / resolution).astype(np.int64), resolution)


def cloud_octree(points: ArrayLike, resolution: float, material: Material) -> Octree:
    """Return an octree of one material, filled wherever a cube holds a point."""

    def paint(centres: Array, _: float) -> tuple[Array, Array]:
        return np.zeros(len(centres), int), np.ones(len(centres), bool)

    return Octree(cloud_surface(points, resolution), resolution, [material], paint)


def _read_points(source: ScaledFile) -> Array:
    import trimesh

    if source.file.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"{source.file}: a point cloud may have at most {MAX_MESH_BYTES} bytes")
    try:
        loaded: Any = trimesh.load(source.file)
        return np.asarray(loaded.vertices) * source.scale
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise InputError(f"{source.file}: not a readable point cloud: {error}") from None


def _ground(patch: HeightMap, resolution: float) -> Surface:
    spans = [
        (side / 2, min(round(side / resolution), _MOST_HEIGHTS) + 2) for side in patch.size[:2]
    ]
    x, y = (np.linspace(-reach, reach, count) for reach, count in spans)
    x, y = x + patch.centre[0], y + patch.centre[1]
    heights = Terrain(patch.terrain).height(x[:, None], y)
    if np.isnan(heights).any():
        raise InputError("heightmap: the patch reaches past the map's edge, or into a hole")
    return height_surface(x, y, heights, patch.size[2])


class SceneObject(Placed):
    """One solid, from exactly one source. Its shape may be cut by other objects."""

    box: Box | None = Field(None, description="a source")
    rock: Boulder | None = Field(None, description="a source")
    sphere: Ball | None = Field(None, description="a source")
    mesh: ScaledFile | None = Field(None, description="a source: a watertight mesh")
    points: ScaledFile | None = Field(None, description="a source: fills each cube with a point")
    heightmap: HeightMap | None = Field(None, description="a source")
    octomap: File | None = Field(None, description="a source: a .bt file, at its own resolution")
    resolution: float = number(0.002, 1e-5, 100, "side of the finest cubes, m")
    material: Material = Field(Material(), description="of every cube outside `regions`")
    regions: tuple[MaterialRegion, ...] = Field((), description="parts of other materials")
    union: tuple["SceneObject", ...] = Field((), description="objects joined to it, first")
    intersect: tuple["SceneObject", ...] = Field((), description="objects that it is cut down to")
    subtract: tuple["SceneObject", ...] = Field((), description="objects cut out of it, last")
    movable: Impedance | None = Field(None, description="lets it slide, against these on its shift")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self._need_one_of("box", "rock", "sphere", "mesh", "points", "heightmap", "octomap")
        if self.movable and self.movable.mass <= 0:
            raise InputError("movable.mass: must be above 0")
        return self

    def _surface(self) -> tuple[Surface, float]:
        if self.box:
            return box_surface(np.array(self.box.size)), self.resolution
        if self.rock:
            return rock_surface(np.array(self.rock.size), self.rock.seed), self.resolution
        if self.sphere:
            return sphere_surface(self.sphere.radius), self.resolution
        if self.mesh:
            return Surface.of(
                np.array(read_mesh(self.mesh.file, self.mesh.scale).triangles)
            ), self.resolution
        if self.points:
            return cloud_surface(_read_points(self.points), self.resolution), self.resolution
        if self.heightmap:
            return _ground(self.heightmap, self.resolution), self.resolution
        assert self.octomap
        found = read_octomap(self.octomap.file)
        return cell_surface(found.cells(), found.resolution), found.resolution

    def _paint(self, centres: Array, half: float) -> tuple[Array, Array]:
        material = np.zeros(len(centres), int)
        uniform = np.ones(len(centres), bool)
        for index, region in enumerate(self.regions, 1):
            outside = (abs(centres - region.position) - np.array(region.size) / 2).max(axis=1)
            material[outside <= 0] = index
            uniform &= abs(outside) >= half * 0.999
        return material, uniform

    def build(self) -> Octree:
        """Return the object's octree, in the scene's frame."""
        surface, resolution = self._surface()
        materials = [self.material, *(region.material for region in self.regions)]
        placed = surface.placed(self.rotation(), np.array(self.position))
        solid = Octree(placed, resolution, materials, self._paint)
        operations = itertools.chain(
            ((Octree.__or__, other) for other in self.union),
            ((Octree.__and__, other) for other in self.intersect),
            ((Octree.__sub__, other) for other in self.subtract),
        )
        return functools.reduce(
            lambda tree, step: step[0](tree, step[1].build()), operations, solid
        )


class SceneFile(Config):
    """A scene for the bridge: a list of objects, alone or under `scene`."""

    scene: tuple[SceneObject, ...] = Field(description="the objects")
    origin: Triple = Field((0.0, 0.0, 0.0), description="where the master's centre is in it, m")
    scale: float = number(1.0, 0.01, 1000, "metres in the scene for each of the master's")
    frame: str = Field("", description="TF frame that it is drawn in; else the bridge's own")

    @classmethod
    def expand(cls, data: Any, info: ValidationInfo) -> Any:
        return data if isinstance(data, Mapping) else {"scene": data}


def default_scene() -> tuple[SceneObject, ...]:
    """Return a rock on a floor 3 cm below the origin, which is left clear."""
    return (
        SceneObject(box=Box(size=(0.24, 0.24, 0.02)), position=(0, 0, -0.04), resolution=0.004),
        SceneObject(rock=Boulder(size=(0.06, 0.05, 0.04)), position=(0.045, 0, -0.025)),
    )
