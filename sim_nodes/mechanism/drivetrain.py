"""Give each moving joint its role: wheel, steering, free pivot, geared follower or held."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.mechanism import ratings
from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.linkage import Linkage
from sim_nodes.mechanism.mechanism import Body, Gear, Motor, RoadWheel
from sim_nodes.mechanism.naming import name_wheels
from sim_nodes.mechanism.suspension import Hinge, Suspension, find_steering
from sim_nodes.mechanism.urdf.tree import LinkTree, numbers
from sim_nodes.mechanism.wheels import Disc
from sim_nodes.soil import Wheel


class Drivetrain:
    """Works out `wheels`, `gears`, `pivots`, `motors`, `clutches` and `linkage`.

    Args:
        tree: The URDF.
        bodies: Its rigid bodies.
        discs: Its wheels, in the base frame.
        extras: Its `sim_nodes` element, which may be empty.
        description: The user's keys.
        notes: Gains what was assumed.
    """

    def __init__(
        self,
        tree: LinkTree,
        bodies: Sequence[Body],
        discs: Sequence[Disc],
        extras: Element,
        description: Description,
        notes: list[str],
    ) -> None:
        self._tree = tree
        self._extras = extras
        self._description = description
        self._notes = notes
        self._bodies = {body.joint: body for body in bodies}
        self._mass = sum(body.mass for body in bodies)
        names = name_wheels(np.array([disc.hub for disc in discs]))
        discs = [discs[index] for index in names]
        self._hubs = np.array([disc.hub for disc in discs])
        carriers = tree.carriers()
        self._above = {name: carriers[tree.joints[name].parent] for name in self._bodies if name}
        spinning = [disc.joint.name for disc in discs]
        self._hinges = {
            name: Hinge(
                self._bodies[name].anchor,
                self._bodies[name].axis,
                tuple(i for i, wheel in enumerate(spinning) if name in self._above[wheel]),
                len(above),
            )
            for name, above in self._above.items()
            if name not in spinning and not self._bodies[name].slides
        }
        self._held = [self._known(name, "held") for name in description.held]
        self._stated = {
            self._known(e.get("joint", ""), "<motor>"): e for e in extras.findall("motor")
        }
        self._swivels: list[str] = []
        self.wheels = [
            self._wheel(i, *pair) for i, pair in enumerate(zip(names.values(), discs, strict=True))
        ]
        if all(wheel.caster for wheel in self.wheels):
            raise InputError("every wheel is a caster: list the driven ones under `wheels`")
        steering = [wheel.steer for wheel in self.wheels if wheel.steer]
        gears = self._given_gears({*spinning, *steering})
        suspension = Suspension(
            self._hinges, self._hubs, gears, {*self._held, *self._stated}, notes
        )
        self.gears = suspension.gears
        self.pivots = [name for name in self._above if name in suspension.pivots]
        self.motors = self._motors({*spinning, *steering})
        sides = extras.findall("active_side")
        self.clutches = tuple(
            self._known(side.get("clutch", ""), "<active_side>") for side in sides
        )
        adjusters = tuple(self._known(side.get("adjuster", ""), "<active_side>") for side in sides)
        self.linkage = self._linkage(adjusters) if sides else None

    def _known(self, name: str, key: str) -> str:
        if name not in self._above:
            raise InputError(f"{key}: {unknown_name('moving joint', name, self._above)}")
        return name

    def _wheel(self, index: int, name: str, disc: Disc) -> RoadWheel:
        description = self._description
        joint = disc.joint
        steer = find_steering(self._hinges, index)
        spelt = f"{joint.name} {joint.child} {steer}".lower()
        caster = "caster" in spelt or "castor" in spelt
        if caster:
            self._swivels += [steer] if steer else []
            self._notes.append(f"{joint.name} is a caster, by its name, and has no motor.")
        axle = disc.axis * (1 if disc.axis[1] >= 0 else -1)
        if axle[1] < 0.9 and not steer:
            raise InputError(
                f"joint '{joint.name}' is a wheel that neither rolls forward nor steers. Omni "
                "wheels are not modelled; if it is no wheel, list the real ones under `wheels`"
            )
        count, height = (
            numbers(self._extras, "grousers", key, usual)[0]
            if (given := description.override(own)) is None
            else given
            for key, own, usual in (("count", "grousers", 20), ("height", "grouser_height", 0))
        )
        size = {"radius": disc.radius, "width": disc.width, "grousers": count}
        size["grouser_height"] = height if count else 0.0
        steer = None if caster or steer in self._held else steer
        return RoadWheel(
            name, joint.name, disc.hub, axle, Wheel.parse(size, joint.name), steer, caster
        )

    def _given_gears(self, driven: set[str]) -> list[Gear]:
        """Return the user's couplings, and the file's mimics that these do not replace."""
        gears = [
            Gear(
                self._known(c.joints[0], "couplings"),
                self._known(c.joints[1], "couplings"),
                c.ratio,
            )
            for c in self._description.couplings
        ]
        for gear in gears:
            if gear.leader == gear.follower or {gear.leader, gear.follower} & driven:
                raise InputError(
                    f"couplings: {gear.leader} and {gear.follower} must be two joints, "
                    "and neither a wheel nor its steering"
                )
        coupled = [{gear.leader, gear.follower} for gear in gears]
        for name in self._above:
            if not (mimic := self._tree.joints[name].mimic) or {name, mimic[0]} in coupled:
                continue
            if mimic[0] not in self._above:
                self._notes.append(f"{name} mimics {mimic[0]}, which does not move, so it is held.")
                self._held.append(name)
            elif name in driven:
                self._notes.append(
                    "Wheels and steering that mimic others have motors of their own."
                )
            elif name not in self._held:
                gears.append(Gear(mimic[0], name, *mimic[1:]))
        return gears

    def _load(self, name: str) -> float:
        """Return the torque or force that a joint may have to hold on Earth."""
        body = self._bodies[name]
        carried = [
            self._bodies[n] for n, above in self._above.items() if n == name or name in above
        ]
        weights = [(b.mass, b.centre, np.sqrt(np.trace(b.inertia) / b.mass)) for b in carried]
        weights += [
            (self._mass / len(self.wheels), wheel.hub, wheel.size.radius)
            for wheel in self.wheels
            if name in self._above[wheel.joint]
        ]
        return ratings.EARTH * sum(
            mass
            * (
                1.0
                if body.slides
                else np.linalg.norm(np.cross(place - body.anchor, body.axis)) + size
            )
            for mass, place, size in weights
        )

    def _motors(self, driven: set[str]) -> dict[str, Motor]:
        joints = self._tree.joints
        share = self._mass / len(self.wheels)
        motors = {
            wheel.joint: ratings.wheel_motor(joints[wheel.joint], wheel.size.radius, share)
            for wheel in self.wheels
            if not wheel.caster
        }
        kinds = dict.fromkeys(motors, "wheel") | {w.steer: "steer" for w in self.wheels if w.steer}
        free = {*driven, *self.pivots, *self._swivels}
        free |= {gear.follower for gear in self.gears if gear.follower not in self._held}
        for name in (*kinds, *(name for name in self._above if name not in free)):
            if name in self._stated:
                motors[name] = ratings.stated_motor(joints[name], self._stated[name])
            elif name not in motors:
                motors[name] = ratings.holding_motor(joints[name], self._load(name))
        for name, kind in kinds.items():
            motor = motors[name]
            joint = joints[name]
            torque, speed = (
                self._description.override(f"{kind}_{key}") for key in ("torque", "speed")
            )
            motors[name] = motor._replace(torque=torque or motor.torque, speed=speed or motor.speed)
            if not (torque or joint.effort):
                self._notes.append(
                    f"A {kind} motor with no effort in the file is strong enough for any slope; "
                    f"`{kind}_torque` says otherwise."
                )
            if not speed and motor.speed != joint.velocity:
                self._notes.append(
                    f"A {kind} motor's velocity in the file is absent or very high, so it is "
                    f"{motor.speed:.3g} rad/s; `{kind}_speed` says otherwise."
                )
        return motors

    def _linkage(self, adjusters: tuple[str, ...]) -> Linkage | None:
        """Measure an active suspension. There is none if `held` has taken a part of it."""
        ratios = [gear.ratio for gear in self.gears if gear.leader in adjusters]
        front = self._bodies[adjusters[0]]
        whole = len(adjusters) == len(ratios) == 2 and set(self.clutches) <= set(self.pivots)
        if not (whole and len(self.wheels) == 6 and front.limits):
            self.clutches = tuple(name for name in self.clutches if name in self.pivots)
            return None
        hub = self._hubs[0] - front.anchor
        x, y, z = sum(b.mass * b.centre for b in self._bodies.values()) / self._mass * np.ones(3)
        return Linkage(
            adjusters=adjusters,
            adjuster_range=front.limits,
            arm_ratio=-ratios[0],
            wheelbase=float(2 * hub[0]),
            track=float(self._hubs[0, 1] - self._hubs[1, 1]),
            wheel_drop=float(-hub[2]),
            bogie_drop=float(front.anchor[2] - self._bodies[self.clutches[0]].anchor[2]),
            wheel_radius=self.wheels[0].size.radius,
            centre_of_mass=(x, y, max(z, self._bodies[""].centre[2])),
        )
