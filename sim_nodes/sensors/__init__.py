"""Lidars, cameras, the IMU, electrical power, and the base class for your own sensors."""

from sim_nodes.sensors.cameras import Labels, StereoPair
from sim_nodes.sensors.context import FrameMotion, SensorContext
from sim_nodes.sensors.imu import Inertial
from sim_nodes.sensors.lidar import Scan
from sim_nodes.sensors.pinhole import Picture
from sim_nodes.sensors.power import Power
from sim_nodes.sensors.sensor import Sensor, SensorTopic

__all__ = [
    "FrameMotion",
    "Inertial",
    "Labels",
    "Picture",
    "Power",
    "Scan",
    "Sensor",
    "SensorContext",
    "SensorTopic",
    "StereoPair",
]
