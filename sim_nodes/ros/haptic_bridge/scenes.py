"""The bridge's scenes: its own, and the ground that it probes. They are built in the background."""

import math
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Literal, NamedTuple

from visualization_msgs.msg import Marker

from sim_nodes.core.errors import SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.haptics import Material, Octree
from sim_nodes.haptics.contact.state import pack_octrees
from sim_nodes.haptics.geometry.material import Impedance
from sim_nodes.haptics.geometry.scene import SceneFile, cloud_octree, default_scene
from sim_nodes.master.exchange import Stage
from sim_nodes.ros.haptic_bridge.markers import FRAME, cube_markers

Slot = Literal["own", "ground"]


class Built(NamedTuple):
    stage: Stage
    frame: str
    cubes: list[Marker]


def read_scene(name: str) -> SceneFile:
    """Read the `scene` parameter."""
    if name in ("", "empty"):
        return SceneFile(scene=() if name else default_scene())
    return SceneFile.from_file(name)


def _stage(solids: Sequence[tuple[Octree, Impedance | None]], setting: SceneFile) -> Built:
    frame = setting.frame or FRAME
    stage = Stage(
        pack_octrees(solids), setting.origin, setting.scale, math.radians(setting.yaw_deg)
    )
    return Built(stage, frame, cube_markers(frame, [solid for solid, _ in solids]))


def build_scene(scene: SceneFile) -> Built:
    return _stage([(item.build(), item.movable) for item in scene.scene], scene)


def build_cloud(points: Array, resolution: float) -> Built:
    return _stage([(cloud_octree(points, resolution, Material()), None)], SceneFile(scene=()))


class Scenes:
    """Builds one scene at a time. Of the requests that wait for a slot, the newest wins."""

    def __init__(self, own: Built, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._built: dict[Slot, Built] = {"own": own}
        self._wanted: dict[Slot, Callable[[], Built]] = {}
        self._finished: SimpleQueue[tuple[Slot, Built | SimNodesError]] = SimpleQueue()
        self._builder = threading.Thread()

    def request(self, slot: Slot, build: Callable[[], Built]) -> None:
        self._wanted[slot] = build

    def _build(self, slot: Slot, build: Callable[[], Built]) -> None:
        try:
            self._finished.put((slot, build()))
        except SimNodesError as error:
            self._finished.put((slot, error))

    def current(self, probing: bool) -> Built:
        """Take in what has been built, start on what is wanted, and return the scene to touch."""
        while not self._finished.empty():
            slot, outcome = self._finished.get()
            if isinstance(outcome, SimNodesError):
                self._complain(f"kept the old scene: {outcome}")
            else:
                self._built[slot] = outcome
        if self._wanted and not self._builder.is_alive():
            slot = next(iter(self._wanted))  # the one that has waited longest
            request = slot, self._wanted.pop(slot)
            self._builder = threading.Thread(target=self._build, args=request, daemon=True)
            self._builder.start()
        if not probing:
            self._built.pop("ground", None)
        return self._built.get("ground", self._built["own"])
