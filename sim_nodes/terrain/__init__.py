"""The ground: heights, rocks, soil regions and ruts."""

from sim_nodes.terrain.config import TerrainConfig
from sim_nodes.terrain.terrain import Terrain

__all__ = ["Terrain", "TerrainConfig"]
