"""A body, a place and a time: where the sun and the Earth stand, and what hides them."""

from sim_nodes.sky.light import Daylight, Luminary, Sky
from sim_nodes.sky.site import Site, Sun

__all__ = ["Daylight", "Luminary", "Site", "Sky", "Sun"]
