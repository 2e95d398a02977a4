"""The sensors in a URDF's `<gazebo>` elements, as Gazebo Classic and later ones spell them."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from sim_nodes.core.errors import InputError
from sim_nodes.mechanism.urdf.tree import LinkTree
from sim_nodes.sensors.context import FARTHEST_SEEN
from sim_nodes.sensors.kinds import SENSORS
from sim_nodes.sensors.sensor import Sensor

_TYPES = {
    **dict.fromkeys(("ray", "gpu_ray", "lidar", "gpu_lidar"), ("lidar",)),
    **dict.fromkeys(("depth", "rgbd", "rgbd_camera"), ("camera", "depth_camera")),
    "depth_camera": ("depth_camera",),
    "camera": ("camera",),
    "imu": ("imu",),
}


def _numbers(element: Element, path: str, *usual: float) -> list[float]:
    text = element.findtext(path) or ""
    try:
        values = [float(word) for word in text.split()] or [*usual]
    except ValueError:
        values = []
    if len(values) != len(usual):
        raise InputError(f"<{path}> needs {len(usual)} number(s), not '{text.strip():.40}'")
    return values


def _number(element: Element, path: str, usual: float = 0.0) -> float:
    return _numbers(element, path, usual)[0]


def _lidar(sensor: Element) -> Mapping[str, object]:
    def span(axis: str) -> list[float]:
        return [math.degrees(_number(sensor, f"*/scan/{axis}/{e}_angle")) for e in ("min", "max")]

    rings = _number(sensor, "*/scan/vertical/samples", 1)
    return {
        "beams": _number(sensor, "*/scan/horizontal/samples", 640),
        "rings": rings,
        "azimuth_deg": span("horizontal"),
        "elevation_deg": span("vertical") if rings > 1 else None,
        "range": (_number(sensor, "*/range/min"), _number(sensor, "*/range/max", 30)),
        "noise": _number(sensor, "*/noise/stddev"),
    }


def _pinhole(sensor: Element, kind: str) -> Mapping[str, object]:
    far = min(_number(sensor, "camera/clip/far", 100), FARTHEST_SEEN)
    keys: dict[str, object] = {
        "size": [
            _number(sensor, f"camera/image/{s}", n) for s, n in (("width", 320), ("height", 240))
        ],
        "fov_deg": math.degrees(_number(sensor, "camera/horizontal_fov", 1.047)),
        "range": (_number(sensor, "camera/clip/near", 0.1), far),
    }
    if kind == "camera":
        keys["colour"] = not (sensor.findtext("camera/image/format") or "").strip().startswith("L")
        keys["noise"] = _number(sensor, "camera/noise/stddev")
    return keys


def _imu(sensor: Element, rate: float) -> Mapping[str, object]:
    """Gazebo gives the deviation of one sample, which is the density times the rate's root."""
    keys = {}
    for own, tag in (("gyro", "angular_velocity"), ("accel", "linear_acceleration")):
        noise = f"imu/{tag}/x/noise/"
        keys[f"{own}_noise"] = _number(sensor, f"{noise}stddev") / math.sqrt(rate)
        keys[f"{own}_bias"] = math.hypot(
            *(_number(sensor, f"{noise}bias_{k}") for k in ("mean", "stddev"))
        )
        keys[f"{own}_walk"] = _number(sensor, f"{noise}dynamic_bias_stddev")
    return keys


def _topic(sensor: Element, kind: str) -> str:
    remapped = [
        target
        for rule in sensor.iterfind("plugin/ros/remapping")
        for source, _, target in [(rule.text or "").partition(":=")]
        if source.strip() == "~/out"
    ]
    stated = [sensor.findtext("topic"), *remapped, sensor.findtext("plugin/topicName")]
    topic = next(filter(None, stated), "").strip().strip("/")
    name = sensor.get("name", kind)
    if kind in ("lidar", "imu"):
        return topic or name
    both = len(_TYPES[sensor.get("type", "")]) > 1
    if topic:
        return topic + both * ("/image" if kind == "camera" else "/depth/image")
    return f"{name}/{'image_raw' if kind == 'camera' else 'depth/image_raw'}"


def _sensor(sensor: Element, kind: str, link: str) -> Sensor:
    pose = _numbers(sensor, "pose", 0, 0, 0, 0, 0, 0)
    rate = min(abs(_number(sensor, "update_rate")) or 30.0, 1000)
    in_degrees = sensor.find("pose[@degrees='true']") is not None
    keys = {"type": kind, "name": _topic(sensor, kind), "link": link, "rate": rate}
    keys |= {
        "position": pose[:3],
        "rpy_deg": [a if in_degrees else math.degrees(a) for a in pose[3:]],
    }
    if kind == "imu":
        return SENSORS[kind].parse({**keys, **_imu(sensor, rate)})
    return SENSORS[kind].parse(
        {**keys, **(_lidar(sensor) if kind == "lidar" else _pinhole(sensor, kind))}
    )


def read_sensors(robot: Element, tree: LinkTree, notes: list[str]) -> list[Sensor]:
    """Return those that can be simulated. Each of the others gets a note, and is left out."""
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
                for sensor in [_sensor(element, own, link) for own in _TYPES[kind]]:
                    if sensors.setdefault(sensor.frame, sensor) is not sensor:
                        raise InputError(f"another has the topic '{sensor.name}'")
            except InputError as error:
                notes.append(f"The sensor {element.get('name', kind)} is left out: {error}.")
    return list(sensors.values())
