"""The sensors that a file can name under `type`."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from sim_nodes.core.config import by_tag
from sim_nodes.sensors.cameras import Camera, DepthCamera, SegmentationCamera, StereoCamera
from sim_nodes.sensors.hazards import HazardLidar
from sim_nodes.sensors.imu import Imu
from sim_nodes.sensors.lidar import Lidar
from sim_nodes.sensors.sensor import Sensor

SENSORS: dict[str, type[Sensor]] = {
    "lidar": Lidar,
    "depth_camera": DepthCamera,
    "camera": Camera,
    "stereo_camera": StereoCamera,
    "segmentation_camera": SegmentationCamera,
    "hazard_lidar": HazardLidar,
    "imu": Imu,
}


def _pick(data: object, info: ValidationInfo) -> Sensor:
    if isinstance(data, Sensor):
        return data
    kind = by_tag("type", SENSORS, data, Sensor)
    return kind.model_validate(data, context=info.context)


AnySensor = Annotated[SerializeAsAny[Sensor], BeforeValidator(_pick)]
