"""Make the manual's pictures of the Moon and Mars, and the tutorial's traverse."""

from pathlib import Path

import numpy as np
from PIL import Image

from sim_nodes.core.jit import Array
from sim_nodes.rover import RoverConfig, World
from sim_nodes.studies import load_scenario

IMAGES = Path(__file__).parent / "images"
CAMERA = {"type": "camera", "name": "view", "position": [0.65, 0, 0.9], "rpy_deg": [0, 10, 0]}


def picture(body: str, sun: tuple[float, float], size: tuple[int, int]) -> Array:
    """One rover looks east at another. `sun` is its azimuth and elevation, in degrees."""
    watcher = {"rover": {"sensors": [CAMERA | {"size": size}]}}
    other = {"start": {"x": 5.5, "y": -1.2, "yaw_deg": 130}}
    world = {
        "site": {"body": body},
        "sun": {"azimuth_deg": sun[0], "elevation_deg": sun[1]},
        "terrain": {"seed": 3, "rock_density": 0.2},
        "rovers": {"watcher": watcher, "other": other},
    }
    return World(RoverConfig.parse(world)).rovers["watcher"].sense("view").pixels


if __name__ == "__main__":
    Image.fromarray(picture("moon", (340, 18), (1920, 900))).reduce(2).save(
        IMAGES / "moon.jpg", quality=88
    )
    rows = [
        np.hstack([picture(body, (azimuth, 20), (960, 640)) for azimuth in (90, 270)])
        for body in ("moon", "mars")
    ]
    Image.fromarray(np.vstack(rows)).reduce(2).save(IMAGES / "moon_and_mars.jpg", quality=88)
    traverse = load_scenario(IMAGES.parents[1] / "config/scenarios/moon_crater.yaml")
    traverse.plots(traverse.run())[0].savefig(IMAGES / "traverse.png", dpi=90)
