"""Bilateral controllers: a master side and a slave side, with the link between them."""

from sim_nodes.teleop.controllers.base import Controller, Movement, Setting

__all__ = ["Controller", "Movement", "Setting"]
