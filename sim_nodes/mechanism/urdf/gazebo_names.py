"""The topics and frames that Gazebo gives a sensor.

Gazebo Classic has them from its ROS plugin, in ROS 1's spelling or ROS 2's. Later ones have them
from `<topic>`, and are taken to be bridged under the same names.
"""

import re
from xml.etree.ElementTree import Element

from sim_nodes.core.errors import InputError

_PLACEHOLDERS = ("__default__", "__default_topic__")


class Tags:
    """An element, which notes in `read` each of its tags that is asked for."""

    def __init__(self, element: Element, read: set[Element]) -> None:
        self.element = element
        self._read = read

    def all(self, path: str) -> list["Tags"]:
        return [Tags(found, self._read) for found in self.element.findall(path)]

    def texts(self, *paths: str) -> list[str]:
        found = [element for path in paths for element in self.element.findall(path)]
        self._read.update(found)
        texts = ((element.text or "").strip() for element in found)
        return [text for text in texts if text and text not in _PLACEHOLDERS]

    def text(self, *paths: str) -> str:
        return next(iter(self.texts(*paths)), "")

    def numbers(self, path: str, *usual: float) -> list[float]:
        text = self.text(path)
        try:
            values = [float(word) for word in text.split()] or [*usual]
        except ValueError:
            values = []
        if len(values) != len(usual):
            raise InputError(f"<{path}> needs {len(usual)} number(s), not '{text:.40}'")
        return values

    def number(self, path: str, usual: float = 0.0) -> float:
        return self.numbers(path, usual)[0]


def _tidy(topic: str) -> str:
    words = (re.sub(r"[\W_]+", "_", word, flags=re.ASCII).strip("_") for word in topic.split("/"))
    return "/".join(filter(None, words))


class SensorNames:
    def __init__(self, sensor: Tags, link: str) -> None:
        self._sensor = sensor
        self._name = sensor.element.get("name") or sensor.element.get("type", "")
        self._topic = sensor.text("topic")
        plugin = next(iter(sensor.element.findall("plugin")), Element("plugin"))
        self._plugin = plugin.get("name") or self._name
        self._classic = len(plugin) > 0 or "gazebo_ros" in plugin.get("filename", "")
        self._namespace = sensor.text("plugin/ros/namespace", "plugin/robotNamespace")
        rules = sensor.texts("plugin/ros/remapping", "plugin/ros/argument")
        self._rules = [rule.split()[-1].split(":=")[-2:] for rule in rules if ":=" in rule]
        stated = sensor.text("plugin/frame_name", "plugin/frameName", "plugin/frameId")
        stated = stated or sensor.text("gz_frame_id", "ignition_frame_id", "frame_id")
        self.frame = (stated or link * self._classic).strip("/")

    def _resolve(self, topic: str) -> str:
        def whole(name: str) -> str:
            name = name.replace("~", self._plugin)
            return _tidy(name if name.startswith("/") else f"{self._namespace}/{name}")

        renamed = (new for old, new in self._rules if whole(old) == whole(topic))
        return whole(next(renamed, topic))

    def _single(self) -> str:
        stated = self._sensor.text("plugin/topicName")
        if self._classic and (stated or self._rules or not self._topic):
            return self._resolve(stated or "~/out")
        return _tidy(self._topic or self._name)

    def imu(self) -> dict[str, object]:
        return {"name": self._single(), "frame_id": self.frame}

    def lidar(self, planar: bool) -> dict[str, object]:
        topic = self._single()
        if self._classic:
            as_cloud = "PointCloud" in self._sensor.text("plugin/output_type")
            return {"name": topic, "points_topic": topic * as_cloud, "frame_id": self.frame}
        cloud = f"{topic}/points"
        return {"name": topic if planar else cloud, "points_topic": cloud, "frame_id": self.frame}

    def camera(self, camera: Tags, depth: bool) -> dict[str, object]:
        """Return the keys of one `<camera>` element's pictures, or of its depths."""
        return (
            self._from_plugin(camera, depth) if self._classic else self._from_topic(camera, depth)
        )

    def _from_plugin(self, camera: Tags, depth: bool) -> dict[str, object]:
        sensor = self._sensor
        folder = sensor.text("plugin/camera_name", "plugin/cameraName") or self._name
        if sensor.element.get("type") == "multicamera":
            folder += f"/{camera.element.get('name', '')}"
        usual = {
            "name": ("imageTopicName", "image_raw"),
            "info_topic": ("cameraInfoTopicName", "camera_info"),
        }
        if depth:
            usual = {
                "name": ("depthImageTopicName", "depth/image_raw"),
                "info_topic": ("depthImageCameraInfoTopicName", "depth/camera_info"),
                "points_topic": ("pointCloudTopicName", "points"),
            }
        keys: dict[str, object] = {"frame_id": self.frame}
        for key, (tag, name) in usual.items():
            name = sensor.text(f"plugin/{tag}") or name
            keys[key] = self._resolve(name if name.startswith("/") else f"{folder}/{name}")
        return keys

    def _from_topic(self, camera: Tags, depth: bool) -> dict[str, object]:
        kind = self._sensor.element.get("type")
        base = _tidy(self._topic or self._name)
        if kind == "multicamera":
            image = _tidy(f"{base}/{camera.element.get('name', '')}/image_raw")
        elif kind in ("rgbd", "rgbd_camera"):
            image = f"{base}/{'depth_image' if depth else 'image'}"
        elif kind == "depth" or not self._topic:
            image = f"{base}/{'depth/image_raw' if depth else 'image_raw'}"
        else:
            image = base
        beside = f"{image.rpartition('/')[0] or image}/camera_info"
        keys: dict[str, object] = {
            "name": image,
            "info_topic": _tidy(camera.text("camera_info_topic") or beside),
            "frame_id": camera.text("optical_frame_id").strip("/") or self.frame,
        }
        if depth:
            keys |= {"points_topic": f"{base}/points", "points_frame": self.frame}
        return keys
