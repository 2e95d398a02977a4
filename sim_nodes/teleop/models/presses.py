"""What a press tells of the ground: where its surface is, how stiff, and what lies under it."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import Array

_ONSET = 0.3  # N
_STRIDE = 0.004  # m of travel after which the slope of force over travel is taken
_RISE = 3.0  # or N of force
_ASIDE = 0.02  # m from a press, where another begins
_HARDER = 4.0  # times the surface's stiffness, from which something else has been met
_STRAIGHT = 0.7  # the least cosine between a press and its force; else it is a drag


class Touch(NamedTuple):
    point: Array  # on the surface
    stiffness: float  # N/m
    bed_depth: float = 0.0  # of something harder, m
    bed_stiffness: float = 0.0


class Presses:
    """Follows the tool's place and force. The slope of one over the other is a stiffness, and
    where that line meets zero force is a surface.
    """

    def __init__(self) -> None:
        self._mark: tuple[Array, float] | None = None
        self._touch: Touch | None = None
        self._peak = 0.0

    @property
    def known(self) -> bool:
        """Whether the present press has found a surface."""
        return self._touch is not None

    def observe(self, tip: Array, force: Array) -> Touch | None:
        """Return what the present press has found, whenever there is more to say."""
        size = math.hypot(*force)
        touch = self._touch
        left = touch and (tip[2] > touch.point[2] or math.dist(tip[:2], touch.point[:2]) > _ASIDE)
        if size < _ONSET and (left or not touch):
            self._touch = None
            self._peak = 0.0
        if size < max(_ONSET, self._peak):  # soil that has been pressed is stiff up to that force
            self._mark = None
            return None
        place, before = self._mark = self._mark or (tip, size)
        normal = force / size
        moved = math.dist(tip, place)
        self._peak = size
        if moved < _STRIDE and size - before < _RISE:
            return None
        self._mark = (tip, size)
        travel = float((place - tip) @ normal)
        if travel < max(_STRAIGHT * moved, 2e-5) or size <= before or normal[2] < _STRAIGHT:
            return None
        stiffness = (size - before) / travel
        if not touch:
            self._touch = Touch(tip + normal * size / stiffness, stiffness)
        elif (depth := float((touch.point - tip) @ normal)) <= 0:
            return None
        elif stiffness > _HARDER * touch.stiffness:
            bed = depth - (size - touch.stiffness * depth) / (stiffness - touch.stiffness)
            self._touch = touch._replace(bed_depth=max(bed, 0.0), bed_stiffness=stiffness)
        elif not touch.bed_stiffness:
            self._touch = touch._replace(stiffness=size / depth)
        return self._touch
