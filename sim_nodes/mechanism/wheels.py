"""Find a URDF's wheels, their sizes, and which way is up and forward."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.naming import forward_by_names, is_called_caster
from sim_nodes.mechanism.urdf.shapes import Shape, transformed
from sim_nodes.mechanism.urdf.tree import Joint, LinkTree

MAX_WHEELS = 16
_AXES = {"z": (0, 0, 1), "y": (0, 1, 0), "x": (1, 0, 0)}
_AXES |= {f"-{name}": (-x, -y, -z) for name, (x, y, z) in _AXES.items()}
_TREAD = 0.85  # share of the radius beyond which a point is on the tread
_SPECK = 0.005  # m of radius below which a shape is a placeholder
_LEVEL = 0.3  # the sine of the most that an axle may tilt


class Disc(NamedTuple):
    """Something round on a joint that turns without end. Its size is zero if no shape gives it."""

    joint: Joint
    hub: Array
    axis: Array
    radius: float
    width: float


def _measure(shapes: Sequence[Shape], anchor: Array, axis: Array) -> tuple[float, float, float]:
    """Return the radius, and the tread's two ends along the axis.

    It is -1 if they are not round.
    """
    spokes = np.linalg.svd(axis[None])[2][1:]
    turns = np.arange(16) * math.tau / 16
    rays = np.column_stack([np.cos(turns), np.sin(turns)]) @ spokes
    points = np.vstack([shape.points() for shape in shapes]) - anchor
    radial = np.linalg.norm(points @ spokes.T, axis=1)
    radius = float(radial.max())
    along = points @ axis
    if (points @ rays.T).max(axis=0).min() < 0.8 * radius:
        return -1.0, 0.0, 0.0
    # A primitive's size is exact, so it wins over a mesh that is only about as large.
    drums = [
        shape
        for shape in shapes
        if shape.size[0] / 2 > _TREAD * radius
        and (
            shape.kind == "sphere"
            or (shape.kind == "cylinder" and abs(shape.pose[:3, 2] @ axis) > 0.99)
        )
    ]
    if not drums:
        tread = along[radial > _TREAD * radius]
        return radius, float(tread.min()), float(tread.max())
    ends = [
        (drum.pose[:3, 3] - anchor) @ axis
        + side * drum.size[2] / (4 if drum.kind == "sphere" else 2)
        for drum in drums
        for side in (-1, 1)
    ]
    return max(drum.size[0] for drum in drums) / 2, min(ends), max(ends)


def _discs(tree: LinkTree, frames: dict[str, Array], named: Sequence[str]) -> list[Disc]:
    carriers = tree.carriers()
    discs = list[Disc]()
    inner = {name for chain in carriers.values() for name in chain[:-1]}
    for joint in tree.joints.values():
        endless = joint.kind == "continuous" or not joint.limits or np.ptp(joint.limits) > 6.2
        called_so = "wheel" in joint.name.lower() + joint.child.lower()
        spins = joint.kind in ("revolute", "continuous") and (endless or called_so)
        likely = spins and (joint.name not in inner or called_so)
        if not (joint.name in named if named else likely):
            continue
        anchor = frames[joint.child][:3, 3]
        axis = frames[joint.child][:3, :3] @ joint.axis
        links = [
            tree.links[name] for name, chain in carriers.items() if chain[-1:] == (joint.name,)
        ]
        solid = [s.moved(frames[link.name]) for link in links for s in link.collisions]
        seen = [s.moved(frames[link.name]) for link in links for s in link.visuals]
        radius, near, far = _measure(solid, anchor, axis) if solid else (0.0, 0.0, 0.0)
        if radius < 0.025 and seen:  # none, or a dummy
            radius, near, far = (
                max((radius, near, far), _measure(seen, anchor, axis))
                if solid
                else _measure(seen, anchor, axis)
            )
        if 0 < radius < _SPECK:
            radius = near = far = 0.0
        on_a_wheel = any(
            d.joint.name in carriers[joint.parent] and d.radius > radius for d in discs
        )
        ball = bool(solid) and all(shape.kind == "sphere" for shape in solid)
        # A ball caster rolls every way, which one hinge cannot say.
        glides = ball and is_called_caster(joint.name, joint.child) and not carriers[joint.parent]
        possible = radius > 0 or (radius == 0 and joint.name not in inner)
        if named or (possible and not on_a_wheel and not glides):
            discs.append(
                Disc(joint, anchor + axis * (near + far) / 2, axis, max(radius, 0), far - near)
            )
    if named or sum(disc.radius > 0 for disc in discs) < 2:
        return discs
    return [disc for disc in discs if disc.radius or _is_meant_as_wheel(disc.joint, tree)]


def _is_meant_as_wheel(joint: Joint, tree: LinkTree) -> bool:
    """Beside real wheels, a shapeless hinge is one only if it is named so, or lost its mesh."""
    words = f"{joint.name} {joint.child}".lower()
    absent = tree.links[joint.child].absent
    return any(word in words for word in ("wheel", "tire", "tyre")) or any(absent.values())


def _on_ground(discs: Sequence[Disc], up: Array, named: bool) -> list[Disc]:
    """Return the discs that could roll on ground which is below as `up` has it."""
    level = [disc for disc in discs if abs(disc.axis @ up) < _LEVEL]
    if named or not level:
        return level
    bottoms = [disc.hub @ up - disc.radius for disc in level]
    room = max(max(d.radius for d in level), 0.1 * np.ptp([d.hub for d in level], axis=0).max())
    return [d for d, bottom in zip(level, bottoms, strict=True) if bottom < min(bottoms) + room]


def _forward(discs: Sequence[Disc], up: str, given: str | None, notes: list[str]) -> str:
    level = [name for name in ("x", "y", "z") if name != up.lstrip("-")]
    rolling = min(level, key=lambda name: sum(abs(disc.axis @ _AXES[name]) for disc in discs))
    if given:
        if given.lstrip("-") != rolling:
            raise InputError(
                f"forward: the wheels roll along {rolling}, so give {rolling} or -{rolling}"
            )
        return given
    hubs = np.array([disc.hub for disc in discs])
    ahead = np.array(_AXES[rolling])
    names = [f"{disc.joint.name} {disc.joint.child}" for disc in discs]
    by_ends, by_sides = forward_by_names(names, hubs @ ahead, hubs @ np.cross(_AXES[up], ahead))
    sign = by_ends or by_sides
    disagree = by_ends * by_sides < 0
    choice = f"give `forward: {rolling}` or `forward: -{rolling}`"
    if disagree and (rolling, sign) != ("x", 1):
        raise InputError(f"its wheels' names for front and for left disagree: {choice}")
    if not sign and rolling != "x":
        raise InputError(
            f"joint '{discs[0].joint.name}' rolls along {rolling}, and no name tells the front: "
            + choice
        )
    found = f"-{rolling}" if sign < 0 else rolling
    if disagree:
        notes.append(
            "Its left and right wheels are named the other way round. Forward is x, as is usual; "
            "`forward` says otherwise."
        )
    elif found != "x":
        notes.append(f"Forward is {found}, by the wheels' names; `forward` says otherwise.")
    return found


def _body_points(tree: LinkTree, frames: dict[str, Array], discs: Sequence[Disc]) -> Array:
    """Return points of all that is not a wheel: its shapes' corners, or else its links' origins."""
    turning = {disc.joint.name for disc in discs}
    carriers = tree.carriers()
    points = [np.array([disc.hub for disc in discs])]
    for name, link in tree.links.items():
        if not turning.intersection(carriers[name]):
            shapes = link.collisions or link.visuals
            points += [shape.moved(frames[name]).points() for shape in shapes]
            if carriers[name] or link.mass:
                points.append(transformed(frames[name], np.array([link.centre * bool(link.mass)])))
    return np.vstack(points)


def _has_a_track(discs: Sequence[Disc]) -> bool:
    """Wheels that are all in one plane would be a bicycle's, or those of a rover on its side."""
    return any(np.ptp([other.hub @ disc.axis for other in discs]) > _SPECK for disc in discs)


