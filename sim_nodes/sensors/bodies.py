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
from sim_nodes.terrain.embree import Model
from sim_nodes.terrain.scenery import FIRST_FREE

_LEVELS = 8  # of red, green and blue among a rover's materials
PALETTE: Array = np.vstack(
    [
        [(0.72, 0.5, 0.34), (0.6, 0.4, 0.27), (0.45, 0.38, 0.33), (0.62, 0.64, 0.68)],
        np.array(list(np.ndindex(_LEVELS, _LEVELS, _LEVELS))) / (_LEVELS - 1),
    ]
)
"""The colour of each material: the terrain's, and then those of rovers."""


def _material(colour: tuple[float, ...]) -> int:
    red, green, blue = np.rint(np.clip(colour, 0, 1) * (_LEVELS - 1)).astype(int).tolist()
    return FIRST_FREE + (red * _LEVELS + green) * _LEVELS + blue


@lru_cache(32)
def body_models(mechanism: Mechanism) -> dict[int, Model]:
    """Return a model for each body that can be seen, about its anchor."""
    bodies: dict[int, dict[int, list[Hull]]] = defaultdict(lambda: defaultdict(list))
    for name, link in read_tree(fromstring(mechanism.urdf), Packages(None, {})).links.items():
        frame = mechanism.frames[name]
        for shape in link.visuals:
            bodies[frame.body][_material(shape.colour or GREY)].append(
                shape.moved(frame.pose).surface()
            )
    return {
        body: Model(
            {material: Hull.joined(hulls) for material, hulls in surfaces.items()},
            mechanism.bodies[body].anchor,
        )
        for body, surfaces in bodies.items()
    }
