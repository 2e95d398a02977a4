"""All that a tick works on, which reaches its kernel as one row of addresses.

Unpacking so many arrays on each call would take longer than the tick.
"""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.views import addresses, viewer
from sim_nodes.haptics.contact.state import PackedScene, Work, new_work, pack_octrees
from sim_nodes.haptics.geometry.tool import Polyhedra, polyhedra


class Parts(NamedTuple):
    world: PackedScene
    tool: Polyhedra
    work: Work

    def row(self) -> Array:
        """Return the addresses, which are good for as long as these arrays are kept."""
        return np.array(addresses(self))


parts_at = viewer(Parts(pack_octrees([]), polyhedra([]), new_work(polyhedra([]))))
