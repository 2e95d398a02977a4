"""Mend the links' masses and inertias, and join the links that are fixed together."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.urdf.shapes import transformed
from sim_nodes.mechanism.urdf.tree import UrdfLink

_LEAST_SHARE = 1e-3  # of the whole mass, for a body that moves
_WHEEL_SHARE = 0.02


def box_inertia(mass: float, sides: Array) -> Array:
    return np.diag((sides @ sides - sides**2) * mass / 12)


def box_sides(mass: float, inertia: Array) -> Array:
    """Return the sides of the solid box that has these moments about the axes."""
    moments = np.diag(inertia)
    return np.sqrt(np.maximum(6 * (moments.sum() - 2 * moments) / mass, 0))


def is_possible(link: UrdfLink, size: float) -> bool:
    """Tell whether any solid, on a rover of this size, could have the link's inertia."""
    least, middle, most = np.linalg.eigvalsh(link.inertia)
    return bool(least > 0 and least + middle > 0.99 * most and most < link.mass * (3 * size) ** 2)


def mend_inertia(link: UrdfLink, size: float) -> None:
    """Give a link the inertia of a box around its primitives, or of a small cube."""
    primitives = [s.points() for s in link.collisions or link.visuals if not s.file]
    sides = np.ptp(np.vstack(primitives), axis=0) if primitives else np.full(3, size / 10)
    link.inertia = box_inertia(link.mass, sides)


def _centre_on_shapes(link: UrdfLink) -> None:
    """A link with no mass has no true centre of it either."""
    if shapes := link.collisions or link.visuals:
        points = np.vstack([shape.points() for shape in shapes])
        link.centre = (points.min(axis=0) + points.max(axis=0)) / 2


def share_out(
    groups: Sequence[Sequence[UrdfLink]], wheels: Sequence[int], wanted: float | None, size: float
) -> list[str]:
    """Give every group of links a mass, keeping the total or making it `wanted`.

    The first group is the chassis. Return the names of the links that had to be given one.
    """
    masses = [sum(link.mass for link in group) for group in groups]
    total = wanted or sum(masses)
    if not masses[0] and not (wanted and wanted > sum(masses)):
        raise InputError(
            f"link '{groups[0][0].name}' is the chassis, but has no mass: "
            f"give `mass`, the whole rover's in kg, of over {sum(masses):g}"
        )
    factor = total / sum(masses) if masses[0] else 1.0
    for link in (link for group in groups for link in group):
        link.mass = link.mass * factor
        link.inertia = link.inertia * factor
    bare = [i for i, mass in enumerate(masses) if i and groups[i] and mass * factor < 1e-6 * total]
    spare = masses[0] * factor or total - sum(masses)
    for index in bare:
        link = groups[index][0]
        link.mass = spare * (_WHEEL_SHARE if index in wheels else _LEAST_SHARE)
        mend_inertia(link, size)
        _centre_on_shapes(link)
    heaviest = max(groups[0], key=lambda link: link.mass)
    heaviest.mass += total - sum(link.mass for group in groups for link in group)
    if not masses[0]:
        _centre_on_shapes(heaviest)
        heaviest.inertia = box_inertia(heaviest.mass, np.array([0.8, 0.6, 0.3]) * size)
    return [groups[index][0].name for index in ([] if masses[0] else [0]) + bare]


def join(links: Sequence[UrdfLink], frames: dict[str, Array]) -> tuple[float, Array, Array]:
    """Return the mass, its centre and the inertia about that, of links that are fixed together."""
    mass = sum(link.mass for link in links)
    centres = [transformed(frames[link.name], link.centre) for link in links]
    centre = np.average(centres, axis=0, weights=[link.mass for link in links])
    inertia = np.zeros((3, 3))
    for link, offset in zip(links, centres - centre, strict=True):
        turn = frames[link.name][:3, :3]
        inertia += turn @ link.inertia @ turn.T * (link.mass > 0)
        inertia += link.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    return mass, centre, inertia
