"""The sky and the sun of the 3D view."""

import numpy as np
import viser

from sim_nodes.core.jit import Array
from sim_nodes.sky import Sky
from sim_nodes.sky.bodies import PLANETS, Planet

_SUN_INTENSITY = 2.2


class Lighting:
    """Night and shadow are drawn dim and not black, since somebody has to drive in them."""

    def __init__(self, scene: viser.SceneApi, shadows: bool) -> None:
        self._scene = scene
        self._sky: Sky | None = None
        scene.configure_environment_map(None)
        scene.configure_default_lights(False, False)
        self._ambient = scene.add_light_ambient("/sky")
        self._sun = scene.add_light_directional(
            "/sun", intensity=_SUN_INTENSITY, cast_shadow=shadows, position=(2, -6, 6)
        )
        self._paint(PLANETS["mars"])

    def _paint(self, planet: Planet) -> None:
        haze = 255 * np.array(planet.sky)
        blend = np.linspace(0, 9, 256).clip(0, 1)[:, None, None]
        rows = np.tile(haze * (0.8 + 0.2 * blend), (1, 8, 1)).astype(np.uint8)
        self._scene.set_background_image(rows, format="png")
        red, green, blue = np.rint(haze / 2 + 120 * np.array(planet.soil)).astype(int).tolist()
        has_air = planet.optical_depth > 0
        self._scene.configure_fog(14, 70, color=(red, green, blue), enabled=has_air)
        self._ambient.intensity = 1.1 if has_air else 0.9

    def show(self, sky: Sky) -> None:
        self._sky = sky
        self._paint(sky.planet)

    def update(self, seconds: float, place: Array) -> None:
        """Point the sun as it stands for a rover at this place and time."""
        if not self._sky:
            return
        sun = self._sky.sun(seconds)
        self._sun.position = np.round(9 * sun.direction, 3)
        seen = self._sky.visible(sun, np.add(place, (0, 0, 0.5)))
        self._sun.intensity = round(_SUN_INTENSITY * seen, 1)
