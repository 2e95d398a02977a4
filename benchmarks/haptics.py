"""A whole haptic tick beside one query of the `coal` collision library, in CPU time."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from transforms3d.euler import euler2quat

from sim_nodes.core.jit import Array
from sim_nodes.haptics import Environment, Material, SceneObject, Tool
from sim_nodes.haptics.geometry.scene import cloud_octree

GEOMETRY = Path(__file__).resolve().parents[2] / "shared/data/geometry"
CELL, TICKS = 0.002, 5000
CUBE = Tool.parse({"box": {"size": [0.02] * 3}})
_PHASE = np.linspace(0, 4 * np.pi, TICKS)
CIRCLES = np.column_stack([0.02 * np.cos(_PHASE), 0.02 * np.sin(_PHASE), np.full(TICKS, 0.009)])


def timed(tick: Callable[[int], object]) -> Array:
    """Return each tick's CPU time, less that of reading the clock, µs."""
    return np.asarray(_clocked(tick) - np.median(_clocked(lambda index: None)))


def _clocked(tick: Callable[[int], object]) -> Array:
    costs = np.empty(TICKS)
    for index in range(TICKS):
        start = time.thread_time_ns()
        tick(index)
        costs[index] = (time.thread_time_ns() - start) / 1e3
    return costs[100:]


def coal_query(points: Array) -> float:
    try:
        import coal
    except ImportError:
        return np.nan
    sheet = coal.makeOctree(points, CELL)
    cube = coal.Box(0.02, 0.02, 0.02)
    here = coal.Transform3s()
    request = coal.CollisionRequest()
    result = coal.CollisionResult()
    request.num_max_contacts = 1000
    poses = [coal.Transform3s(np.eye(3), position) for position in CIRCLES]

    def query(index: int) -> None:
        result.clear()
        coal.collide(sheet, here, cube, poses[index], request, result)

    cost = float(np.median(timed(query)))
    assert result.numContacts() >= 100
    return cost


def sheet(across: int) -> None:
    cells = np.mgrid[-across // 2 : across // 2, -across // 2 : across // 2, -1:0].reshape(3, -1).T
    points = (cells + 0.5) * CELL
    start = time.process_time()
    solid = cloud_octree(points, CELL, Material())
    built = time.process_time() - start
    environment = Environment([solid], CUBE)
    ours = float(np.median(timed(lambda index: environment.move(CIRCLES[index]))))
    assert len(environment.contacts) == 4
    theirs = coal_query(points)
    print(
        f"{len(cells):.0e} cells: our tick {ours:.1f} µs, coal's query {theirs:.0f} µs, ratio "
        f"{theirs / ours:.1f}; built in {built:.2f} s, {solid.nbytes / len(cells):.0f} bytes a cell"
    )


def peg() -> None:
    if not GEOMETRY.exists():
        print("Peg in hole: skipped, without ../shared/data")
        return
    meshes = {
        name: {"mesh": {"file": GEOMETRY / f"{name}.stl", "scale": 0.001}}
        for name in ("peg", "hole")
    }
    environment = Environment([SceneObject.parse(meshes["hole"])], Tool.parse(meshes["peg"]))
    positions = np.column_stack([0.03 * CIRCLES[:, :2], 0.035 + 0.01 * np.sin(3 * _PHASE)])
    positions[:, :2] *= np.minimum(_PHASE, 1)[:, None]
    turns = [
        euler2quat(0.02 * np.sin(2 * p), 0.02 * np.sin(5 * p), 0.03 * np.sin(p)) for p in _PHASE
    ]
    costs = timed(lambda index: environment.move(positions[index], turns[index]))
    print(
        "Peg rattled in its hole: {:.0f} µs median, {:.0f} µs at the 99th percentile".format(
            *np.percentile(costs, [50, 99])
        )
    )


if __name__ == "__main__":
    cloud_octree([[0, 0, 0]], CELL, Material())  # loads the kernels
    sheet(100)
    sheet(1000)
    peg()
