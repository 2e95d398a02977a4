"""The cameras: of light, in stereo, of depth and of labels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field

from sim_nodes.core import fields
from sim_nodes.core.config import number
from sim_nodes.core.fields import Fields
from sim_nodes.core.jit import Array
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.pinhole import Picture, Pinhole, WithLens, image_fields
from sim_nodes.sensors.rays import turned
from sim_nodes.sensors.sensor import OptionalTopic, Sensor, SensorTopic
from sim_nodes.sensors.shading import Lamp, radiance
from sim_nodes.sky.light import NEAR
from sim_nodes.terrain.materials import FIRST_FREE

_IMAGE = "sensor_msgs/Image"
_LUMA = np.array([[0.299], [0.587], [0.114]])
_LEVELS = 2**14
_GREY_CARD = 0.18  # of white, which an automatic exposure gives the mean
_XYZ = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4")])


class StereoPair(NamedTuple):
    """A stereo camera's reading.

    Attributes:
        left: A `Picture`, from the sensor's optical frame.
        right: The same, from `baseline` along that frame's x.
    """

    left: Picture
    right: Picture


class Labels(NamedTuple):
    """A segmentation camera's reading. Its arrays are by [row, column].

    Attributes:
        time: Simulated seconds.
        classes: 0 for the sky, 1 soil, 2 disturbed soil, 3 rock, 4 a structure and 5 a rover.
        instances: A number that each rock, structure and rover keeps; 0 for the sky and soil.
        matrix: As in a `Picture`.
    """

    time: float
    classes: Array
    instances: Array
    matrix: Array


class DepthCamera(Pinhole):
    """Each pixel is a distance along its axis."""

    range: tuple[float, float] = Field((0.05, 20.0), description="nearest and farthest depth, m")
    noise: float = number(0.0, 0, 1, "standard deviation at 1 m, which grows with depth squared, m")
    points_topic: OptionalTopic = Field("", description="for its points as a PointCloud2 too")
    points_frame: str = Field("", description="for those, if they are to have x ahead and z up")

    def measure(self, context: SensorContext) -> Picture:
        near, far = self.range
        rays = turned(self.rays, context.pose)
        depths = context.scene(self.reach).cast(context.pose[:3, 3].copy(), rays, far).distance
        depths[depths < near] = -np.inf
        if self.noise:
            seen = np.isfinite(depths)
            errors = self.noise * depths[seen] ** 2 * context.random.standard_normal(seen.sum())
            depths[seen] = (depths[seen] + errors).clip(near, far)
        pixels = depths.astype(np.float32).reshape(self.size[::-1])
        return Picture(context.time, pixels, self.matrix)

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        kind = "sensor_msgs/PointCloud2"
        cloud = SensorTopic(self.points_topic, kind, self._cloud, frame=self.points_frame)
        return [*super().topics(sensors), *([cloud] if self.points_topic else [])]

    def _cloud(self, reading: Picture) -> Fields:
        points = reading.points[:, (2, 0, 1)] * (1, -1, -1) if self.points_frame else reading.points
        return fields.point_cloud(np.ascontiguousarray(points, "<f4").view(_XYZ).ravel())


@lru_cache(8)
def _tone_curve(gamma: float) -> Array:
    return np.rint(255 * np.linspace(0, 1, _LEVELS) ** (1 / gamma)).astype(np.uint8)


class Camera(WithLens):
    """A pixel is (exposure × radiance / W) to the power of 1 / `gamma`, with 1 as white.

    W is 110 W/m²/sr on the Moon, 125 on Mars and 290 on Earth.
    """

    colour: bool = Field(True, description="else it is grey")
    exposure: float = number(1.0, 1e-4, 1e6, "over that which suits daylight on this body")
    auto_exposure: bool = Field(False, description="whether each picture's mean sets it instead")
    gamma: float = number(2.2, 1, 3, "1 keeps pixels in proportion to the light")
    full_well: float = number(2e4, 0, 1e9, "electrons at white, for shot noise; 0 for none")
    noise: float = number(0.0, 0, 1, "standard deviation, as a share of white, added at the end")
    lamps: tuple[Lamp, ...] = Field((), max_length=4, description="that light its own pictures")

    def _signals(self, context: SensorContext, offsets: Sequence[float]) -> Array:
        """Return shares of white, for eyes at these distances along the optical frame's x."""
        scene = context.scene(self.reach + NEAR)
        rays = turned(self.rays, context.pose)
        view = self.range[1], 1 / self.matrix[0, 0], np.eye(3) if self.colour else _LUMA, self.lamps
        eyes = (context.pose[:3, 3] + offset * context.pose[:3, 0] for offset in offsets)
        signals = np.array([radiance(context, scene, eye, rays, *view) for eye in eyes])
        white = context.sky.planet.white
        if self.auto_exposure:  # the sun's disc must not darken all else
            white = max(float(np.minimum(signals, 10 * white).mean()), 1e-9) / _GREY_CARD
        signals *= self.exposure / white
        return np.minimum(signals, 2, out=signals)

    def _pictures(self, context: SensorContext, offsets: Sequence[float]) -> list[Picture]:
        signals = self._signals(context, offsets)
        if self.full_well:  # Poisson's spread, which is near enough normal above a few electrons
            spread = np.sqrt(signals / np.float32(self.full_well))
            signals += spread * context.random.standard_normal(signals.shape, np.float32)
        levels = (signals.clip(0, 1) * (_LEVELS - 1) + 0.5).astype(np.uint16)
        pixels = _tone_curve(self.gamma).take(levels)
        if self.noise:
            errors = 255 * self.noise * context.random.standard_normal(pixels.shape, np.float32)
            pixels = np.rint(pixels + errors).clip(0, 255).astype(np.uint8)
        shape = (*self.size[::-1], 3) if self.colour else self.size[::-1]
        return [Picture(context.time, each.reshape(shape), self.matrix) for each in pixels]

    def measure(self, context: SensorContext) -> Picture | StereoPair:
        return self._pictures(context, [0.0])[0]


