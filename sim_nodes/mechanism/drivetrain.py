"""Give each moving joint its role: wheel, steering, swivel, pivot, spring, follower or held."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.mechanism import ratings
from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.linkage import Linkage
from sim_nodes.mechanism.mechanism import Body, Gear, Motor, RoadWheel
from sim_nodes.mechanism.naming import is_called_caster, name_wheels
from sim_nodes.mechanism.suspension import Hinge, Suspension, find_steering
from sim_nodes.mechanism.urdf.dynamics import Passive, declared_motors, read_passive
from sim_nodes.mechanism.urdf.tree import LinkTree, numbers
from sim_nodes.mechanism.wheels import Disc
from sim_nodes.soil import Wheel

_SKIDDING = 0.4  # friction of a wheel that is dragged sideways
_TRAIL = 0.1  # of its radius by which a caster's wheel trails its swivel, at least


class Drivetrain:
    """Works out `wheels`, `gears`, `pivots`, `passives`, `motors`, `clutches` and `linkage`.

    Args:
        tree: The URDF.
        bodies: Its rigid bodies.
        discs: Its wheels, in the base frame.
        robot: Its top element.
        description: The user's keys.
        notes: Gains what was assumed.
    """

    def __init__(
        self,
        tree: LinkTree,
        bodies: Sequence[Body],
        discs: Sequence[Disc],
        robot: Element,
        description: Description,
        notes: list[str],
    ) -> None:
        self._tree = tree
        self._extras = extras = next(iter(robot.findall("sim_nodes")), Element("sim_nodes"))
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
        self._declared = declared_motors(robot, tree)
        self._motorised = {*self._held, *self._stated, *self._declared}
        # A file that gives no wheel a motor says nothing of which have one.
        self._lists_wheels = len(self._declared.intersection(spinning)) > 1
        self.passives = self._passives(robot)
        self._sprung = {
            name
            for name, passive in self.passives.items()
            if passive.stiffness and name not in self._motorised
        }
        self._swivels: list[str] = []
        self.wheels = [
            self._wheel(i, *pair) for i, pair in enumerate(zip(names.values(), discs, strict=True))
        ]
        if not any(wheel.driven for wheel in self.wheels):
            raise InputError("every wheel is a caster: list the driven ones under `wheels`")
        steering = [wheel.steer for wheel in self.wheels if wheel.steer]
        gears = self._given_gears({*spinning, *steering})
        holding = {*self._held, *self._stated, *self._sprung}
        suspension = Suspension(self._hinges, self._hubs, gears, holding, notes)
        self.gears = suspension.gears
        self.pivots = [name for name in self._above if name in suspension.pivots]
        self.motors = self._motors({*spinning, *steering})
        self._note_locked_legs()
        self._note_weak_skid()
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

    def _passives(self, robot: Element) -> dict[str, Passive]:
        found = {name: read_passive(robot, self._tree.joints[name]) for name in self._above}
        spellings = {canonical(name): name for name in found}
        for given, spring in self._description.springs.items():
            name = given if given in found else spellings.get(canonical(given), given)
            changes = spring.model_dump(exclude_none=True)
            found[name] = found[self._known(name, "springs")]._replace(**changes)
        return {name: each for name, each in found.items() if any(each._replace(rest=0))}

    def _note_locked_legs(self) -> None:
        above = dict.fromkeys(name for wheel in self.wheels for name in self._above[wheel.joint])
        meant = {*self._motorised, *(w.steer for w in self.wheels)}
        if locked := [name for name in above if name in self.motors and name not in meant]:
            self._notes.append(
                f"Nothing in the file holds {', '.join(locked)}, so motors do, and the wheels "
                "cannot follow the ground there; `springs` or `couplings` says otherwise."
            )

    def _note_weak_skid(self) -> None:
        """Compare the motors' moment with that of dragging the wheels sideways."""
        wheels = [wheel for wheel in self.wheels if not wheel.caster]
        if any(wheel.steer for wheel in wheels):
            return
        x, y, _ = abs(
            np.array([w.hub for w in wheels]) - np.mean([w.hub for w in wheels], axis=0)
        ).T
        pulls = [self.motors[w.joint].torque / w.size.radius if w.driven else 0 for w in wheels]
        if y @ pulls < _SKIDDING * self._mass * ratings.EARTH * x.mean():
            self._notes.append(
                "Its wheel motors are too weak to skid it round at Earth's gravity, and will stall "
                "in a turn; `wheel_torque` says otherwise."
            )

    def _swivels_freely(self, steer: str, disc: Disc) -> bool:
        """A caster's wheel trails an upright hinge that has no motor. So does a trailer's."""
        if steer in self._motorised:
            return False
        hinge = self._hinges[steer]
        trail = abs(np.cross(disc.axis, hinge.axis) @ (disc.hub - hinge.anchor))
        limits = self._bodies[steer].limits
        endless = not limits or limits[1] - limits[0] > 6.2
        trails = bool(endless and trail > _TRAIL * disc.radius)
        if len(hinge.wheels) == 1:
            return trails or is_called_caster(disc.joint.name, disc.joint.child, steer)
        if self._lists_wheels:
            return disc.joint.name not in self._declared
        others = np.delete(self._hubs, hinge.wheels, axis=0)
        stand_alone = np.ptp(others[:, 0]) > disc.radius
        return bool(stand_alone and (trails or steer in self._sprung))

    def _wheel(self, index: int, name: str, disc: Disc) -> RoadWheel:
        description = self._description
        joint = disc.joint
        steer = find_steering(self._hinges, index, self._hubs)
        caster = bool(steer and self._swivels_freely(steer, disc))
        idle = self._lists_wheels or caster or is_called_caster(joint.name, joint.child)
        driven = joint.name in self._declared or not idle
        if steer and caster:
            self._swivels.append(steer)
            self._notes.append(f"{joint.name} follows on {steer}, which swivels freely.")
        elif not driven:
            self._notes.append(f"{joint.name} has no motor in the file, and rolls freely.")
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
        size: dict[str, object] = {"radius": disc.radius, "width": disc.width, "grousers": count}
        size["grouser_height"] = height if count else 0.0
        size |= {
            "stiffness": description.wheel_stiffness,
            "hysteresis": description.wheel_hysteresis,
        }
        steer = None if caster or steer in self._held else steer
        wheel = Wheel.parse(size, joint.name)
        return RoadWheel(name, joint.name, disc.hub, axle, wheel, steer, driven, caster)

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
                    "Wheels and steering that mimic others have motors of their own. Under "
                    "ros2_control they follow their leaders' commands."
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
            if wheel.driven
        }
        kinds = dict.fromkeys(motors, "wheel") | {w.steer: "steer" for w in self.wheels if w.steer}
        free = {*driven, *self.pivots, *self._swivels, *self._sprung}
        free |= {gear.follower for gear in self.gears if gear.follower not in self._held}
        for name in (*kinds, *(name for name in self._above if name not in free)):
            if name in self._stated:
                motors[name] = ratings.stated_motor(joints[name], self._stated[name])
            elif name not in motors:
                motors[name] = ratings.holding_motor(joints[name], self._load(name))
            if (passive := self.passives.get(name)) and not joints[name].effort:
                drag = passive.friction + passive.damping * motors[name].speed
                motors[name] = motors[name]._replace(torque=motors[name].torque + drag)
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
