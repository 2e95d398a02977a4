"""The See tab: one sensor's picture at a time, and none is asked for until one is chosen."""

from functools import partial

import numpy as np
from sensor_msgs.msg import Image, LaserScan, PointCloud2

from sim_nodes.console.panel import Panel
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SENSOR_DATA

_NONE = "none"
_DRAWN = {f"sensor_msgs/{kind.__name__}": kind for kind in (Image, LaserScan, PointCloud2)}
_WIDE = 420  # pixels, which fill the panel
_HIGH = 280  # pixels
_NEAR = np.array([255, 236, 160])
_FAR = np.array([30, 40, 110])


def _shades(values: Array) -> Array:
    """Return colours from light for the least to dark for the greatest, and black for none."""
    seen = np.isfinite(values)
    low, high = np.percentile(values[seen], (1, 99)) if seen.any() else (0, 1)
    share = (np.where(seen, values - low, 0) / max(high - low, 0.05)).clip(0, 1)[..., None]
    return ((_NEAR + share * (_FAR - _NEAR)) * seen[..., None]).astype(np.uint8)


def _from_above(points: Array) -> Array:
    picture = np.zeros((_HIGH, _WIDE, 3), np.uint8)
    if len(points):
        zoom = _HIGH / 2 / max(np.percentile(np.hypot(*points[:, :2].T), 90), 0.1)
        places = np.rint((_HIGH / 2, _WIDE / 2) - zoom * points[:, :2]).astype(int)
        inside = ((places >= 0) & (places < (_HIGH, _WIDE))).all(axis=1)
        picture[tuple(places[inside].T)] = _shades(-points[inside, 2]) // 4 * 3 + 60
    picture[_HIGH // 2 - 2 : _HIGH // 2 + 2, _WIDE // 2 - 1 : _WIDE // 2 + 1] = (255, 90, 60)
    return picture


def draw(message: Image | LaserScan | PointCloud2, labels: bool = False) -> Array:
    if isinstance(message, PointCloud2):
        return _from_above(messages.read_cloud(message))
    if isinstance(message, LaserScan):
        ranges = np.array(message.ranges)
        angles = message.angle_min + message.angle_increment * np.flatnonzero(
            seen := np.isfinite(ranges)
        )
        return _from_above(
            np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * ranges[seen, None]
        )
    kind = {"32FC1": "f4", "32SC1": "i4"}.get(message.encoding, "u1")
    pixels = np.frombuffer(message.data, kind).reshape(message.height, message.width, -1)
    rows, columns = (
        np.linspace(0, size, round(size * _WIDE / message.width), endpoint=False).astype(int)
        for size in (message.height, message.width)
    )
    pixels = pixels[np.ix_(rows, columns)]
    if kind == "f4":
        return _shades(pixels[..., 0])
    if kind == "i4" or labels:
        return (pixels * np.array([97, 57, 173]) % 256).astype(np.uint8)
    return np.repeat(pixels, 3 // pixels.shape[2], axis=2)


class Pictures:
    def __init__(self, panel: Panel) -> None:
        self._node = panel.client.node
        self._downlink = panel.downlink
        self._kinds = dict[str, type]()
        self._choice = panel.gui.add_dropdown("Sensor", (_NONE,), hint="A lidar is seen from above")
        self._image = panel.gui.add_image(
            np.zeros((1, 1, 3), np.uint8), format="jpeg", visible=False
        )
        self._choice.on_update(panel.later(lambda _: self._watch()))
        self._subscription: object = None

    def suit(self, mechanism: Mechanism) -> None:
        sensors = [*mechanism.sensors.values()]
        self._kinds = {
            topic.name: _DRAWN[topic.message_type]
            for sensor in sensors
            for topic in sensor.topics(sensors)
            if topic.message_type in _DRAWN
        }
        self._choice.options = (_NONE, *self._kinds)
        self._watch()

    def _watch(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        name = self._choice.value
        self._subscription = None
        self._image.visible = False
        if name in self._kinds:
            self._subscription = self._node.create_subscription(
                self._kinds[name], name, partial(self._on_picture, name), SENSOR_DATA
            )

    def _on_picture(self, name: str, message: Image | LaserScan | PointCloud2) -> None:
        self._downlink.carry(
            name, partial(self._show, name, draw(message, name.endswith("/classes")))
        )

    def _show(self, name: str, picture: Array) -> None:
        if name == self._choice.value:
            self._image.image = picture
            self._image.visible = True
