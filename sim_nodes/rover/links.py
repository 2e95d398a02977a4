"""The tree of links that both the URDF and the simulated model follow."""

import math
from dataclasses import dataclass
from typing import Literal

from sim_nodes.core.config import Triple
from sim_nodes.mechanism.description import Description

BASE_LINK = "base_link"
# Shares of the whole mass. The body has the rest.
_SHARES = {
    "wheel": 0.022,
    "steer": 0.008,
    "arm": 0.012,
    "bogie": 0.014,
    "rocker": 0.008,
    "mast": 0.01,
}
_GOLD = (0.83, 0.66, 0.25)
_PANEL = (0.1, 0.16, 0.36)
_METAL = (0.8, 0.8, 0.83)
_DARK = (0.2, 0.2, 0.22)
_X = (1.0, 0.0, 0.0)
_Y = (0.0, 1.0, 0.0)
_Z = (0.0, 0.0, 1.0)
_ORIGIN = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Shape:
    """Something to draw. A cylinder's size is (diameter, diameter, length)."""

    kind: Literal["box", "cylinder"]
    size: Triple
    position: Triple
    colour: Triple
    rpy: Triple = _ORIGIN


@dataclass(frozen=True)
class Part:
    """A link, and the hinge that joins it to its parent. Its inertia is that of a box."""

    name: str
    parent: str
    origin: Triple
    axis: Triple
    limits: tuple[float, float] | None
    mass: float
    centre: Triple
    extent: Triple
    shapes: tuple[Shape, ...]

    @property
    def link(self) -> str:
        return f"{self.name}_link" if self.parent else self.name

    @property
    def inertia(self) -> Triple:
        x, y, z = (side**2 * self.mass / 12 for side in self.extent)
        return (y + z, x + z, x + y)


def _tube(start: Triple, end: Triple, diameter: float, colour: Triple = _METAL) -> Shape:
    x, y, z = (b - a for a, b in zip(start, end, strict=True))
    middle = (start[0] + x / 2, start[1] + y / 2, start[2] + z / 2)
    rpy = (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))
    return Shape("cylinder", (diameter, diameter, math.hypot(x, y, z)), middle, colour, rpy)


def _corner(d: Description, name: str, parent: str, hub: Triple) -> list[Part]:
    """Return a steering fork and its wheel, both centred on the hub."""
    r = d.wheel_radius
    half = d.wheel_width / 2
    tube = d.wheelbase / 45
    top = r + d.grouser_height + tube
    inner = (half + tube) * (-1 if name.endswith("left") else 1)
    fork = (
        _tube((0, 0, top - tube / 2), (0, 0, top + 1.5 * tube), 2 * tube, _DARK),
        _tube((0, 0, top), (0, inner, top), tube),
        _tube((0, inner, top), (0, inner, 0), tube),
    )
    blade = (r / 25, d.wheel_width, 2 * d.grouser_height)
    angles = [math.tau * i / d.grousers for i in range(d.grousers if d.grouser_height else 0)]
    rim = (
        _tube((0, -half, 0), (0, half, 0), 2 * r, (0.45, 0.45, 0.48)),
        _tube((0, -half - tube, 0), (0, half + tube, 0), 0.7 * r, _GOLD),
        *(
            Shape("box", blade, (r * math.sin(a), 0, r * math.cos(a)), _METAL, (0, a, 0))
            for a in angles
        ),
    )
    masses = d.mass * _SHARES["steer"], d.mass * _SHARES["wheel"]
    steer, lock = f"{name}_steer", math.radians(100)
    return [
        Part(steer, parent, hub, _Z, (-lock, lock), masses[0], (0, 0, top / 2), (r, r, top), fork),
        Part(
            f"{name}_wheel",
            f"{steer}_link",
            _ORIGIN,
            _Y,
            None,
            masses[1],
            _ORIGIN,
            (2 * r, 2 * half, 2 * r),
            rim,
        ),
    ]


