"""Soft soil as a system of Gazebo's, which its `PythonSystemLoader` runs."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gz.math import Vector3d
from gz.msgs.double_pb2 import Double
from gz.msgs.sdf_generator_config_pb2 import SdfGeneratorConfig
from gz.msgs.stringmsg_pb2 import StringMsg
from gz.sim import K_NULL_ENTITY, Link, Model, World, world_entity
from gz.transport import Node

from sim_nodes.contact.soft_soil import SoftSoil
from sim_nodes.core.config import parse_number, parse_yaml
from sim_nodes.core.errors import InputError, LinkError, SimNodesError, unknown_name
from sim_nodes.hosts.sdf import WorldDescription, xyz

_WHEEL_KEYS = ("grouser_height", "grousers", "stiffness", "hysteresis")
_KEYS = ("module_name", "soil", "ground", "wheels", "law", "ruts", "rate", *_WHEEL_KEYS)
_PATIENCE = 5000  # ms, for the world's description


def _children(sdf: Any) -> Iterator[tuple[str, str]]:
    child = sdf.get_first_element()
    while child:
        value = child.get_value()
        yield child.get_name(), value.get_as_string().strip() if value else ""
        child = child.get_next_element("")


def _say(text: str) -> None:
    print(f"[sim_nodes] {text}", file=sys.stderr, flush=True)


class SoftGroundSystem:
    """It waits for the wheels' models, so they may be spawned later, or again."""

    def __init__(self) -> None:
        self.soil: SoftSoil | None = None
        self._links: list[Link] = []
        self._outlets: list[tuple[Any, Any]] = []
        self._waiting_for = ""
        self._next_message = 0.0
        self._step: object = None

    def configure(self, _entity: int, sdf: Any, ecm: Any, _events: object) -> None:
        self._keys = keys = dict(_children(sdf))
        for key in keys.keys() - _KEYS:
            raise unknown_name("element of the soil's <plugin>", key, _KEYS)
        for key in ("soil", "ground", "wheels"):
            if not keys.get(key):
                raise InputError(f"the soil's <plugin> needs <{key}>")
        self._names = keys["wheels"].replace(",", " ").split()
        for name in self._names:
            if "::" not in name or self._names.count(name) > 1:
                raise InputError(f"<wheels>: name '{name}' once, and as model::link")
        self._period = 1 / parse_number(keys.get("rate", 20), 1e-3, 1e5)
        self._folder = Path(sdf.file_path()).parent
        self._world = World(world_entity(ecm))
        self._node = Node()

    def _description(self, ecm: Any) -> WorldDescription:
        request = SdfGeneratorConfig()
        request.global_entity_gen_config.expand_include_tags.data = True
        service = f"/world/{self._world.name(ecm)}/generate_world_sdf"
        answered, reply = self._node.request(
            service, request, SdfGeneratorConfig, StringMsg, _PATIENCE
        )
        if not answered:
            raise LinkError(f"{service} does not answer")
        return WorldDescription(reply.data, self._folder)

    def _start(self, step: float, ecm: Any) -> SoftSoil | None:
        keys = self._keys
        counts = Counter(name.partition("::")[0] for name in self._names)
        models = {name: self._world.model_by_name(ecm, name) for name in counts}
        if missing := [name for name, entity in models.items() if entity in (None, K_NULL_ENTITY)]:
            if missing[0] != self._waiting_for:
                self._waiting_for = missing[0]
                _say(f"there is no model '{missing[0]}' yet: check its name in <wheels>")
            return None
        world = self._description(ecm)
        shape = world.ground(keys["ground"])
        sizes: dict[str, object] = {key: keys[key] for key in _WHEEL_KEYS if key in keys}
        wheels = []
        self._links, self._outlets = [], []
        for name in self._names:
            model, _, link = name.partition("::")
            wheels.append(world.wheel(name, counts[model], keys["ground"], sizes))
            self._links.append(Link(Model(models[model]).link_by_name(ecm, link)))
            self._links[-1].enable_velocity_checks(ecm, True)
            topic = f"/model/{model}/link/{link}"
            self._outlets.append(
                tuple(
                    self._node.advertise(f"{topic}/{each}", Double) for each in ("slip", "sinkage")
                )
            )
        soil = parse_yaml(keys["soil"], "<soil>")
        if isinstance(soil, str) and (self._folder / soil).is_file():
            soil = self._folder / soil
        ruts = keys.get("ruts", "true").lower() not in ("false", "0")
        made = SoftSoil(
            soil, wheels, step, xyz(self._world.gravity(ecm)), shape, keys.get("law"), ruts
        )
        for note in made.notes:
            _say(note)
        return made

    def _publish(self, soil: SoftSoil, now: float) -> None:
        self._next_message = now + self._period - soil.step / 2
        states = soil.wheels
        for outlets, *values in zip(self._outlets, states.slip, states.sinkage, strict=True):
            for outlet, value in zip(outlets, values, strict=True):
                if outlet.has_connections():
                    message = Double(data=value)
                    message.header.stamp.sec, message.header.stamp.nsec = divmod(
                        round(now * 1e9), 10**9
                    )
                    outlet.publish(message)

    def _update(self, info: Any, ecm: Any) -> None:
        if not (soil := self.soil):
            self.soil = self._start(info.dt.total_seconds(), ecm)
            return  # Gazebo gives the wheels' velocities from its next step on
        if info.dt != self._step:
            self._step = info.dt
            soil.set_step(info.dt.total_seconds())
        rows = []
        for link in self._links:
            pose, v, w = (
                link.world_pose(ecm),
                link.world_linear_velocity(ecm),
                link.world_angular_velocity(ecm),
            )
            if v is None:  # its model has been removed, or the world reset
                self.soil = None
                return
            q = pose.rot()
            rows.append(
                (
                    pose.x(),
                    pose.y(),
                    pose.z(),
                    q.w(),
                    q.x(),
                    q.y(),
                    q.z(),
                    v.x(),
                    v.y(),
                    v.z(),
                    w.x(),
                    w.y(),
                    w.z(),
                )
            )
        soil.motions[:] = rows
        for link, (a, b, c, d, e, f) in zip(self._links, soil.update().tolist(), strict=True):
            link.add_world_wrench(ecm, Vector3d(a, b, c), Vector3d(d, e, f))
        if (now := info.sim_time.total_seconds()) >= self._next_message:
            self._publish(soil, now)

    def pre_update(self, info: Any, ecm: Any) -> None:
        """Gazebo stops calling a system that raises, so the wheels then fall through the ground."""
        try:
            if not info.paused:
                self._update(info, ecm)
        except SimNodesError as error:
            _say(f"Error: {error}")
            raise

    def reset(self, _info: Any, _ecm: Any) -> None:
        self.soil = None
        self._next_message = 0.0


def get_system() -> SoftGroundSystem:
    return SoftGroundSystem()
