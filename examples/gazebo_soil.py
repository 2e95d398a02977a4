"""Run a Gazebo world with no window, drive its rover, and print what the soil publishes, as JSON.

    gazebo_soil.py [WORLD] [SECONDS] [SPEED] [TURN_RATE]

It needs Gazebo's Python: `make gazebo` installs that, and runs this.
"""

import json
import os
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

os.environ |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"sim_nodes_{os.getpid()}"}

import gz.math  # noqa: F401  Its types must be known before a pose is returned
from gz.msgs.double_pb2 import Double
from gz.msgs.twist_pb2 import Twist
from gz.sim import EntityComponentManager, Link, Model, TestFixture, UpdateInfo, World, world_entity
from gz.transport import Node

usual = [Path(__file__).with_suffix(".sdf"), 20, 0.15, 0]
file, *numbers = sys.argv[1:] + usual[len(sys.argv) - 1 :]
seconds, speed, turn_rate = map(float, numbers)
description = ElementTree.parse(file)
step = float(description.findtext(".//max_step_size"))
wheels = (description.findtext(".//wheels") or "").split()
fixture = TestFixture(str(file))
found = {"slip": {}, "sinkage": {}, "poses": []}


def note_pose(info: UpdateInfo, ecm: EntityComponentManager) -> None:
    if info.iterations % round(1 / step) == 0:
        rover = Model(World(world_entity(ecm)).model_by_name(ecm, "rover"))
        pose = Link(rover.canonical_link(ecm)).world_pose(ecm)
        found["poses"].append([pose.x(), pose.y(), pose.z(), pose.yaw()])


fixture.on_post_update(note_pose)
fixture.finalize()
node = Node()
for wheel in wheels:
    for name in ("slip", "sinkage"):
        topic = f"/model/{wheel.replace('::', '/link/')}/{name}"
        node.subscribe(Double, topic, lambda m, n=name, w=wheel: found[n].update({w: m.data}))
server = fixture.server()
server.run(True, round(2 / step), False)  # while it settles
commands = node.advertise("/cmd_vel", Twist)
commands.publish(Twist(linear={"x": speed}, angular={"z": turn_rate}))
start = time.process_time()
server.run(True, round(seconds / step), False)
print(json.dumps(found | {"cpu_seconds": time.process_time() - start}), flush=True)
os._exit(0 if found["slip"] or not wheels else 1)  # a soil that was refused publishes nothing
