"""The links of a built-in rover: wheels and forks, each kind of suspension, a body and a mast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sim_nodes.core.config import GRAVITIES
from sim_nodes.core.vec import ZERO, Vec
from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.mechanism import Motor
from sim_nodes.mechanism.naming import axle_names
from sim_nodes.mechanism.urdf.shapes import Shape, box, tube

BASE_LINK = "base_link"
RAMP_TIME = 0.3  # s from rest to a motor's full speed
# Shares of the whole mass. The body has the rest.
_SHARES = {
    "wheel": 0.022,
    "fork": 0.008,
    "arm": 0.012,
    "bogie": 0.014,
    "rocker": 0.008,
    "mast": 0.01,
}
_GOLD = (0.83, 0.66, 0.25)
_PANEL = (0.1, 0.16, 0.36)
_METAL = (0.8, 0.8, 0.83)
_DARK = (0.2, 0.2, 0.22)
_Y = (0.0, 1.0, 0.0)
_Z = (0.0, 0.0, 1.0)
_STEERING_LOCK = math.radians(100)
_SAG = 0.4  # of a wheel's radius, on Earth
_DAMPING_RATIO = 0.35
_ROCKER_RANGE = (-0.6, 0.6)
_BOGIE_RANGE = (-0.9, 1.3)


@dataclass(frozen=True)
class Part:
    """A link, and the hinge that joins it to its parent. Its inertia is that of a box."""

    name: str
    parent: str
    origin: Vec
    mass: float
    centre: Vec
    extent: Vec
    solids: Sequence[Shape]  # drawn, and collided with
    trim: Sequence[Shape] = ()  # only drawn
    axis: Vec | None = None  # else it is fixed
    limits: tuple[float, float] | None = None
    motor: Motor | None = None
    follows: tuple[str, float] | None = None  # a joint, and the ratio to it
    spring: tuple[float, float] | None = None  # stiffness and damping, with which it slides

    @property
    def link(self) -> str:
        return f"{self.name}_link" if self.parent else self.name


def _motor(torque: float, speed: float, inertia: float) -> Motor:
    return Motor(torque, speed, speed / RAMP_TIME, inertia)


class _Side:
    """Builds one side's legs."""

    def __init__(self, rover: Description, side: str) -> None:
        self._rover = rover
        self._side = side
        self._y = rover.track / 2 * (1 if side == "left" else -1)
        self._gauge = rover.wheelbase / 32
        self._rise = (
            rover.wheel_radius + rover.grouser_height + 1.5 * self._gauge
        )  # hub to fork top
        self._rocker_link = f"{side}_rocker_link"

    def _corner(self, axle: int, parent: str, hub: Vec) -> list[Part]:
        """Return a fork and its wheel, both centred on the hub."""
        rover = self._rover
        name = f"{axle_names(rover.axles)[axle]}_{self._side}"
        r = rover.wheel_radius
        half = rover.wheel_width / 2
        gauge = rover.wheelbase / 45
        top = r + rover.grouser_height + gauge
        inner = math.copysign(half + gauge, -self._y)
        corner = axle in (0, rover.axles - 1)
        steered = rover.steering == "all" or (rover.steering == "corners" and corner)
        fork = Part(
            f"{name}_steer" if steered else f"{name}_fork",
            parent,
            hub,
            rover.mass * _SHARES["fork"],
            (0, 0, top / 2),
            (r, r, top),
            solids=[
                tube((0, 0, top), (0, inner, top), gauge, _METAL),
                tube((0, inner, top), (0, inner, 0), gauge, _METAL),
            ],
            trim=[tube((0, 0, top - gauge / 2), (0, 0, top + 1.5 * gauge), 2 * gauge, _DARK)],
            axis=_Z if steered else None,
            limits=(-_STEERING_LOCK, _STEERING_LOCK),
            motor=_motor(rover.steer_torque, rover.steer_speed, rover.steer_torque / 60),
        )
        blade = (r / 25, rover.wheel_width, 2 * rover.grouser_height)
        count = rover.grousers if rover.grouser_height else 0
        angles = [math.tau * i / count for i in range(count)]
        grousers = (
            box(blade, (r * math.sin(a), 0, r * math.cos(a)), _METAL, (0, a, 0)) for a in angles
        )
        wheel = Part(
            f"{name}_wheel",
            fork.link,
            ZERO,
            rover.mass * _SHARES["wheel"],
            ZERO,
            (2 * r, 2 * half, 2 * r),
            solids=[tube((0, -half, 0), (0, half, 0), 2 * r, (0.45, 0.45, 0.48))],
            trim=[tube((0, -half - gauge, 0), (0, half + gauge, 0), 0.7 * r, _GOLD), *grousers],
            axis=_Y,
            motor=_motor(rover.wheel_torque, rover.wheel_speed, rover.mass * r**2 / 5),
        )
        return [fork, wheel]

    def _beam(
        self,
        name: str,
        parent: str,
        origin: Vec,
        ends: Sequence[Vec],
        limits: tuple[float, float],
        motor: Motor | None = None,
        follows: tuple[str, float] | None = None,
    ) -> Part:
        gauge = self._gauge
        return Part(
            f"{self._side}_{name}",
            parent,
            origin,
            self._rover.mass * _SHARES["bogie" if len(ends) > 1 else "arm"],
            (sum(end[0] for end in ends) / 2, 0.0, ends[0][2] / 2),
            (sum(abs(end[0]) for end in ends), gauge, gauge),
            solids=[tube(ZERO, end, gauge, _METAL) for end in ends],
            trim=[tube((0, -gauge, 0), (0, gauge, 0), 1.8 * gauge, _DARK)],
            axis=_Y,
            limits=limits,
            motor=motor,
            follows=follows,
        )

    def _rocker(self, *ends: Vec) -> Part:
        return Part(
            f"{self._side}_rocker",
            BASE_LINK,
            (0, self._y, 0),
            self._rover.mass * _SHARES["rocker"],
            ZERO,
            (self._rover.wheelbase / 4,) * 3,
            solids=[tube(ZERO, end, self._gauge, _METAL) for end in ends],
            trim=[tube((0, -self._y, 0), ZERO, 1.4 * self._gauge, _DARK)],
            axis=_Y,
            limits=_ROCKER_RANGE,
            follows=("left_rocker", -1.0) if self._side == "right" else None,
        )

    def _bogie(self, name: str, parent: str, pivot: Vec, first_axle: int) -> list[Part]:
        rover = self._rover
        half = rover.wheelbase / (rover.axles - 1) / 2
        leg = rover.bogie_drop - rover.wheel_drop
        tops = [(x, 0.0, leg + self._rise) for x in (half, -half)]
        beam = self._beam(name, parent, pivot, tops, _BOGIE_RANGE)
        ahead = self._corner(first_axle, beam.link, (half, 0, leg))
        return [beam, *ahead, *self._corner(first_axle + 1, beam.link, (-half, 0, leg))]

    def _hub(self, axle: int) -> Vec:
        rover = self._rover
        return (rover.wheelbase * (0.5 - axle / (rover.axles - 1)), 0.0, -rover.wheel_drop)

    def _fork_top(self, axle: int) -> Vec:
        x, y, z = self._hub(axle)
        return (x, y, z + self._rise)

    def _frame(self) -> Part:
        rocker = self._rocker(*map(self._fork_top, range(self._rover.axles)))
        return replace(rocker, name=f"{self._side}_frame", axis=None, limits=None, follows=None)

    def rigid(self) -> list[Part]:
        frame = self._frame()
        axles = range(self._rover.axles)
        return [frame, *(p for i in axles for p in self._corner(i, frame.link, self._hub(i)))]

    def sprung(self) -> list[Part]:
        rover = self._rover
        frame = self._frame()
        share = rover.mass / (2 * rover.axles)
        sag = _SAG * rover.wheel_radius
        stiffness = share * GRAVITIES["earth"] / sag
        found = [frame]
        for axle, name in enumerate(axle_names(rover.axles)):
            top = (0, 0, self._rise + 2 * sag)
            strut = Part(
                f"{name}_{self._side}_strut",
                frame.link,
                self._hub(axle),
                rover.mass * _SHARES["fork"],
                (0, 0, self._rise),
                (self._gauge, self._gauge, 2 * sag),
                solids=[],
                trim=[tube((0, 0, self._rise), top, 1.4 * self._gauge, _GOLD)],
                axis=_Z,
                limits=(-sag, 2 * sag),
                spring=(stiffness, 2 * _DAMPING_RATIO * math.sqrt(stiffness * share)),
            )
            found += [strut, *self._corner(axle, strut.link, ZERO)]
        return found

    def rocker(self) -> list[Part]:
        corners = (p for i in range(2) for p in self._corner(i, self._rocker_link, self._hub(i)))
        return [self._rocker(self._fork_top(0), self._fork_top(1)), *corners]

    def rocker_bogie(self) -> list[Part]:
        rover = self._rover
        link = self._rocker_link
        if rover.axles == 4:
            ahead, behind = ((x * rover.wheelbase / 3, 0.0, -rover.bogie_drop) for x in (1, -1))
            front = self._bogie("front_bogie", link, ahead, 0)
            return [self._rocker(ahead, behind), *front, *self._bogie("bogie", link, behind, 2)]
        pivot = (-rover.wheelbase / 4, 0.0, -rover.bogie_drop)
        front = self._corner(0, link, self._hub(0))
        return [
            self._rocker(self._fork_top(0), pivot),
            *front,
            *self._bogie("bogie", link, pivot, 1),
        ]

    def active(self) -> list[Part]:
        rover = self._rover
        link = self._rocker_link
        pivot = (-rover.wheelbase / 4, 0.0, -rover.bogie_drop)
        low, high = rover.adjuster_range
        ratio = -rover.arm_ratio
        motor = _motor(rover.adjuster_torque, rover.adjuster_speed, rover.adjuster_torque / 6)
        front = self._beam("adjuster", link, ZERO, [self._fork_top(0)], (low, high), motor)
        rear = self._beam(
            "rear_arm",
            link,
            ZERO,
            [pivot],
            (ratio * high, ratio * low),
            follows=(front.name, ratio),
        )
        corner = self._corner(0, front.link, self._hub(0))
        return [self._rocker(), front, *corner, rear, *self._bogie("bogie", rear.link, pivot, 1)]


