"""Links with no mass, which are added for TF: the footprint, and each sensor's frames."""

import math
from collections.abc import Collection, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.mechanism import LinkFrame
from sim_nodes.mechanism.urdf.shapes import placement
from sim_nodes.mechanism.urdf.writing import add_joint
from sim_nodes.sensors.pinhole import Pinhole
from sim_nodes.sensors.sensor import Sensor

FOOTPRINT = "base_footprint"
_OPTICAL = (-math.pi / 2, 0.0, -math.pi / 2)


def _mounts(sensors: Sequence[Sensor], base: str) -> Iterator[tuple[str, str, Array]]:
    for sensor in sensors:
        origin = placement(sensor.position, np.radians(sensor.rpy_deg))
        yield sensor.frame, sensor.link or base, origin
        if isinstance(sensor, Pinhole):
            yield sensor.reading_frame, sensor.frame, placement(sensor.eye, _OPTICAL)


def _aliases(sensors: Sequence[Sensor], known: Collection[str]) -> list[tuple[str, str, Array]]:
    """A frame that a sensor stamps, and that is no link, goes where it measures."""
    parents = {}
    for sensor in sensors:
        parents[getattr(sensor, "points_frame", "")] = sensor.frame
        parents[sensor.frame_id] = sensor.reading_frame
    return [
        (name, parent, np.eye(4)) for name, parent in parents.items() if name and name not in known
    ]


def _is_at(frame: LinkFrame, above: LinkFrame, origin: Array) -> bool:
    return frame.body == above.body and np.allclose(frame.pose, above.pose @ origin, atol=1e-5)


def can_mount(sensor: Sensor, frames: dict[str, LinkFrame], base: str) -> bool:
    """Tell whether its frames' names are free, or are of links that are just where they go."""
    return all(
        link not in frames or (parent in frames and _is_at(frames[link], frames[parent], origin))
        for link, parent, origin in _mounts([sensor], base)
    )


def add_mounts(
    robot: Element,
    frames: dict[str, LinkFrame],
    base: str,
    height: float,
    sensors: Sequence[Sensor],
) -> None:
    """Add them to a URDF and its frames. `height` is the base's above level ground."""
    given = set(frames)
    footprint = [] if FOOTPRINT in frames else [(FOOTPRINT, base, placement((0, 0, -height)))]
    mounts = [*footprint, *_mounts(sensors, base)]
    mounts += _aliases(sensors, given | {link for link, *_ in mounts})
    for link, parent, origin in mounts:
        if parent not in frames:
            raise InputError(f"sensors: {unknown_name('link', parent, frames)}")
        above = frames[parent]
        if link in frames:
            if link in given and _is_at(frames[link], above, origin):
                continue
            raise InputError(f"sensors: the frame '{link}' is there twice: choose another name")
        frames[link] = LinkFrame(above.body, above.pose @ origin, parent, "", origin, np.zeros(3))
        SubElement(robot, "link", name=link)
        add_joint(robot, f"{link}_mount", "fixed", (parent, link), origin)