def _side(d: Description, side: str) -> list[Part]:
    y = d.track / 2 * (1 if side == "left" else -1)
    tube, quarter = d.wheelbase / 32, d.wheelbase / 4
    rise = d.wheel_radius + d.grouser_height + 1.5 * tube  # from a hub to its fork's top
    front = (2 * quarter, 0.0, -d.wheel_drop)
    pivot = (-quarter, 0.0, -d.bogie_drop)
    leg = d.bogie_drop - d.wheel_drop
    rocker = f"{side}_rocker_link"
    bogie = f"{side}_bogie_link"
    low, high = d.adjuster_range

    def beam(
        name: str, parent: str, origin: Triple, limits: tuple[float, float], *ends: Triple
    ) -> Part:
        mass = d.mass * _SHARES["bogie" if len(ends) > 1 else "arm"]
        centre = (sum(end[0] for end in ends) / 2, 0.0, ends[0][2] / 2)
        extent = (sum(abs(end[0]) for end in ends), tube, tube)
        joint = _tube((0, -tube, 0), (0, tube, 0), 1.8 * tube, _DARK)
        shapes = (joint, *(_tube(_ORIGIN, end, tube) for end in ends))
        return Part(f"{side}_{name}", parent, origin, _Y, limits, mass, centre, extent, shapes)

    axle = (_tube((0, -y, 0), _ORIGIN, 1.4 * tube, _DARK),)
    mass = d.mass * _SHARES["rocker"]
    return [
        Part(
            f"{side}_rocker",
            BASE_LINK,
            (0, y, 0),
            _Y,
            (-0.6, 0.6),
            mass,
            _ORIGIN,
            (quarter,) * 3,
            axle,
        ),
        beam("adjuster", rocker, _ORIGIN, (low, high), (front[0], 0, front[2] + rise)),
        beam("rear_arm", rocker, _ORIGIN, (-d.arm_ratio * high, -d.arm_ratio * low), pivot),
        beam(
            "bogie",
            f"{side}_rear_arm_link",
            pivot,
            (-0.9, 1.3),
            (quarter, 0, leg + rise),
            (-quarter, 0, leg + rise),
        ),
        *_corner(d, f"front_{side}", f"{side}_adjuster_link", front),
        *_corner(d, f"middle_{side}", bogie, (quarter, 0, leg)),
        *_corner(d, f"rear_{side}", bogie, (-quarter, 0, leg)),
    ]


def _mast(d: Description) -> list[Part]:
    foot = (0.4 * d.body[0], 0.0, d.body[2] - d.belly_drop)
    height = d.mast_height
    mass = d.mass * _SHARES["mast"]
    size = d.body[1] / 8
    pole = (_tube(_ORIGIN, (0, 0, height), size / 2),)
    lenses = (_tube((0, y, 0), (0.7 * size, y, 0), size / 2, _DARK) for y in (-size, size))
    head = (Shape("box", (size, 3 * size, size), _ORIGIN, (0.95, 0.95, 0.95)), *lenses)
    top = (0.0, 0.0, height)
    return [
        Part(
            "mast_pan",
            BASE_LINK,
            foot,
            _Z,
            (-math.pi, math.pi),
            mass,
            (0, 0, height / 2),
            (size, size, height),
            pole,
        ),
        Part("mast_tilt", "mast_pan_link", top, _Y, (-1.5, 1.5), mass, _ORIGIN, head[0].size, head),
    ]


def parts(d: Description) -> list[Part]:
    """Return every link, parents first."""
    pole, head = _mast(d)
    limbs = [*_side(d, "left"), *_side(d, "right"), pole, head]
    length, width, height = d.body
    deck = height - d.belly_drop + 0.01
    wing = (0.46 * length, 0.62 * width, 0.012)
    shapes = (
        Shape("box", d.body, (0, 0, d.body_centre), _GOLD),
        Shape("box", (0.7 * length, 0.9 * width, 0.012), (-0.1 * length, 0, deck), _PANEL),
        *(
            Shape("box", wing, (x * length, y * 0.82 * width, deck), _PANEL)
            for x in (-0.33, 0.15)
            for y in (-1, 1)
        ),
    )
    mass = d.mass - sum(part.mass for part in limbs)
    # Heavy equipment sits low, and slightly aft to balance the mast.
    centre = (-(pole.mass + head.mass) * pole.origin[0] / mass, 0.0, d.body_centre / 2)
    return [Part(BASE_LINK, "", _ORIGIN, _X, None, mass, centre, d.body, shapes), *limbs]
