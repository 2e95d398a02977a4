"""Drive a MuJoCo model of your own on soft soil."""

from pathlib import Path

import mujoco

from sim_nodes.hosts.mujoco import SoftGround

model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("mujoco_rover.xml")))
data = mujoco.MjData(model)
ground = SoftGround(model, soil="lunar", ground="floor", wheels=["fl", "fr", "rl", "rr"])
data.ctrl[:] = 1.0
while data.time < 60:
    ground.apply(data)
    mujoco.mj_step(model, data)
print(
    f"It drove {data.qpos[0]:.2f} m. Slip: {ground.wheels.slip}. Sinkage: {ground.wheels.sinkage} m"
)
