"""Compile the main kernels once, or each test process and node would do so at the same time."""

from sim_nodes.haptics import Environment, Material
from sim_nodes.haptics.coupling import Coupling
from sim_nodes.haptics.environment import build_world
from sim_nodes.haptics.scene import cloud_octree
from sim_nodes.haptics.tool import polyhedra
from sim_nodes.pendulum import Pendulum
from sim_nodes.rover import Rover
from sim_nodes.rover.planner import steepest_slopes

steepest_slopes(Rover().config, 0.5)
pendulum = Pendulum()
pendulum.advance(0.01)
assert pendulum.kinetic_energy >= 0
cube = cloud_octree([[0, 0, 0]], 0.1, Material())
cube.distance([1, 1, 1])
Environment([cube])
Coupling(build_world([cube]), polyhedra([]), 400, 4)