def _mast(rover: Description) -> list[Part]:
    height = rover.mast_height
    mass = rover.mass * _SHARES["mast"]
    size = rover.body[1] / 8
    heft = rover.mass * height**2 / (240 * 0.9**2)  # beside the default rover's
    motor = _motor(20.0 * max(heft, 1.0), 0.5, 0.5 * heft)
    pole = Part(
        "mast_pan",
        BASE_LINK,
        (0.4 * rover.body[0], 0.0, rover.body[2] - rover.belly_drop),
        mass,
        (0, 0, height / 2),
        (size, size, height),
        solids=[tube(ZERO, (0, 0, height), size / 2, _METAL)],
        axis=_Z,
        limits=(-math.pi, math.pi),
        motor=motor,
    )
    head = Part(
        "mast_tilt",
        pole.link,
        (0.0, 0.0, height),
        mass,
        ZERO,
        (size, 3 * size, size),
        solids=[box((size, 3 * size, size), ZERO, (0.95, 0.95, 0.95))],
        trim=[tube((0, y, 0), (0.7 * size, y, 0), size / 2, _DARK) for y in (-size, size)],
        axis=_Y,
        limits=(-1.5, 1.5),
        motor=motor,
    )
    return [pole, head]


def parts(rover: Description) -> list[Part]:
    """Return every link, parents first."""
    pole, head = _mast(rover)
    legs = (getattr(_Side(rover, side), rover.suspension)() for side in ("left", "right"))
    limbs = [*(part for side in legs for part in side), pole, head]
    length, width, height = rover.body
    middle = height / 2 - rover.belly_drop
    sheet = 0.024 * height
    deck = 1.02 * height - rover.belly_drop
    wings = [
        box((0.46 * length, 0.62 * width, sheet), (x * length, y * 0.82 * width, deck), _PANEL)
        for x in (-0.33, 0.15)
        for y in (-1, 1)
        if rover.suspension == "active"
    ]
    roof = box((0.7 * length, 0.9 * width, sheet), (-0.1 * length, 0, deck), _PANEL)
    mass = rover.mass - sum(part.mass for part in limbs)
    # Heavy equipment sits low, and slightly aft to balance the mast.
    centre = (-(pole.mass + head.mass) * pole.origin[0] / mass, 0.0, middle / 2)
    solids = [box(rover.body, (0, 0, middle), _GOLD), *wings]
    return [Part(BASE_LINK, "", ZERO, mass, centre, rover.body, solids, [roof]), *limbs]
