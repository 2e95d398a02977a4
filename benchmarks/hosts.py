"""What our soil costs in MuJoCo and in Gazebo, and the Husky in Gazebo beside our own."""

import json
import math
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import mujoco

from sim_nodes.hosts.mujoco import SoftGround
from sim_nodes.rover import Rover, RoverConfig

ROOT = Path(__file__).resolve().parent.parent
GAZEBO = ROOT / ".gazebo/run"
ROBOTS = ROOT.parent / "shared/data/robots"
HUSKY = ROBOTS / "husky_description/urdf/husky.urdf"
WHEELS = [f"{end}_{side}_wheel" for side in ("left", "right") for end in ("front", "rear")]
SECONDS, SPEED, STEP = 20, 0.3, 0.004


def in_mujoco() -> None:
    model = mujoco.MjModel.from_xml_path(str(ROOT / "examples/mujoco_rover.xml"))
    data = mujoco.MjData(model)
    ground = SoftGround(model, "lunar", "floor", ["fl", "fr", "rl", "rr"])
    data.ctrl[:] = 1.0
    soil = own = 0
    for _ in range(count := 50_000):
        start = time.perf_counter_ns()
        ground.apply(data)
        middle = time.perf_counter_ns()
        mujoco.mj_step(model, data)
        soil, own = soil + middle - start, own + time.perf_counter_ns() - middle
    print(
        f"MuJoCo: the soil takes {soil / count / 1e3:.1f} µs a step, "
        f"and mj_step {own / count / 1e3:.1f}"
    )


def husky_world(folder: Path, slope_deg: float, soft: bool) -> Path:
    """Write the example's world with the maker's URDF for its rover, on Earth and dry sand."""
    drive = "".join(
        f"<{name.split('_')[1]}_joint>{name}</{name.split('_')[1]}_joint>" for name in WHEELS
    )
    drive += "<wheel_separation>0.571</wheel_separation><wheel_radius>0.1651</wheel_radius>"
    angle = math.radians(slope_deg)
    include = f"""<include><uri>{HUSKY}</uri><name>rover</name>
        <pose>{-0.133 * math.sin(angle)} 0 {0.133 * math.cos(angle)} 0 {-angle} 0</pose>
        <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
        {drive}<topic>/cmd_vel</topic></plugin></include>"""
    world = (ROOT / "examples/gazebo_soil.sdf").read_text()
    changes = {
        r'<model name="rover">.*</model>': include,
        "-1.62": "-9.81",
        "0.002</max_step_size>": f"{STEP}</max_step_size><real_time_factor>0</real_time_factor>",
        "<static>": f"<pose>0 0 0 0 {-angle} 0</pose><static>",
        "<collide_bitmask>2": f"<collide_bitmask>{0 if soft else 0xFFFF}",
        "lunar": "dry_sand",
        "rover::fl.*rover::rr": " ".join(f"rover::{name}_link" for name in WHEELS),
    }
    if not soft:
        changes[r'<plugin filename="gz-sim-python.*?</plugin>'] = ""
    for old, new in changes.items():
        world = re.sub(old, new, world, flags=re.DOTALL)
    (path := folder / "husky.sdf").write_text(world)
    return path


def in_gazebo(slope_deg: float, soft: bool) -> tuple[float, float]:
    """Return the CPU seconds, and the metres that the Husky gained."""
    with tempfile.TemporaryDirectory() as folder:
        words = [
            GAZEBO,
            ROOT / "examples/gazebo_soil.py",
            husky_world(Path(folder), slope_deg, soft),
        ]
        own = os.environ | {"GZ_SIM_RESOURCE_PATH": str(ROBOTS)}
        output = subprocess.check_output([*words, str(SECONDS), str(SPEED), "0"], env=own)
    found = json.loads(output.splitlines()[-1])
    return found["cpu_seconds"], found["poses"][-1][0] / math.cos(math.radians(slope_deg))


def husky() -> None:
    world = {"rover": {"urdf": HUSKY}, "soil": "dry_sand", "gravity": "earth"}
    rover = Rover(RoverConfig.parse(world | {"terrain": {"slope_deg": 0}}))
    rover.drive(SPEED)
    start = time.process_time()
    rover.advance(10 * SECONDS)
    ours = (time.process_time() - start) / 10
    rigid, soft = (in_gazebo(0, soft)[0] for soft in (False, True))
    print(
        f"The Husky, in times real time: ours {SECONDS / ours:.0f}, "
        f"Gazebo's on rigid ground {SECONDS / rigid:.0f}"
    )
    print(
        f"  Our soil adds {soft / rigid - 1:.0%} to Gazebo's time, "
        f"or {(soft - rigid) * STEP / SECONDS * 1e6:.0f} µs a step"
    )
    rigid, soft = (in_gazebo(18, soft)[1] for soft in (False, True))
    print(
        f"  Up 18°, its rims roll {SECONDS * SPEED:g} m: it gains {rigid:.2f} m on rigid ground, "
        f"and {soft:.2f} m on sand"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    in_mujoco()
    if GAZEBO.exists() and HUSKY.exists():
        husky()
    else:
        print("Gazebo is skipped: it needs `make gazebo`, and ../shared/data")