def _up(tree: LinkTree, frames: dict[str, Array], discs: Sequence[Disc], named: bool) -> str:
    """Return the axis about which the most wheels stand, with the body clear of the ground."""
    standing = {name: _on_ground(discs, np.array(axis), named) for name, axis in _AXES.items()}
    standing = {name: own for name, own in standing.items() if _has_a_track(own)}
    if not standing:
        return "z"
    most = max(map(len, standing.values()))
    points = _body_points(tree, frames, discs)

    def buried(name: str) -> float:
        ground = min(disc.hub @ _AXES[name] - disc.radius for disc in standing[name])
        return max(ground - (points @ _AXES[name]).min(), 0.0)

    best = min((name for name, own in standing.items() if len(own) == most), key=buried)
    if len(standing.get("z", ())) == most:  # as is usual, unless that buries far more of it
        margin = max(disc.radius for disc in standing["z"]) * (0.5 if buried(best) else 0.1)
        return "z" if buried("z") <= 2 * buried(best) + margin else best
    return best


def find_wheels(
    tree: LinkTree, frames: dict[str, Array], description: Description, notes: list[str]
) -> tuple[list[Disc], Array]:
    """Return the wheels, and the rotation whose rows are forward, left and up.

    Args:
        tree: The URDF.
        frames: Each link's transform to the frame in which the results are wanted.
        description: Its `wheels`, `up`, `forward`, `wheel_radius` and `wheel_width` are heeded.
        notes: Gains what was assumed.
    """
    hinges = [name for name, j in tree.joints.items() if j.kind in ("revolute", "continuous")]
    for name in description.wheels:
        if name not in hinges:
            raise InputError(f"wheels: {unknown_name('turning joint', name, hinges)}")
    discs = _discs(tree, frames, description.wheels)
    named = bool(description.wheels)
    up = description.up or _up(tree, frames, discs, named)
    wheels = _on_ground(discs, np.array(_AXES[up]), named)
    if tilted := set(description.wheels) - {disc.joint.name for disc in wheels}:
        raise InputError(f"wheels: the axis of '{min(tilted)}' is not level with the others'")
    if not wheels and (upright := [disc.joint.name for disc in discs if disc.radius]):
        raise InputError(
            f"the axles of {', '.join(upright)} are upright, so no wheel can roll: mend their "
            "<axis>, or give `up`"
        )
    fixed = [n for n, j in tree.joints.items() if j.kind == "fixed" and "wheel" in n.lower()]
    if len(wheels) < 2 <= len(fixed):
        raise InputError(f"the joints {', '.join(fixed)} are fixed: make the wheels' `continuous`")
    if not 2 <= len(wheels) <= MAX_WHEELS:
        raise InputError(
            f"{len(wheels)} wheels were found, and a rover has 2 to {MAX_WHEELS}: list "
            f"their joints under `wheels`. Its turning joints are: {', '.join(hinges) or 'none'}"
        )
    if up != "z" and not description.up:
        notes.append(f"Up is {up}, by where the wheels and the body are; `up` says otherwise.")
    forward = _AXES[_forward(wheels, up, description.forward, notes)]
    sized = [_sized(disc, tree, description, notes) for disc in wheels]
    return sized, np.array([forward, np.cross(_AXES[up], forward), _AXES[up]], float)


def _sized(disc: Disc, tree: LinkTree, description: Description, notes: list[str]) -> Disc:
    radius = description.override("wheel_radius") or disc.radius
    width = description.override("wheel_width") or disc.width
    link = tree.links[disc.joint.child]
    if not radius:
        absent = [*link.absent["collision"], *link.absent["visual"]]
        why = f"its mesh {absent[0]} was not found or read" if absent else "it has no round shape"
        more = ", or its package's folder under `packages`" if absent else ""
        raise InputError(f"link '{link.name}' is a wheel, but {why}: give `wheel_radius`{more}")
    if not 0.01 <= radius <= 1:
        raise InputError(
            f"link '{link.name}' is a wheel of radius {radius:g} m, outside 0.01 to 1: "
            "check its mesh's `scale`, or give `wheel_radius`"
        )
    if not 0.005 <= width <= 1:
        width = 0.8 * radius
        notes.append("A wheel of no width is 0.8 of its radius wide; `wheel_width` says otherwise.")
    return disc._replace(radius=radius, width=width)