class StereoCamera(Camera):
    """Two like cameras side by side, with `position` midway between them."""

    baseline: float = number(0.2, 1e-3, 5, "between them, m")

    @property
    def eye(self) -> tuple[float, float, float]:
        return (0.0, self.baseline / 2, 0.0)

    def measure(self, context: SensorContext) -> StereoPair:
        return StereoPair(*self._pictures(context, [0.0, self.baseline]))

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        """Both are in the left one's frame, and the right one's `P` has the baseline."""
        name = self.name
        return [
            self.camera_info(f"{name}/left/camera_info", 0.0),
            self.camera_info(f"{name}/right/camera_info", self.baseline),
            SensorTopic(f"{name}/left/image_raw", _IMAGE, lambda pair: self.message(pair.left)),
            SensorTopic(f"{name}/right/image_raw", _IMAGE, lambda pair: self.message(pair.right)),
        ]


class SegmentationCamera(WithLens):
    """What each pixel shows: its class, and which rock, structure or rover it is."""

    def measure(self, context: SensorContext) -> Labels:
        scene = context.scene(self.reach)
        hits = scene.cast(
            context.pose[:3, 3].copy(), turned(self.rays, context.pose), self.range[1]
        )
        classes = (np.minimum(hits.material, FIRST_FREE) + 1).astype(np.uint8)
        shape = self.size[::-1]
        instances = scene.instances(hits).reshape(shape)
        return Labels(context.time, classes.reshape(shape), instances, self.matrix)

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        name = self.name
        return [
            self.camera_info(self.info_topic or f"{name}/camera_info", self.stereo_offset),
            SensorTopic(f"{name}/classes", _IMAGE, lambda seen: image_fields(seen.classes)),
            SensorTopic(f"{name}/instances", _IMAGE, lambda seen: image_fields(seen.instances)),
        ]
