"""What ten times the duration, the map or the cases costs the whole command."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio

DRIVE = "kind: rover\nterrain: {}\nsteps: [{{do: drive, vx: 0.1, wz: 0.002, seconds: {}}}]\n"
LEVEL = "{slope_deg: 0}"


def duration(folder: Path, size: float) -> list[object]:
    (folder / "run.yaml").write_text(DRIVE.format(LEVEL, 2000 * size))
    return ["run", folder / "run.yaml"]


def area(folder: Path, size: float) -> list[object]:
    side = round(1500 * size**0.5)
    x, y = np.ogrid[:side, :side]
    form = {"width": side, "height": side, "count": 1, "dtype": "float32"}
    place = rasterio.Affine(1, 0, 0, 0, -1, side)
    with rasterio.open(folder / "map.tif", "w", transform=place, **form) as file:
        file.write(np.sin(x / 30, dtype="f4") * np.cos(y / 40, dtype="f4"), 1)
    (folder / "run.yaml").write_text(DRIVE.format("{file: map.tif}", 1))
    return ["run", folder / "run.yaml"]


def cases(folder: Path, size: float) -> list[object]:
    (folder / "run.yaml").write_text(DRIVE.format(LEVEL, 5))
    draws = f"random: {{gravity: [1, 10]}}\nsamples: {max(round(200 * size), 2)}"
    (folder / "sweep.yaml").write_text(f"scenario: run.yaml\n{draws}")
    return ["sweep", folder / "sweep.yaml", "--jobs", 1]


def cost(job: Callable[[Path, float], list[object]], size: float) -> tuple[float, float]:
    """Return CPU seconds, and the peak of resident memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["-m", "sim_nodes", *job(Path(folder), size), "--out", Path(folder, "out")]
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{job.__name__} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    # A child's peak is at least its parent's, so the map, which is made here, comes last.
    for job in (duration, cases, area):
        (start_up, _), (once, less), (tenfold, more) = (cost(job, n) for n in (1e-3, 1, 10))
        print(
            f"Ten times the {job.__name__}: {tenfold:.1f} s against {once:.1f} s, of which "
            f"{start_up:.1f} s is start-up; {more:.0f} MB against {less:.0f} MB"
        )
