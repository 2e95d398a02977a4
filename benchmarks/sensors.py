"""Our rays beside Embree's own wrapper and MuJoCo's, all sensors at once, and Gymnasium."""

import functools
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
from embreex import mesh_construction, rtcore_scene

from sim_nodes.core.hulls import Hull
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.studies import load_scenario
from sim_nodes.studies.runner import run_into_bag
from sim_nodes.terrain.grid import grid_triangles

SCENARIO = Path(__file__).resolve().parents[2] / "shared/scenarios/rover_sensors.yaml"
LIDAR = {"type": "lidar", "name": "points", "position": [0, 0, 3], "beams": 900, "rings": 32}
LIDAR |= {"elevation_deg": [-45, -10], "range": [0.5, 24]}


def fastest(job: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def rays() -> None:
    """Ours is the whole of `sense`. The others get the same ground and rocks, ready made."""
    world = {
        "terrain": {"seed": 3, "relief": 0.5, "rock_density": 0.1},
        "rover": {"sensors": [LIDAR]},
    }
    rover = Rover(RoverConfig.parse(world))
    scan, pose = rover.sense("points"), rover.link_pose("points_sensor")
    origin, ways = pose[:3, 3].copy(), scan.directions.reshape(-1, 3) @ pose[:3, :3].T
    x, y = np.meshgrid(*[np.linspace(-24, 24, 481)] * 2, indexing="ij")
    z, rocks = rover.terrain.height(x, y), rover.terrain.rock_shapes((-24, -24, 24, 24))

    scene, starts = rtcore_scene.EmbreeScene(), np.tile(origin, (len(ways), 1)).astype("f4")
    for triangles in (grid_triangles(np.stack([x, y, z], -1)), Hull.joined(rocks).triangles):
        mesh_construction.TriangleMesh(scene, triangles.astype("f4"))

    spec, size = mujoco.MjSpec(), [24, 24, np.ptp(z), 1]
    spec.add_hfield(name="ground", nrow=481, ncol=481, size=size, userdata=z.T.ravel())
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=[0, 0, z.min()]
    )
    for index, rock in enumerate(rocks):
        spec.add_mesh(name=f"m{index}", uservert=rock.points.ravel(), userface=rock.faces.ravel())
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=f"m{index}")
    data, few = mujoco.MjData(model := spec.compile()), ways[::97]
    mujoco.mj_kinematics(model, data)

    casters = {
        "ours": (1, lambda: rover.sense("points").ranges.ravel()),
        "embreex": (1, lambda: scene.run(starts, ways.astype("f4"), query="DISTANCE")),
        "MuJoCo": (
            97,
            lambda: [mujoco.mj_ray(model, data, origin, w, None, 1, -1, None) for w in few],
        ),
    }
    for name, (stride, cast) in casters.items():
        gaps = abs(cast() - scan.ranges.ravel()[::stride].clip(0, 1e3))
        rate = len(gaps) / fastest(cast) / 1e6
        print(
            f"{name}: {rate:.3g} million rays a second; median gap {1e3 * np.median(gaps):.3f} mm"
        )


def pictures() -> None:
    """Beside a depth camera's, which has the same rays and no light."""
    view = {"position": [0.65, 0, 0.9], "rpy_deg": [0, 20, 0], "size": [640, 480]}
    sensors = [
        view | {"type": kind, "name": kind, "range": [0.05, 100]}
        for kind in ("camera", "depth_camera")
    ]
    for body in ("moon", "mars"):
        world = {
            "site": {"body": body},
            "sun": {"elevation_deg": 10},
            "rover": {"sensors": sensors},
        }
        rover = Rover(RoverConfig.parse(world | {"terrain": {"seed": 3, "rock_density": 0.2}}))
        times = [fastest(functools.partial(rover.sense, each["name"])) for each in sensors]
        print("640 × 480 in colour on {}: {:.3f} s; its depths alone {:.3f} s".format(body, *times))


def parked_day() -> None:
    """Beside a rover that is kept awake, and so is stepped."""
    site = {"body": "mars", "time": "2030-01-01", "latitude_deg": 18, "longitude_deg": 77}
    battery = {"capacity_wh": 1500, "charge": 0.6, "idle_power": 25, "panel_area": 1}
    config = RoverConfig.parse({"site": site, "rover": {"battery": battery}})
    Rover(config).advance(60)
    for name, tow in (("parked", 0.0), ("stepped", 1e-9)):
        rover = Rover(config)
        rover.tow((tow, 0, 0))
        start = time.process_time()
        rover.advance(86_400)
        seconds = time.process_time() - start
        print(f"A day {name}: {seconds:.3g} s, to a charge of {rover.power.charge:.5f}")


def whole_scenario() -> None:
    if not SCENARIO.exists():
        print("The sensors' scenario is skipped: it needs ../shared")
        return
    scenario = load_scenario(SCENARIO)
    with tempfile.TemporaryDirectory() as folder:
        for name, run in (
            ("no bag", scenario.run),
            ("bag", lambda: run_into_bag(scenario, Path(folder, "bag"))),
        ):
            start, seconds = time.monotonic(), run().summary["seconds"]
            print(
                f"{SCENARIO.name}, {name}: {seconds / (time.monotonic() - start):.3g} times "
                f"real time"
            )


def learning() -> None:
    """Each environment heads for its goal, and is reset as its episodes end."""
    rates = []
    for workers in (1, 2):
        envs = gymnasium.make_vec("sim_nodes:RoverGoal-v0", 16 * workers, workers=workers)
        (seen, _), start = envs.reset(seed=0), time.monotonic()
        for _ in range(1000):
            seen = envs.step(np.column_stack([np.ones(len(seen)), np.tanh(3 * seen[:, 2])]))[0]
        rates.append(1000 * envs.num_envs / (time.monotonic() - start))
        envs.close()
    rover = Rover(RoverConfig.parse({"terrain": {"slope_deg": 0}}))
    rover.drive(0.3)
    print(
        f"RoverGoal-v0: {rates[0]:.0f} steps a second on one core, and "
        f"{rates[1] / rates[0]:.2f} times "
        f"that on two; the physics alone, on level ground, allows "
        f"{100 / fastest(lambda: rover.advance(10)):.0f}"
    )


if __name__ == "__main__":
    learning()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rays()
    pictures()
    whole_scenario()
    parked_day()
