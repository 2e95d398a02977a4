"""Bilateral controllers: a master side and a slave side, with the link between them."""

from sim_nodes.teleop.controllers.base import Controller, Movement, Setting
from sim_nodes.teleop.models.octree import Model

__all__ = ["Controller", "Model", "Movement", "Setting"]
