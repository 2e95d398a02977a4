"""Sensors' readings, as topics."""

import functools
import math
from typing import Any

import numpy as np

from sim_nodes.mechanism.equipment import DepthCamera, Imu, Lidar, Pinhole, Sensor
from sim_nodes.rover import Rover
from sim_nodes.sensors.cameras import Picture, camera_matrix
from sim_nodes.sensors.imu import Inertial
from sim_nodes.sensors.lidar import Scan
from sim_nodes.telemetry import cdr
from sim_nodes.telemetry.cdr import Topic
from sim_nodes.telemetry.state import Fields, Names

_POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("ring", "<u2"), ("_", "<u2")])
_DATATYPES = {"x": 7, "y": 7, "z": 7, "ring": 4}  # FLOAT32 and UINT16


def _laser_scan(lidar: Lidar, scan: Scan) -> Fields:
    first, between = lidar.bearings
    return {
        "angle_min": first,
        "angle_max": first + between * (lidar.beams - 1),
        "angle_increment": between,
        "scan_time": 1 / lidar.rate,
        "range_min": lidar.range[0],
        "range_max": lidar.range[1],
        "ranges": scan.ranges[0].astype(np.float32),
    }


def _cloud(_: Lidar, scan: Scan) -> Fields:
    rings = np.nonzero(np.isfinite(scan.ranges))[0]
    points = np.zeros(len(rings), _POINT)
    (points["x"], points["y"], points["z"]), points["ring"] = scan.points.T, rings
    fields = [
        cdr.new("sensor_msgs/PointField", name=name, offset=4 * i, datatype=kind, count=1)
        for i, (name, kind) in enumerate(_DATATYPES.items())
    ]
    sizes = {"height": 1, "width": len(points), "point_step": 16, "row_step": points.nbytes}
    return sizes | {"fields": fields, "data": points.view(np.uint8), "is_dense": True}


def _image(camera: Pinhole, picture: Picture) -> Fields:
    pixels, (width, height) = picture.pixels, camera.size
    encoding = (
        "32FC1" if isinstance(camera, DepthCamera) else "rgb8" if pixels.ndim > 2 else "mono8"
    )
    sizes = {"height": height, "width": width, "step": pixels.nbytes // height}
    return sizes | {"encoding": encoding, "data": pixels.reshape(-1).view(np.uint8)}


def _camera_info(camera: Pinhole, frame: str, stamp: Any) -> Fields:
    matrix = camera_matrix(camera)
    return {
        "header": cdr.header(stamp, frame),
        "height": camera.size[1],
        "width": camera.size[0],
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": (matrix @ np.eye(3, 4)).ravel(),
    }


def _imu(imu: Imu, reading: Inertial, rate: float) -> Fields:
    gyro, accel = (
        np.eye(3).ravel() * (noise * math.sqrt(rate)) ** 2
        for noise in (imu.gyro_noise, imu.accel_noise)
    )
    return {
        "orientation": cdr.quaternion(reading.orientation),
        "angular_velocity": cdr.vector(reading.angular_velocity),
        "angular_velocity_covariance": gyro,
        "linear_acceleration": cdr.vector(reading.linear_acceleration),
        "linear_acceleration_covariance": accel,
    }


def _info_topic(rover: Rover, camera: Pinhole) -> str:
    """It is beside the image, as image_transport expects, unless that place is not its alone."""
    folder = camera.name.rpartition("/")[0]
    cameras = (s for s in rover.mechanism.sensors.values() if isinstance(s, Pinhole))
    alone = [folder in (other.name, other.name.rpartition("/")[0]) for other in cameras].count(
        True
    ) == 1
    return f"{folder if folder and alone else camera.name}/camera_info"


def sensor_topics(rover: Rover, names: Names, sensor: Sensor) -> list[Topic]:
    """Return the topics of one sensor, which go out together."""
    frame = names.frames + (sensor.optical_frame if isinstance(sensor, Pinhole) else sensor.frame)
    fields: Any
    if isinstance(sensor, Lidar):
        kind, fields = ("LaserScan", _laser_scan) if sensor.planar else ("PointCloud2", _cloud)
    else:
        imu = functools.partial(_imu, rate=min(sensor.rate, 1 / rover.world.step))
        kind, fields = ("Image", _image) if isinstance(sensor, Pinhole) else ("Imu", imu)

    def make(stamp: Any) -> Fields:
        return {"header": cdr.header(stamp, frame)} | fields(sensor, rover.sense(sensor.name))

    lossy = sensor.name != "imu/data"  # which is reliable on every rover
    topics = [Topic(names.topics + sensor.name, f"sensor_msgs/{kind}", make, best_effort=lossy)]
    if isinstance(sensor, Pinhole):
        name, info = _info_topic(rover, sensor), functools.partial(_camera_info, sensor, frame)
        topics.insert(0, Topic(names.topics + name, "sensor_msgs/CameraInfo", info))
    return topics
