"""Which joints steer, which swing freely, and what ties them so that the body stays up.

A level hinge with wheels on both sides of it is a free pivot: a rocker or a bogie. The rover
stands if no motion of its pivots and its body leaves every wheel at the same height, that is, if
the Jacobian of the wheels' heights has no null space. A missing differential leaves one.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.mechanism import Gear

_UPRIGHT = 0.9  # the least z of an upright axis
_LEVEL = 0.3  # the greatest z of a level one
_SAME = 0.02  # of the rover's size: two places this close are one


class Hinge(NamedTuple):
    anchor: Array
    axis: Array
    wheels: tuple[int, ...]  # those that it carries
    depth: int  # moving joints above it


def find_steering(hinges: Mapping[str, Hinge], wheel: int, hubs: Array) -> str | None:
    """Return the nearest upright hinge that turns this wheel, alone or with its axle."""
    own = [
        name
        for name, hinge in hinges.items()
        if wheel in hinge.wheels and len(hinge.wheels) < len(hubs) and abs(hinge.axis[2]) > _UPRIGHT
    ]
    return own[-1] if own else None


class Suspension:
    """Works out `pivots`, and adds to `gears` what the file leaves out.

    Args:
        hinges: The turning joints above the wheels, parents first.
        hubs: A row for each wheel.
        gears: The couplings that the file and the user give.
        driven: Joints that a motor or a spring is known to hold.
        notes: Gains what was assumed.
    """

    def __init__(
        self,
        hinges: Mapping[str, Hinge],
        hubs: Array,
        gears: Sequence[Gear],
        driven: Collection[str],
        notes: list[str],
    ) -> None:
        self._hinges = hinges
        self._hubs = hubs
        self._notes = notes
        self._near = _SAME * float(np.ptp(hubs, axis=0).max())
        self.gears = list(gears)
        geared_to_motor = {g.follower for g in gears if g.leader in driven}
        geared_to_motor |= {g.leader for g in gears if g.follower in driven}
        level = [
            name
            for name, hinge in hinges.items()
            if hinge.wheels
            and abs(hinge.axis[2]) < _LEVEL
            and name not in {*driven, *geared_to_motor}
        ]
        self.pivots = [name for name in level if self._straddled([name])]
        self._join_split_rockers([name for name in level if name not in self.pivots])
        for gear in self.gears:  # a joint geared to a pivot swings with it
            if {gear.leader, gear.follower} & set(self.pivots):
                self.pivots += [name for name in gear[:2] if name not in self.pivots]
        self._add_differentials()

    def _rise(self, name: str) -> Array:
        """Return how fast each wheel rises as a hinge turns."""
        rise = np.zeros(len(self._hubs))
        if hinge := self._hinges.get(name):
            rows = list(hinge.wheels)
            rise[rows] = np.cross(hinge.axis, self._hubs[rows] - hinge.anchor)[:, 2]
        return rise

    def _sense(self, first: str, second: str) -> int:
        """Return 1 or -1 for hinges on one line, as their axes agree or not, and else 0."""
        a = self._hinges[first]
        b = self._hinges[second]
        sense = round(float(a.axis @ b.axis)) if abs(a.axis @ b.axis) > 0.8 else 0
        line = (a.axis + sense * b.axis) / 2  # mirrored hinges may lean opposite ways
        return sense if np.linalg.norm(np.cross(b.anchor - a.anchor, line)) < 5 * self._near else 0

    def _straddled(self, names: Sequence[str]) -> bool:
        rise = np.sum([self._sense(names[0], name) * self._rise(name) for name in names], axis=0)
        return bool(rise.min() < -self._near and rise.max() > self._near)

    def _join_split_rockers(self, arms: Sequence[str]) -> None:
        for a, b in itertools.combinations(arms, 2):
            first = self._hinges[a]
            second = self._hinges[b]
            together = np.linalg.norm(first.anchor - second.anchor) < 3 * self._near
            siblings = not set(first.wheels) & set(second.wheels) and not {a, b} & set(self.pivots)
            if together and siblings and self._sense(a, b) and self._straddled([a, b]):
                self.pivots += [a, b]
                if not any({a, b} == {gear.leader, gear.follower} for gear in self.gears):
                    self.gears.append(Gear(a, b, self._sense(a, b)))
                    self._notes.append(
                        f"{a} and {b} are the halves of one rocker; `held` makes them motors."
                    )

    def _loose(self, gears: Sequence[Gear]) -> list[str]:
        """Return the pivots that can swing while every wheel stays on the ground."""
        x, y, _ = (self._hubs - self._hubs.mean(axis=0)).T
        size = self._near / _SAME
        body = np.column_stack([np.full(len(x), size), x, y])
        rows = [np.column_stack([body, *map(self._rise, self.pivots)])]
        for gear in gears:
            if gear.follower in self.pivots:
                row = np.zeros((1, 3 + len(self.pivots)))
                row[0, 3 + self.pivots.index(gear.follower)] = size
                row[0, 3 + self.pivots.index(gear.leader)] = -gear.ratio * size
                rows.append(row)
        _, strengths, motions = np.linalg.svd(np.vstack(rows))
        free = motions[int((strengths > self._near).sum()) :, 3:]
        return [n for n, column in zip(self.pivots, free.T, strict=True) if abs(column).sum() > 0.1]

    def _add_differentials(self) -> None:
        while loose := self._loose(self.gears):
            swinging = sorted(
                (n for n in loose if n in self._hinges), key=lambda n: self._hinges[n].depth
            )
            for a, b in itertools.combinations(swinging, 2):
                apart = not set(self._hinges[a].wheels) & set(self._hinges[b].wheels)
                gap = np.linalg.norm(self._hinges[a].anchor - self._hinges[b].anchor)
                if not (apart and gap > 3 * self._near and self._sense(a, b)):
                    continue
                others = [g for g in self.gears if {g.leader, g.follower} != {a, b}]
                tied = [*others, Gear(a, b, -self._sense(a, b))]
                if len(self._loose(tied)) < len(loose):
                    wrong = ", against the file's sense" if len(others) < len(self.gears) else ""
                    self.gears = tied
                    self._notes.append(
                        f"A differential ties {a} to {b}{wrong}, or the body would fall over; "
                        "`couplings` says otherwise."
                    )
                    break
            else:
                raise InputError(
                    f"the joints {', '.join(loose)} swing freely, so the body would fall over: "
                    "tie two of them under `couplings`, or list those with a motor under `held`"
                )
