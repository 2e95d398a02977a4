"""What users write to describe a scene, and the octrees that it becomes."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Triple, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.material import Impedance, Material
from sim_nodes.haptics.geometry.octomap import read_octomap
from sim_nodes.haptics.geometry.octree import Octree
from sim_nodes.haptics.geometry.scans import closed_triangles, cloud_surface
from sim_nodes.haptics.geometry.sources import (
    Ball,
    Boulder,
    Box,
    CloudFile,
    Cylinder,
    File,
    Grid,
    HeightMap,
    Placed,
    Polyhedron,
    ScaledFile,
    ground_surface,
    read_points,
)
from sim_nodes.haptics.geometry.surface import (
    Surface,
    box_surface,
    cell_surface,
    read_mesh,
    rock_surface,
    sphere_surface,
)


class MaterialRegion(Box):
    """A box of another material, along the scene's axes. A later one covers an earlier."""

    position: Triple = Field(description="of its centre in the scene, m")
    material: Material = Field(description="of the cubes whose centres it holds")


def cloud_octree(points: ArrayLike, resolution: float, material: Material) -> Octree:
    """Return an octree of one material, around the surface that some points sample."""

    def paint(centres: Array, _: float) -> tuple[Array, Array]:
        return np.zeros(len(centres), int), np.ones(len(centres), bool)

    return Octree(cloud_surface(points, resolution), resolution, [material], paint)


class SceneObject(Placed):
    """One solid, from exactly one source. Its shape may be cut by other objects."""

    box: Box | None = Field(None, description="a source: a solid box")
    rock: Boulder | None = Field(None, description="a source: a seeded boulder")
    sphere: Ball | None = Field(None, description="a source: a solid ball")
    cylinder: Cylinder | None = Field(None, description="a source: a cylinder or a cone")
    hull: Polyhedron | None = Field(None, description="a source: the convex hull of some points")
    mesh: ScaledFile | None = Field(None, description="a source: a mesh; any holes are covered")
    points: CloudFile | None = Field(None, description="a source: the surface that points sample")
    heightmap: HeightMap | None = Field(None, description="a source: ground from a height map")
    grid: Grid | None = Field(None, description="a source: ground from rows of heights")
    octomap: File | None = Field(None, description="a source: a .bt file, at its own resolution")
    resolution: float = number(0.002, 1e-5, 100, "side of the finest cubes, m")
    material: Material = Field(Material(), description="of every cube outside `regions`")
    regions: tuple[MaterialRegion, ...] = Field((), description="parts of other materials")
    union: "tuple[SceneObject, ...]" = Field((), description="objects joined to it, first")
    intersect: "tuple[SceneObject, ...]" = Field((), description="objects that it is cut down to")
    subtract: "tuple[SceneObject, ...]" = Field((), description="objects cut out of it, last")
    movable: Impedance | None = Field(None, description="lets it slide, against these on its shift")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self._need_one_of(
            "box",
            "rock",
            "sphere",
            "cylinder",
            "hull",
            "mesh",
            "points",
            "heightmap",
            "grid",
            "octomap",
        )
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
        if self.cylinder:
            return Surface.of(Hull.around(self.cylinder.corners()).triangles), self.resolution
        if self.hull:
            return Surface.of(Hull.around(np.array(self.hull.points)).triangles), self.resolution
        if self.mesh:
            mesh = read_mesh(self.mesh.file, self.mesh.scale)
            return Surface.of(closed_triangles(mesh)), self.resolution
        if self.points:
            return cloud_surface(
                read_points(self.points, self.position), self.resolution
            ), self.resolution
        if self.heightmap:
            return ground_surface(self.heightmap, self.resolution), self.resolution
        if self.grid:
            return self.grid.surface(), self.resolution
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

    def triangles(self) -> Array:
        """Return its own surface in the scene's frame, before other objects cut it."""
        return self._surface()[0].placed(self.rotation(), np.array(self.position)).triangles()

    def build(self, surface: Surface | None = None) -> Octree:
        """Return the object's octree, in the scene's frame.

        Args:
            surface: Its whole surface there, if that has been joined and cut already.
        """
        materials = [self.material, *(region.material for region in self.regions)]
        if surface:
            return Octree(surface, self.resolution, materials, self._paint)
        surface, resolution = self._surface()
        placed = surface.placed(self.rotation(), np.array(self.position))
        solid = Octree(placed, resolution, materials, self._paint)
        for other in self.union:
            solid |= other.build()
        for other in self.intersect:
            solid &= other.build()
        for other in self.subtract:
            solid -= other.build()
        return solid


class SceneFile(Config):
    """A scene for the bridge: a list of objects, alone or under `scene`."""

    scene: tuple[SceneObject, ...] = Field(description="the objects")
    origin: Triple = Field((0.0, 0.0, 0.0), description="where the master's centre is in it, m")
    scale: float = number(1.0, 0.01, 1000, "metres in the scene for each of the master's")
    yaw_deg: float = number(0.0, -360, 360, "of the master's axes in it")
    frame: str = Field("", description="TF frame that it is drawn in; else the bridge's own")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        return data if isinstance(data, Mapping) else {"scene": data}


def default_scene() -> tuple[SceneObject, ...]:
    """Return a rock on a floor 3 cm below the origin, which is left clear."""
    return (
        SceneObject(box=Box(size=(0.24, 0.24, 0.02)), position=(0, 0, -0.04), resolution=0.004),
        SceneObject(rock=Boulder(size=(0.06, 0.05, 0.04)), position=(0.045, 0, -0.025)),
    )
