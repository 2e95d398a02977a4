"""A rover as plain data: bodies, joints, wheels, couplings and motors.

Every vector is in the base frame (x forward, y left, z up) with all joints at zero.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.arm import TOOL_LINK, Arm
from sim_nodes.mechanism.linkage import Linkage
from sim_nodes.mechanism.urdf.dynamics import Passive
from sim_nodes.mechanism.urdf.shapes import Shape
from sim_nodes.sensors.power import Battery
from sim_nodes.sensors.sensor import Sensor
from sim_nodes.soil import Wheel

_BOOM = 0.35  # m


class Body(NamedTuple):
    """Links that are fixed together, and the joint that moves them. The chassis has no joint."""

    joint: str
    parent: int
    anchor: Array
    axis: Array
    slides: bool
    limits: tuple[float, float] | None
    mass: float
    centre: Array  # of mass
    inertia: Array  # about that


class Motor(NamedTuple):
    """The limits of a joint's drive.

    On a sliding joint, read N for N m, m for rad and kg for kg m².
    """

    torque: float  # N m
    speed: float  # rad/s
    acceleration: float  # rad/s²
    inertia: float  # of motor and gear at the joint, kg m²


class RoadWheel(NamedTuple):
    """A wheel on the ground."""

    name: str  # by position, such as `front_left`
    joint: str
    hub: Array  # the middle of the tread
    axle: Array  # a unit vector, to the left
    size: Wheel
    steer: str | None  # the joint that steers it, which an articulated rover's wheels share
    driven: bool  # whether it has a motor
    caster: bool  # whether it swivels freely, to follow the others

    @property
    def toe(self) -> float:
        """Its heading with the steering at zero, rad."""
        return math.atan2(-self.axle[0], self.axle[1])


class Gear(NamedTuple):
    """follower = ratio × leader + offset."""

    leader: str
    follower: str
    ratio: float
    offset: float = 0.0


class Collider(NamedTuple):
    body: int
    shape: Shape
    friction: float = math.inf  # the most that it has, with any ground
    glides: bool = False  # whether it is meant to bear on the ground, as a ball caster is


class LinkFrame(NamedTuple):
    """A link of the URDF: where it is, and how TF reaches it from its parent."""

    body: int
    pose: Array  # to the base frame
    parent: str
    joint: str  # empty if that is fixed
    origin: Array  # to the parent link
    axis: Array  # in its own axes


@dataclass(frozen=True, eq=False)
class Mechanism:
    """What was understood of a URDF. `notes` says what had to be assumed."""

    name: str
    urdf: str  # as mended, with the meshes' full paths
    base: str  # the link whose pose is the rover's
    frames: dict[str, LinkFrame]  # the root first
    bodies: tuple[Body, ...]  # parents first
    wheels: tuple[RoadWheel, ...]  # front to rear, left before right
    motors: dict[str, Motor]  # the wheels', the steering's, then the others
    gears: tuple[Gear, ...]
    passives: dict[str, Passive]  # of the joints that have a spring, damping or friction
    pivots: tuple[str, ...]  # the suspension's free joints
    clutches: tuple[str, ...]  # those of them that can be locked
    linkage: Linkage | None  # of an active suspension
    colliders: tuple[Collider, ...]  # the wheels' first
    sensors: dict[str, Sensor]
    battery: Battery | None
    arm: Arm | None
    notes: tuple[str, ...]
    unused: tuple[str, ...]  # tags that would affect its behaviour elsewhere

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        """The wheels, the steering, the other motors, and then the joints without one."""
        every = (body.joint for body in self.bodies[1:])
        wheels = (wheel.joint for wheel in self.wheels)
        return tuple(dict.fromkeys((*wheels, *self.motors, *self.clutches, *self.pivots, *every)))

    @cached_property
    def wheel_names(self) -> tuple[str, ...]:
        return tuple(wheel.name for wheel in self.wheels)

    @cached_property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """The joints that take commands, by what they do. Any group may be empty."""
        groups = {
            "wheels": tuple(wheel.joint for wheel in self.wheels if wheel.driven),
            "steering": tuple(dict.fromkeys(wheel.steer for wheel in self.wheels if wheel.steer)),
            "adjusters": self.linkage.adjusters if self.linkage else (),
        }
        named = {joint for joints in groups.values() for joint in joints}
        others = [joint for joint in self.motors if joint not in named]
        groups["mast"] = tuple(joint for joint in others if "mast" in joint.lower())
        chain = []
        body = self.frames[TOOL_LINK].body if self.arm else 0
        while body:
            chain.append(self.bodies[body].joint)
            body = self.bodies[body].parent
        groups["arm"] = tuple(joint for joint in reversed(chain) if joint in others)
        return groups | {"clutches": self.clutches, "joints": (*self.motors, *self.clutches)}

    @cached_property
    def drivetrain(self) -> frozenset[str]:
        """The joints that a twist commands: the driven wheels and their steering."""
        return frozenset((*self.groups["wheels"], *self.groups["steering"]))

    @cached_property
    def _aliases(self) -> dict[str, str]:
        aliases = {f"{wheel.name}_wheel": wheel.joint for wheel in self.wheels}
        aliases |= {f"{wheel.name}_steer": wheel.steer for wheel in self.wheels if wheel.steer}
        return aliases | {canonical(joint): joint for joint in self.joint_names}

    def find_joint(self, name: str, among: tuple[str, ...], what: str = "joint") -> str:
        """Return a joint by its own name, in any letter case, or by position: `rear_left_steer`."""
        found = name if name in among else self._aliases.get(canonical(name), name)
        if found not in among:
            raise unknown_name(what, name, among or ["none on this rover"])
        return found

    def find_motors(self, name: str) -> tuple[str, ...]:
        """Return the motors of a group, such as `wheels`, or the one of a joint."""
        groups = {
            group: tuple(joint for joint in joints if joint in self.motors)
            for group, joints in self.groups.items()
        }
        if name not in self.motors and groups.get(canonical(name)):
            return groups[canonical(name)]
        usable = [group for group, joints in groups.items() if joints]
        return (self.find_joint(name, (*self.motors, *usable), "motor or group"),)

    def sense(self, joint: str) -> int:
        """Return 1 if a wheel's positive turn is forward, or a steering joint's is to the left,
        else -1.
        """
        axles = {wheel.joint: wheel.axle for wheel in self.wheels}
        return 1 if self.bodies[self.body_of(joint)].axis @ axles.get(joint, (0, 0, 1)) > 0 else -1

    def link_pose(self, link: str) -> Array:
        """Return the 4 × 4 transform from a link to the base, with all joints at zero."""
        if link not in self.frames:
            raise unknown_name("link", link, self.frames)
        return self.frames[link].pose

    def body_of(self, joint: str) -> int:
        return [body.joint for body in self.bodies].index(joint)

    @cached_property
    def mass(self) -> float:
        """With payloads, kg."""
        return math.fsum(body.mass for body in self.bodies)

    @cached_property
    def centre_of_mass(self) -> Array:
        return np.sum([body.mass * body.centre for body in self.bodies], axis=0) / self.mass

    @cached_property
    def steering(self) -> str:
        """`articulated`, or `all`, `corners` or `skid` if all, some or no wheels steer."""
        steered = [bool(wheel.steer) for wheel in self.wheels if not wheel.caster]
        if sum(steered) > len(self.groups["steering"]):
            return "articulated"
        return "all" if all(steered) else "corners" if any(steered) else "skid"

    @cached_property
    def crabs(self) -> bool:
        """Whether every driven wheel steers far enough to point any way."""
        ranges = [self.bodies[self.body_of(joint)].limits for joint in self.groups["steering"]]
        return self.steering == "all" and all(not r or r[1] - r[0] > 3.1 for r in ranges)

    @cached_property
    def wheel(self) -> Wheel:
        """The smallest driven wheel, by which the rover's mobility is estimated."""
        sizes = (wheel.size for wheel in self.wheels if wheel.driven)
        return min(sizes, key=lambda size: size.radius)

    @cached_property
    def top_speed(self) -> float:
        """Of the slowest driven wheel's rim, m/s."""
        return min(self.motors[w.joint].speed * w.size.radius for w in self.wheels if w.driven)

    @cached_property
    def hubs(self) -> Array:
        return np.array([wheel.hub for wheel in self.wheels])

    @cached_property
    def forks(self) -> tuple[str, ...]:
        """The link that each wheel turns on."""
        parents = {frame.joint: frame.parent for frame in self.frames.values()}
        return tuple(parents[wheel.joint] for wheel in self.wheels)

    @cached_property
    def payload_mount(self) -> tuple[str, Array]:
        """A link, and the point on it where a payload hangs: ahead of a mast's top, or above
        the deck.
        """
        if {"mast_pan_link", "mast_tilt_link"} <= set(self.frames):
            return "mast_pan_link", self.frames["mast_tilt_link"].origin[:3, 3] + (_BOOM, 0, 0)
        _, (front, _, top) = self.chassis_bounds
        return self.base, np.array([front + _BOOM, 0, top + 1.0])

    @cached_property
    def reach(self) -> float:
        """Radius of the circle that the wheels sweep about the base, m."""
        return max(math.hypot(*wheel.hub[:2]) + wheel.size.radius for wheel in self.wheels)

    @cached_property
    def footprint(self) -> tuple[float, float, float]:
        """How far the wheels reach behind the base, ahead of it and to either side, m."""
        radii, widths = np.array([(w.size.radius, w.size.width) for w in self.wheels]).T
        x, y, _ = self.hubs.T
        return (
            float((radii - x).max()),
            float((x + radii).max()),
            float((abs(y) + widths / 2).max()),
        )

    @cached_property
    def standing_height(self) -> float:
        """Of the base above rigid level ground, m."""
        return float(np.mean([wheel.size.radius - wheel.hub[2] for wheel in self.wheels]))

    @cached_property
    def chassis_bounds(self) -> Array:
        """The lowest and the highest corner of the box around the chassis."""
        own = [each.shape for each in self.colliders if each.body == 0 and not each.glides]
        points = np.vstack([shape.points() for shape in own])
        return np.array([points.min(axis=0), points.max(axis=0)])

    @cached_property
    def clearance(self) -> float:
        """Of the belly above rigid level ground, m."""
        return float(self.standing_height + self.chassis_bounds[0, 2])
