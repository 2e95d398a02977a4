"""What the arm is to do. The frame has z up, and its origin where the work is believed to be."""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, ValidationInfo
from transforms3d.axangles import axangle2mat

from sim_nodes.core.config import Config, number
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.urdf.shapes import placement

PEG = (0.02, 0.02, 0.06)  # m
BALL = 0.012  # m across
HOLE_DEPTH = 0.02  # m
STROKE = 0.06  # m along x
_PROBED = -0.02  # m, where the ground is believed to be
_COVER = (0.03, 0.06)  # m of soil on a buried rock
_CHAMFER = 0.003  # m
_BLOCK = 0.04  # m of it around the hole
_THICK = 0.02  # m under a surface or a hole


class Cuboid(NamedTuple):
    """A box."""

    size: tuple[float, float, float]
    pose: Array  # 4 × 4, of its centre


class Task(Config):
    """A square peg of 20 mm goes into a hole 20 mm deep, with a chamfer of 3 mm. Or a ball follows
    a plane for 60 mm. Or it probes a rock, which is bare or under 3 to 6 cm of `dry_sand`. The seed
    draws the directions of the tilt and of the error.
    """

    name: Literal["peg_in_hole", "surface_following", "probing", "probing_buried"] = Field(
        "peg_in_hole", description="which"
    )
    clearance: float = number(0.0007, 1e-4, 0.01, "by which the hole is wider than the peg, m")
    tilt_deg: float = number(3.0, 0, 30, "of the real solids, which the model does not know")
    model_error: float = number(0.001, 0, 0.02, "by which they are not where the model has them, m")
    friction: float = number(0.3, 0.01, 2, "between the tool and them")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        return {"name": data} if isinstance(data, str) else data

    @property
    def has_peg(self) -> bool:
        return self.name == "peg_in_hole"

    @property
    def has_stroke(self) -> bool:
        return self.name == "surface_following"

    @property
    def ground(self) -> float:
        """The height at which the tool is expected to meet something, m."""
        return 0.0 if self.has_peg or self.has_stroke else _PROBED

    def cover(self, seed: int) -> float:
        """Return the depth of soil on the solids, m."""
        if self.name != "probing_buried":
            return 0.0
        return np.random.default_rng([seed, 8]).uniform(*_COVER)

    def real_pose(self, seed: int) -> Array:
        """Return where the solids are. A hole is misplaced sideways, and a surface in height."""
        tilt, error = np.random.default_rng([seed, 5]).uniform(0, math.tau, 2)
        sideways = (math.cos(error), math.sin(error), 0)
        way = sideways if self.has_peg else (0, 0, math.copysign(1, math.sin(error)))
        pose = placement(self.model_error * np.array(way))
        pose[2, 3] += self.ground - self.cover(seed)
        pose[:3, :3] = axangle2mat((math.cos(tilt), math.sin(tilt), 0), math.radians(self.tilt_deg))
        return pose

    def solids(self, pose: Array) -> list[Cuboid]:
        boxes = self._hole() if self.has_peg else self._plane()
        return [Cuboid(size, pose @ own) for size, own in boxes]

    def _plane(self) -> list[Cuboid]:
        return [Cuboid((3 * STROKE, 2 * STROKE, _THICK), placement((STROKE / 2, 0, -_THICK / 2)))]

    def _hole(self) -> list[Cuboid]:
        inner = (PEG[0] + self.clearance) / 2
        across = 2 * (inner + _BLOCK)
        low = HOLE_DEPTH - _CHAMFER
        rim = _BLOCK - _CHAMFER
        bevel = _CHAMFER * math.sqrt(2)
        side = [
            Cuboid((_BLOCK, across, low), placement((inner + _BLOCK / 2, 0, -_CHAMFER - low / 2))),
            Cuboid(
                (rim, across, _CHAMFER), placement((inner + _CHAMFER + rim / 2, 0, -_CHAMFER / 2))
            ),
            Cuboid(
                (bevel, across, bevel),
                placement((inner + _CHAMFER, 0, -_CHAMFER), (0, math.pi / 4, 0)),
            ),
        ]
        quarters = [placement(rpy=(0, 0, quarter * math.pi / 2)) for quarter in range(4)]
        bottom = Cuboid((across, across, _THICK), placement((0, 0, -HOLE_DEPTH - _THICK / 2)))
        return [bottom, *(Cuboid(size, turn @ own) for turn in quarters for size, own in side)]
