"""Contact forces between a tool and a scene of octrees."""

from sim_nodes.haptics.environment import Environment
from sim_nodes.haptics.material import Material
from sim_nodes.haptics.octree import Octree
from sim_nodes.haptics.scene import SceneObject
from sim_nodes.haptics.tool import Tool

__all__ = ["Environment", "Material", "Octree", "SceneObject", "Tool"]
