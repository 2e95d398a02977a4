"""Contact forces between a tool and a scene of octrees."""

from sim_nodes.haptics.contact.environment import Environment
from sim_nodes.haptics.geometry.material import Material
from sim_nodes.haptics.geometry.octree import Octree
from sim_nodes.haptics.geometry.scene import SceneObject
from sim_nodes.haptics.geometry.tool import Tool

__all__ = ["Environment", "Material", "Octree", "SceneObject", "Tool"]
