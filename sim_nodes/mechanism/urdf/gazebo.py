"""The sensors in a URDF's `<gazebo>` elements, as Gazebo Classic and later ones spell them."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
from transforms3d.euler import mat2euler

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.urdf.gazebo_names import SensorNames, Tags
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.tree import LinkTree
from sim_nodes.sensors.context import FARTHEST_SEEN
from sim_nodes.sensors.kinds import SENSORS
from sim_nodes.sensors.sensor import Sensor

_TYPES = {
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar"), ("lidar",)),
    **dict.fromkeys(("depth", "rgbd", "rgbd_camera"), ("camera", "depth_camera")),
    **dict.fromkeys(("camera", "multicamera"), ("camera",)),
    "depth_camera": ("depth_camera",),
    "imu": ("imu",),
}
_Keys = dict[str, object]


def _lidar(sensor: Tags, names: SensorNames) -> _Keys:
    def span(axis: str) -> list[float]:
        return [math.degrees(sensor.number(f"*/scan/{axis}/{e}_angle")) for e in ("min", "max")]

    rings = sensor.number("*/scan/vertical/samples", 1)
    if "LaserScan" in sensor.text("plugin/output_type"):
        rings = 1
    farthest = min(sensor.number("*/range/max", 30), FARTHEST_SEEN)
    sensor.text("*/noise/type")
    return names.lidar(rings <= 1) | {
        "beams": sensor.number("*/scan/horizontal/samples", 640),
        "rings": max(rings, 1),
        "azimuth_deg": span("horizontal"),
        "elevation_deg": span("vertical") if rings > 1 else None,
        "range": (sensor.number("*/range/min"), farthest),
        "noise": sensor.number("*/noise/stddev") or sensor.number("plugin/gaussianNoise"),
    }


def _pinhole(sensor: Tags, camera: Tags, kind: str) -> _Keys:
    near = camera.number("clip/near", 0.1)
    far = camera.number("clip/far", 100)
    width = camera.number("image/width", 320)
    height = camera.number("image/height", 240)
    keys: _Keys = {
        "size": (width, height),
        "fov_deg": math.degrees(camera.number("horizontal_fov", 1.047)),
    }
    if fx := camera.number("lens/intrinsics/fx"):
        rest = {"fy": fx, "cx": width / 2, "cy": height / 2}
        keys["intrinsics"] = [
            fx,
            *(camera.number(f"lens/intrinsics/{k}", v) for k, v in rest.items()),
        ]
    if kind == "camera":
        keys["colour"] = not camera.text("image/format").startswith("L")
        keys["noise"] = camera.number("noise/stddev")
        keys["distortion"] = [
            camera.number(f"distortion/{k}") for k in ("k1", "k2", "p1", "p2", "k3")
        ]
        camera.text("noise/type")
    else:
        near = sensor.number("plugin/min_depth", camera.number("depth_camera/clip/near", near))
        far = sensor.number("plugin/max_depth", camera.number("depth_camera/clip/far", far))
    return keys | {"range": (near, min(far, FARTHEST_SEEN))}


def _imu(sensor: Tags, rate: float) -> _Keys:
    """Gazebo gives the deviation of one sample, which is the density times the rate's root.

    Its bias drifts only if it has both a deviation and a correlation time.
    """
    keys: _Keys = {}
    drift = ("dynamic_bias_stddev", "dynamic_bias_correlation_time")
    for own, tag in (("gyro", "angular_velocity"), ("accel", "linear_acceleration")):
        white, mean, spread, walk, time = (
            np.array([sensor.number(f"imu/{tag}/{axis}/noise/{name}") for axis in "xyz"])
            for name in ("stddev", "bias_mean", "bias_stddev", *drift)
        )
        drifts = (walk > 0) & (time > 0)
        keys[f"{own}_noise"] = (white / math.sqrt(rate)).tolist()
        keys[f"{own}_bias"] = spread.tolist()
        keys[f"{own}_bias_mean"] = abs(mean).tolist()
        keys[f"{own}_walk"] = (walk * drifts).tolist()
        keys[f"{own}_correlation_time"] = (time * drifts).tolist()
    return keys


def _pose(element: Tags) -> Array:
    position, angles = np.reshape(element.numbers("pose", 0, 0, 0, 0, 0, 0), (2, 3))
    return placement(
        position, np.radians(angles) if element.all("pose[@degrees='true']") else angles
    )


def _placed(pose: Array) -> _Keys:
    angles = np.degrees(mat2euler(pose[:3, :3]))
    return {"position": pose[:3, 3].tolist(), "rpy_deg": angles.tolist()}


def _described(sensor: Tags, kind: str, link: str) -> Iterator[_Keys]:
    names = SensorNames(sensor, link)
    rate = min(abs(sensor.number("update_rate")) or 30.0, 1000)
    common = {"type": kind, "link": link, "rate": rate} | _placed(_pose(sensor))
    if kind == "imu":
        yield common | names.imu() | _imu(sensor, rate)
    elif kind == "lidar":
        yield common | _lidar(sensor, names)
    else:
        cameras = sensor.all("camera") or [Tags(Element("camera"), set())]
        baseline = float(
            sensor.number("plugin/hack_baseline") or sensor.number("plugin/hackBaseline")
        )
        for camera in cameras:
            offset = _pose(cameras[0])[1, 3] - _pose(camera)[1, 3]
            keys = common | _placed(_pose(sensor) @ _pose(camera))
            keys |= names.camera(camera, kind == "depth_camera") | _pinhole(sensor, camera, kind)
            yield keys | {"stereo_offset": offset if len(cameras) > 1 else baseline}


def read_sensors(
    robot: Element, tree: LinkTree, notes: list[str], read: set[Element]
) -> list[Sensor]:
    """Return those that can be simulated. Each of the others gets a note, and is left out.

    `read` gains the elements that were used, and those of the sensors that have a note.
    """
    sensors: dict[str, Sensor] = {}
    for gazebo in robot.findall("gazebo[sensor]"):
        for element in gazebo.findall("sensor"):
            link = gazebo.get("reference", tree.root)
            kind = element.get("type", "")
            try:
                if kind not in _TYPES:
                    raise InputError(f"the type '{kind}' is not simulated")
                if link not in tree.links:
                    raise InputError(f"there is no link '{link}'")
                tags = Tags(element, read)
                for keys in [k for own in _TYPES[kind] for k in _described(tags, own, link)]:
                    sensor = SENSORS[str(keys["type"])].parse(keys)
                    if sensors.setdefault(sensor.frame, sensor) is not sensor:
                        raise InputError(f"another has the topic '{sensor.name}'")
            except InputError as error:
                read.add(element)
                notes.append(f"The sensor {element.get('name', kind)} is left out: {error}.")
    return list(sensors.values())
