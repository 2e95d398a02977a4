"""Keeps the import paths of earlier releases working."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "config": "core.config",
    "errors": "core.errors",
    "tables": "core.tables",
    "jit": "core.jit",
    "vec": "core.vec",
    "cholesky": "core.cholesky",
    "share": "core.share",
    "haptics.nearest": "core.nearest",
    "haptics.builder": "haptics.geometry.builder",
    "haptics.cubes": "haptics.geometry.cubes",
    "haptics.octomap": "haptics.geometry.octomap",
    "haptics.octree": "haptics.geometry.octree",
    "haptics.sources": "haptics.geometry.sources",
    "haptics.surface": "haptics.geometry.surface",
    "haptics.scene": "haptics.geometry.scene",
    "haptics.tool": "haptics.geometry.tool",
    "haptics.material": "haptics.geometry.material",
    "haptics.contacts": "haptics.contact.contacts",
    "haptics.forces": "haptics.contact.forces",
    "haptics.lcp": "haptics.contact.lcp",
    "haptics.pairs": "haptics.contact.pairs",
    "haptics.proxy": "haptics.contact.proxy",
    "haptics.state": "haptics.contact.state",
    "haptics.environment": "haptics.contact.environment",
    "haptics.coupling": "haptics.rendering.coupling",
    "haptics.delay": "haptics.rendering.delay",
    "haptics.slave": "haptics.rendering.slave",
    "ros.client": "ros.common.client",
    "ros.context": "ros.common.context",
    "ros.launching": "ros.common.launching",
    "ros.messages": "ros.common.messages",
    "ros.node": "ros.common.node",
    "ros.parameters": "ros.common.parameters",
    "ros.supervisor": "ros.common.supervisor",
    "ros.rover_messages": "ros.common.rover_messages",
    "ros.rover_markers": "ros.rover.markers",
    "ros.rover_state": "telemetry.state",
    "ros.rover.state": "telemetry.state",
    "ros.pendulum_markers": "ros.pendulum.markers",
    "ros.haptic_markers": "ros.haptic_bridge.markers",
    "ros.haptic_scenes": "ros.haptic_bridge.scenes",
    "ros.ros_device": "ros.haptic_bridge.ros_device",
    "ros.demo": "ros.commands.demo",
    "ros.demo_report": "ros.commands.demo_report",
    "ros.keys": "ros.commands.keys",
    "rover.block": "rover.lockstep.block",
    "rover.planner": "rover.navigation.planner",
    "rover.linkage": "mechanism.linkage",
    "rover.description": "mechanism.description",
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path with the module at the new one."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        package, _dot, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "sim_nodes" and rest in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        new = MOVED[module.__name__.partition(".")[2]]
        sys.modules[module.__name__] = importlib.import_module(f"sim_nodes.{new}")
