"""A task's geometry: convex parts for the true contacts, and octrees for the model."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from transforms3d.axangles import axangle2mat

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics import Material, Octree, SceneObject
from sim_nodes.haptics.geometry.surface import Surface, box_surface
from sim_nodes.haptics.geometry.tool import MAX_PARTS, ToolPart
from sim_nodes.master.simulated import Script
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.teleop.poses import pose_of, six
from sim_nodes.teleop.tasks.convex import convex_parts, exact_solid, triangles_of
from sim_nodes.teleop.tasks.task import Gripper, Task

WRIST_STIFFNESS = 10_000.0  # N/m
WRIST_DAMPING = 40.0  # N s/m
START = (0.0, 0.0, 0.01)  # of the tip, in our own tasks, m
PEG = (0.02, 0.02, 0.06)  # m
BALL = 0.012  # m across
HOLE_DEPTH = 0.02  # m
STROKE = 0.06  # m along x
PROBED = -0.02  # m, where the ground is believed to be
_COVER = (0.03, 0.06)  # m of soil on a buried rock
_CHAMFER = 0.003  # m
_BLOCK = 0.04  # m of it around the hole
_THICK = 0.02  # m under a surface or a hole
_POINT = 0.002  # m across, of the ball that stands for `tool: point`
_FINGER = (0.016, 0.006, 0.006)  # its width, its thickness, and its length below the pads, m
_LARGEST_HELD = 1.0  # m
_LARGEST_SOLID = 10.0  # m
_FLOOR = 1.2  # m across, of the model's ground


class Loose(NamedTuple):
    name: str
    parts: list[Array]  # in its own frame
    density: float  # kg/m³
    pose: Array  # at the start, 4 × 4


@contextlib.contextmanager
def _naming(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"task.{key}: {error}") from None


def _sized(parts: list[Array], most: float) -> list[Array]:
    if (size := np.ptp(np.vstack(parts), axis=0).max()) > most:
        raise InputError(
            f"is {size:.3g} m across, and may be {most:g}: for mm, give `scale: 0.001`"
        )
    return parts


def _box(size: Sequence[float], centre: Sequence[float]) -> Array:
    return np.unique(box_surface(np.array(size)).points, axis=0) + centre


def _ball(across: float) -> Array:
    """It has a corner at its very bottom, which is at the origin."""
    rings = [(math.sin(a), -math.cos(a)) for a in np.radians([20, 45, 90, 135])]
    turns = np.linspace(0, math.tau, 8, endpoint=False)
    points = [(r * math.cos(t), r * math.sin(t), z) for r, z in rings for t in turns]
    return np.add([(0, 0, -1), (0, 0, 1), *points], (0, 0, 1)) * across / 2


def _hole(clearance: float) -> SceneObject:
    inner = (PEG[0] + clearance) / 2
    across = 2 * (inner + _BLOCK)
    levels = ((inner, -_CHAMFER), (inner + 2 * _CHAMFER, _CHAMFER))
    funnel = [(x * half, y * half, z) for half, z in levels for x in (-1, 1) for y in (-1, 1)]
    block = {"size": (across, across, HOLE_DEPTH + _THICK)}
    shaft = {"box": {"size": (2 * inner, 2 * inner, 2 * HOLE_DEPTH)}}
    place = {"position": (0, 0, -(HOLE_DEPTH + _THICK) / 2)}
    return SceneObject.parse(
        {"box": block, "subtract": [shaft, {"hull": {"points": funnel}}]} | place
    )


def _slab(size: Sequence[float], centre: Sequence[float], resolution: float) -> SceneObject:
    return SceneObject.parse({"box": {"size": size}, "position": centre, "resolution": resolution})


def _tool_parts(part: ToolPart) -> list[Array]:
    item = SceneObject.parse({key: getattr(part, key) for key in part.model_fields_set})
    return _sized(convex_parts(exact_solid(item), MAX_PARTS), _LARGEST_HELD)


@dataclass(frozen=True)
class Layout:
    """Points are rows of (x, y, z), m. Those of the tool are in its own frame.

    Args:
        task: As the user wrote it.
        on_ground: Whether the solids stand on level ground, as they do beside a rover.
    """

    task: Task
    on_ground: bool = False

    @property
    def friction(self) -> float:
        return self.task.friction

    @property
    def gripper(self) -> Gripper | None:
        return self.task.gripper

    @property
    def surface_height(self) -> float:
        """At which the tool is expected to meet something, in our own tasks, m."""
        return PROBED if self.task.name.startswith("probing") else 0.0

    @cached_property
    def start(self) -> Array:
        """The tool's first pose."""
        if not self.task.path:
            return six(np.array(START))
        turn = Script(path=self.task.path).turns(np.zeros(1))[0]
        return pose_of(np.array(self.task.path[0].position), turn, np.zeros(6))

    @cached_property
    def tool(self) -> list[Array]:
        """The convex parts of the tool, or of a gripper's palm."""
        task = self.task
        if gripper := task.gripper:
            size = (_FINGER[0], gripper.width + 2 * _FINGER[1], 2 * _FINGER[1])
            return [_box(size, (0, 0, gripper.length + _FINGER[1]))]
        if task.name == "peg_in_hole":
            return [_box(PEG, (0, 0, PEG[2] / 2))]
        if not (task.tool and task.tool.parts):
            return [_ball(_POINT if task.tool else BALL)]
        with _naming("tool"):
            parts = [piece for part in task.tool.parts for piece in _tool_parts(part)]
            if len(parts) > MAX_PARTS:
                raise InputError(f"has over {MAX_PARTS} convex parts: simplify its mesh")
        return parts

    @cached_property
    def fingers(self) -> list[Array]:
        """Of an open gripper: first the one along +y."""
        if not (gripper := self.gripper):
            return []
        wide, thick, below = _FINGER
        size = (wide, thick, gripper.length + below)
        middle = (gripper.length - below) / 2
        return [_box(size, (0, side * (gripper.width + thick) / 2, middle)) for side in (1, -1)]

    @cached_property
    def tip(self) -> Array:
        """The point under its origin that is as low as the tool reaches."""
        return np.array([0.0, 0.0, min(part[:, 2].min() for part in self.tool + self.fingers)])

    @cached_property
    def _scene(self) -> tuple[SceneObject, ...]:
        if self.task.name == "peg_in_hole":
            return (_hole(self.task.clearance),)
        centre = (STROKE / 2, 0, self.surface_height - _THICK / 2)
        return self.task.scene or (_slab((3 * STROKE, 2 * STROKE, _THICK), centre, 0.01),)

    @cached_property
    def convex_solids(self) -> list[Array]:
        parts = []
        for index, item in enumerate(self._scene):
            with _naming(f"scene[{index}]"):
                parts += _sized(convex_parts(exact_solid(item)), _LARGEST_SOLID)
        return parts

    @cached_property
    def floor(self) -> float | None:
        """The height of the ground, which is at the solids' foot or else at zero."""
        if not self.on_ground:
            return None
        return min(min(float(part[:, 2].min()) for part in self.convex_solids), 0.0)

    @cached_property
    def loose(self) -> list[Loose]:
        bodies = []
        for name, body in self.task.loose.items():
            pose = placement(body.position, np.radians(body.rpy_deg))
            with _naming(f"loose.{name}"):
                solid = exact_solid(body)
                parts = _sized(convex_parts(solid, MAX_PARTS - 3), _LARGEST_HELD)
            own = [(points - pose[:3, 3]) @ pose[:3, :3] for points in parts]
            bodies.append(Loose(name, own, body.mass / solid.volume(), pose))
        return bodies

    @cached_property
    def octrees(self) -> list[Octree]:
        """What the hand feels. Where no material is given, it is as stiff as the wrist."""
        rigid = Material(
            mass=0, damping=WRIST_DAMPING, stiffness=WRIST_STIFFNESS, friction=self.friction
        )
        items = [*(self.task.model or self._scene)]
        if self.floor is not None:
            items.append(_slab((_FLOOR, _FLOOR, 0.1), (0, 0, self.floor - 0.05), 0.05))
        solids = []
        for item in items:
            if "material" not in item.model_fields_set:
                item = item.model_copy(update={"material": rigid})
            cut = item.union or item.intersect or item.subtract
            exact = cut and not (item.points or item.octomap)
            solids.append(
                item.build(Surface.of(triangles_of(exact_solid(item))) if exact else None)
            )
        return solids

    def cover(self, seed: int) -> float:
        """Return the depth of soil on the solids, m."""
        if self.task.name != "probing_buried":
            return 0.0
        return np.random.default_rng([seed, 8]).uniform(*_COVER)

    def real_pose(self, seed: int) -> Array:
        """Return the transform from where the solids are believed to be to where they are.

        Our hole is misplaced sideways, our surfaces in height, and your solids in any direction.
        """
        task = self.task
        random = np.random.default_rng([seed, 5])
        tilt, error = random.uniform(0, math.tau, 2)
        pivot = np.array([0.0, 0.0, self.surface_height])
        way = np.array([math.cos(error), math.sin(error), 0.0])
        if task.name == "own":
            rise = 0.0 if self.on_ground else random.uniform(-1, 1)
            way = np.append(way[:2] * math.sqrt(1 - rise**2), rise)
            corners = np.vstack(self.convex_solids)
            pivot = (corners.min(axis=0) + corners.max(axis=0)) / 2
        elif task.name != "peg_in_hole":
            way = np.array([0.0, 0.0, math.copysign(1, math.sin(error))])
        pose = placement(pivot + task.model_error * way - (0, 0, self.cover(seed)))
        pose[:3, :3] = axangle2mat((math.cos(tilt), math.sin(tilt), 0), math.radians(task.tilt_deg))
        return pose @ placement(-pivot)
