"""A rover as rays meet it: the visual shapes of its URDF, as one model for each rigid body."""

from collections import defaultdict
from functools import lru_cache
from xml.etree.ElementTree import fromstring

import numpy as np

from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.urdf.files import Packages
from sim_nodes.mechanism.urdf.shapes import GREY
from sim_nodes.mechanism.urdf.tree import read_tree
from sim_nodes.terrain.embree import RayMesh
from sim_nodes.terrain.materials import FIRST_FREE

_LEVELS = 8  # of red, green and blue among a rover's materials
_HOUSING = 0.25  # m: the largest shape that counts as a sensor's own for being around it
PALETTE: Array = np.array(list(np.ndindex(_LEVELS, _LEVELS, _LEVELS))) / (_LEVELS - 1)
"""The colour of each of rovers' materials."""


def _material(colour: tuple[float, ...]) -> int:
    red, green, blue = np.rint(np.clip(colour, 0, 1) * (_LEVELS - 1)).astype(int).tolist()
    return FIRST_FREE + (red * _LEVELS + green) * _LEVELS + blue


def _encloses(surface: Hull, point: Array) -> bool:
    """By the solid angle that it covers (Van Oosterom and Strackee), which holes hardly change."""
    corners = surface.triangles - point
    a, b, c = (corners / (np.linalg.norm(corners, axis=2, keepdims=True) + 1e-30)).swapaxes(0, 1)
    halves = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + (a * b + b * c + c * a).sum(axis=1))
    return bool(abs(halves.sum()) > 0.9 * np.pi)


def _houses(surface: Hull, point: Array) -> bool:
    low = surface.points.min(axis=0) - 0.01
    high = surface.points.max(axis=0) + 0.01
    within = ((low < point) & (point < high)).all()
    return bool(within and ((high - low).max() < _HOUSING or _encloses(surface, point)))


@lru_cache(32)
def _visuals(mechanism: Mechanism) -> dict[int, list[tuple[int, Hull]]]:
    """Return each body's surfaces, with their materials."""
    bodies: dict[int, list[tuple[int, Hull]]] = defaultdict(list)
    for name, link in read_tree(fromstring(mechanism.urdf), Packages(None, {})).links.items():
        frame = mechanism.frames[name]
        for shape in link.visuals:
            surface = shape.moved(frame.pose).surface()
            bodies[frame.body].append((_material(shape.colour or GREY), surface))
    return dict(bodies)


def _model(visuals: list[tuple[int, Hull]], anchor: Array) -> RayMesh:
    materials = {material for material, _ in visuals}
    joined = {m: Hull.joined([hull for own, hull in visuals if own == m]) for m in materials}
    return RayMesh(joined, anchor)


@lru_cache(256)
def body_models(mechanism: Mechanism, eye: str) -> dict[int, RayMesh]:
    """Return a model for each body that can be seen, about its anchor.

    A sensor whose link is `eye` sees out through its housing: any shape that it is inside, or
    a small one whose bounds it is within.
    """
    visuals = _visuals(mechanism)
    bodies = mechanism.bodies
    if not eye:
        return {body: _model(own, bodies[body].anchor) for body, own in visuals.items()}
    frame = mechanism.frames[eye]
    models = dict(body_models(mechanism, ""))
    own = visuals.get(frame.body, [])
    kept = [visual for visual in own if not _houses(visual[1], frame.pose[:3, 3])]
    if len(kept) < len(own):
        models[frame.body] = _model(kept, bodies[frame.body].anchor)
    return models
