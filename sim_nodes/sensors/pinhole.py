"""What all cameras share: one ray a pixel, and the messages that describe them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import Fields
from sim_nodes.core.jit import Array
from sim_nodes.sensors.rays import turned
from sim_nodes.sensors.sensor import OptionalTopic, RangingSensor, Sensor, SensorTopic

_MOST_RAYS = 2**22
_NEWTON_STEPS = 12
_ENCODINGS = {"<f4": "32FC1", "<i4": "32SC1", "|u1": "mono8"}
Distortion = tuple[float, float, float, float, float]
NO_DISTORTION: Distortion = (0.0, 0.0, 0.0, 0.0, 0.0)


class Picture(NamedTuple):
    """A camera's reading.

    Attributes:
        time: Simulated seconds.
        pixels: By [row, column], from the top left. A camera's are bytes, with a last axis for red,
            green and blue unless it is grey. A depth camera's are distances along its axis, m, and
            infinity beyond its range, or minus infinity nearer than it.
        matrix: The 3 × 3 intrinsics, from the optical frame to (column, row, 1): CameraInfo's `k`.
    """

    time: float
    pixels: Array
    matrix: Array

    @property
    def points(self) -> Array:
        """Of a depth camera: a row of (x, y, z) for each depth, in the optical frame, m."""
        rows, columns = np.nonzero(np.isfinite(self.pixels))
        rays = turned(
            np.column_stack([columns, rows, np.ones(len(rows))]), np.linalg.inv(self.matrix)
        )
        return rays * self.pixels[rows, columns, None]


def image_fields(pixels: Array) -> Fields:
    return {
        "height": len(pixels),
        "width": pixels.shape[1],
        "step": pixels.nbytes // len(pixels),
        "encoding": "rgb8" if pixels.ndim > 2 else _ENCODINGS[pixels.dtype.str],
        "data": pixels.reshape(-1).view(np.uint8),
    }


class Pinhole(RangingSensor):
    """What the cameras share."""

    size: tuple[int, int] = Field((320, 240), description="width and height, pixels")
    fov_deg: float = number(70.0, 1, 170, "from its left edge to its right")
    intrinsics: tuple[float, float, float, float] | None = Field(
        None, description="[fx, fy, cx, cy] in pixels, in place of `fov_deg`"
    )
    info_topic: OptionalTopic = Field("", description="else `camera_info` beside its picture")
    stereo_offset: float = number(0.0, -10, 10, "to the right of a pair's left camera, for `P`, m")

    @model_validator(mode="after")
    def _has_pixels(self) -> Self:
        if min(self.size) < 1 or math.prod(self.size) > _MOST_RAYS:
            raise InputError(f"size: must be [width, height], with at most {_MOST_RAYS} pixels")
        if self.intrinsics and min(self.intrinsics[:2]) < max(self.size) / 25:
            raise InputError("intrinsics: fx and fy are in pixels, and are too short for its size")
        if any(self.lens):  # which is refused if it folds the picture
            _rays((17, 17), self._intrinsics_at((17, 17)), self.lens)
        return self

    @property
    def reading_frame(self) -> str:
        """The optical frame, with x to the right, y down and z ahead."""
        return f"{self.frame}_optical"

    @property
    def eye(self) -> tuple[float, float, float]:
        """The optical frame's place in the sensor's own, m."""
        return (0.0, 0.0, 0.0)

    @property
    def lens(self) -> Distortion:
        return NO_DISTORTION

    def _intrinsics_at(self, size: tuple[int, int]) -> tuple[float, ...]:
        scales = np.divide(size, self.size)
        matrix = self.matrix
        return (*matrix.diagonal()[:2] * scales, *(matrix[:2, 2] + 0.5) * scales - 0.5)

    @property
    def matrix(self) -> Array:
        width, height = self.size
        focal = width / 2 / math.tan(math.radians(self.fov_deg) / 2)
        fx, fy, cx, cy = self.intrinsics or (focal, focal, width / 2 - 0.5, height / 2 - 0.5)
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def rays(self) -> Array:
        """One for each pixel, in the optical frame. Each has z = 1, so it measures depth."""
        return _rays(self.size, self._intrinsics_at(self.size), self.lens)

    @property
    def reach(self) -> float:
        """The distance to a far corner of what it sees, m."""
        corners = self.rays[[0, self.size[0] - 1, -self.size[0], -1]]
        return self.range[1] * float(np.linalg.norm(corners, axis=1).max())

    def message(self, reading: Picture) -> Fields:
        return image_fields(reading.pixels)

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        image = SensorTopic(self.name, "sensor_msgs/Image", self.message)
        cameras = [other for other in sensors if isinstance(other, Pinhole)]
        sharing = [other.name for other in cameras if other.info_topic == self.info_topic]
        if self.info_topic and sharing and sharing[0] != self.name:  # one sends it for all
            return [image]
        # It is beside the picture, as image_transport expects, unless another camera is there.
        folder = self.name.rpartition("/")[0]
        users = sum(folder in (other.name, other.name.rpartition("/")[0]) for other in cameras)
        usual = f"{folder if folder and users == 1 else self.name}/camera_info"
        return [self.camera_info(self.info_topic or usual, self.stereo_offset), image]

    def camera_info(self, topic: str, stereo_offset: float) -> SensorTopic:
        message = {
            "height": self.size[1],
            "width": self.size[0],
            "distortion_model": "plumb_bob",
            "d": np.array(self.lens),
            "k": self.matrix.ravel(),
            "r": np.eye(3).ravel(),
            "p": (self.matrix @ np.column_stack([np.eye(3), (-stereo_offset, 0, 0)])).ravel() + 0.0,
        }
        return SensorTopic(topic, "sensor_msgs/CameraInfo", lambda _: message, measured=False)


class WithLens(Pinhole):
    """One whose lens may distort."""

    range: tuple[float, float] = Field((0.05, 100.0), description="only the farthest counts, m")
    distortion: Distortion = Field(NO_DISTORTION, description="[k1, k2, p1, p2, k3], as in OpenCV")

    @property
    def lens(self) -> Distortion:
        return self.distortion


def _distorted(ideal: Array, lens: Distortion) -> Array:
    """Brown and Conrady's model, on points x + iy of the plane z = 1."""
    k1, k2, p1, p2, k3 = lens
    squared = abs(ideal) ** 2
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    return np.asarray(ideal * radial + 2 * complex(p2, p1) * squared + complex(p2, -p1) * ideal**2)


@lru_cache(32)
def _rays(size: tuple[int, int], intrinsics: tuple[float, ...], lens: Distortion) -> Array:
    fx, fy, cx, cy = intrinsics
    rows, columns = np.indices(size[::-1]).reshape(2, -1)
    seen = (columns - cx) / fx + 1j * (rows - cy) / fy
    ideal = seen
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS if any(lens) else 0):
            here = _distorted(ideal, lens)
            across, down = ((_distorted(ideal + h, lens) - here) / 1e-6 for h in (1e-6, 1e-6j))
            error = seen - here
            step = (error.conj() * down).imag + 1j * (across.conj() * error).imag
            ideal = ideal + step / (across.conj() * down).imag
        exact = abs(_distorted(ideal, lens) - seen) < 0.01 / fx
    if not (exact & ((ideal * seen.conj()).real >= 0)).all():
        raise InputError("distortion: folds the picture's corners back: narrow it, or lessen that")
    return np.column_stack([ideal.real, ideal.imag, np.ones(len(ideal))])
