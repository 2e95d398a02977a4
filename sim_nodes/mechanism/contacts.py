"""The shapes with which a rover meets the ground, and those that it is meant to rest on."""

import math
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.mechanism import appearance
from sim_nodes.mechanism.mechanism import Body, Collider, RoadWheel
from sim_nodes.mechanism.urdf.dynamics import read_friction
from sim_nodes.mechanism.urdf.tree import LinkTree

_ROLLING = 0.01  # friction of a ball caster for which the file gives none
_NEAR_GROUND = 0.3  # of a wheel's radius
_SLIPPERY = 0.2  # friction below which a part is meant to slide


def link_colliders(
    robot: Element,
    tree: LinkTree,
    frames: Mapping[str, Array],
    bodies: Mapping[str, int],
    wheels: Sequence[RoadWheel],
    notes: list[str],
) -> list[Collider]:
    """Return those of every link but the wheels.

    A small shape at the ground's level is a ball caster or a skid, if the rover could not stand
    on its wheels alone, or if the file makes it slippery.
    """
    rolling = {bodies[tree.joints[wheel.joint].child] for wheel in wheels}
    hubs = np.array([wheel.hub for wheel in wheels])
    radius = max(wheel.size.radius for wheel in wheels)
    ground = min(wheel.hub[2] - wheel.size.radius for wheel in wheels)
    one_axle = np.ptp(hubs[:, 0]) < radius / 2
    colliders = []
    for name, link in tree.links.items():
        stated = read_friction(robot, name)
        friction = math.inf if stated is None else stated
        for shape in link.collisions if bodies[name] not in rolling else ():
            points = (placed := shape.moved(frames[name])).points()
            low = points[:, 2].min() < ground + _NEAR_GROUND * radius
            small = np.ptp(points, axis=0).max() < 0.6 * np.ptp(hubs, axis=0).max()
            if not (low and small and (one_axle or friction < _SLIPPERY)):
                colliders.append(Collider(bodies[name], placed, friction))
                continue
            sliding = _ROLLING if stated is None else stated
            colliders.append(Collider(bodies[name], placed, sliding, glides=True))
            notes.append(f"{name} is a ball caster or a skid, with a friction of {sliding:g}.")
    return colliders


def with_a_chassis(
    colliders: list[Collider], chassis: Body, hubs: Array, notes: list[str]
) -> list[Collider]:
    """Add a box if the chassis has no shape of its own. A sensor's small one does not count."""
    least = np.ptp(hubs, axis=0).max() / 4
    own = [each.shape for each in colliders if each.body == 0 and not each.glides]
    if any(np.ptp(shape.points(), axis=0).max() > least for shape in own):
        return colliders
    notes.append("The chassis has no collision shape, so a box of its inertia stands in.")
    return [*colliders, Collider(0, appearance.inertia_box(chassis, hubs))]
