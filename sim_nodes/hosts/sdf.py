"""Reads the wheels and the ground of a Gazebo world from its SDF."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sdformat
from PIL import Image
from transforms3d.quaternions import quat2mat

from sim_nodes.contact.soft_soil import HostWheel
from sim_nodes.contact.surface import GroundShape
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.soil import Wheel

_IMAGES = (".png", ".jpg", ".jpeg")


def xyz(vector: Any) -> Array:
    return np.array([vector.x(), vector.y(), vector.z()])


def _matrix(pose: Any) -> Array:
    turn = pose.rot()
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat((turn.w(), turn.x(), turn.y(), turn.z()))
    matrix[:3, 3] = xyz(pose.pos())
    return matrix


def _placed(element: Any) -> Array:
    """Return an element's pose in its parent."""
    return _matrix(element.semantic_pose().resolve())


def _each(parent: Any, kind: str) -> Iterator[Any]:
    for index in range(getattr(parent, f"{kind}_count")()):
        yield getattr(parent, f"{kind}_by_index")(index)


def _kind(part: Any) -> str:
    return str(part.geometry().type().name.lower())


def _mask(collision: Any) -> int:
    return int(collision.surface().contact().collide_bitmask())


def _find(parent: Any, kind: str, name: str, role: str) -> Any:
    if not getattr(parent, f"{kind}_name_exists")(name):
        raise unknown_name(f"{kind} for {role}:", name, [e.name() for e in _each(parent, kind)])
    return getattr(parent, f"{kind}_by_name")(name)


def _image(uri: str, folder: Path) -> Path:
    """Look where Gazebo does: beside the world's file, and on its resource path."""
    name = uri.removeprefix("file://").removeprefix("model://")
    folders = [folder, *map(Path, os.environ.get("GZ_SIM_RESOURCE_PATH", "").split(os.pathsep))]
    if Path(name).suffix.lower() not in _IMAGES:
        raise InputError(f"the height map '{uri}' is no PNG or JPEG image, and only those are read")
    if not (found := [each / name for each in folders if (each / name).is_file()]):
        raise InputError(f"the height map '{uri}' is not found: add to GZ_SIM_RESOURCE_PATH")
    return found[0]


def _shape(part: Any, pose: Array, folder: Path) -> GroundShape:
    geometry = part.geometry()
    origin, rotation = pose[:3, 3], pose[:3, :3]
    if _kind(part) == "plane":
        up = rotation @ xyz(geometry.plane_shape().normal())
        across = np.cross(up, np.eye(3)[abs(up).argmin()])
        axes = np.column_stack([np.cross(across, up), across, up])
        return GroundShape(origin, axes / np.linalg.norm(axes, axis=0))
    field = geometry.heightmap_shape()
    if xyz(field.position()).any():
        raise InputError(
            "Gazebo's physics ignores a height map's <pos>: move it by its model's <pose> instead"
        )
    with Image.open(_image(field.uri(), folder)) as image:
        pixels = np.atleast_3d(np.asarray(image, float))[..., 0]
    east, north, tallest = xyz(field.size())
    heights = pixels[::-1].T * tallest / (pixels.max() or 1.0)
    return GroundShape(origin, rotation, heights, (east, north))


class WorldDescription:
    """A world's SDF, with every model written out.

    Args:
        text: The SDF.
        folder: That of the world's file.
    """

    def __init__(self, text: str, folder: Path) -> None:
        self._root = sdformat.Root()
        self._root.load_sdf_string(text)
        self._world = self._root.world_by_index(0)
        self._folder = folder

    def ground(self, name: str) -> GroundShape:
        """Return a model's plane or height map: that of its collision, or else of its visual."""
        model = _find(self._world, "model", name, "the ground")
        if not model.static():
            raise InputError(f"the ground '{name}' can move, and must be <static>")
        for kind in ("collision", "visual"):
            parts = [(link, part) for link in _each(model, "link") for part in _each(link, kind)]
            for link, part in parts:
                if _kind(part) in ("plane", "heightmap"):
                    pose = _placed(model) @ _placed(link) @ _placed(part)
                    return _shape(part, pose, self._folder)
            if parts:
                found = _kind(parts[0][1])
                raise InputError(f"the ground '{name}' is a {found}: use a plane or a heightmap")
        raise InputError(f"the ground '{name}' has no shape")

    def _refuse_double_contact(self, name: str, link: Any, ground: str) -> None:
        for model in _each(self._world, "model"):
            for part in (c for each in _each(model, "link") for c in _each(each, "collision")):
                is_ground = _kind(part) in ("plane", "heightmap") and model.name() == ground
                if is_ground and any(_mask(part) & _mask(own) for own in _each(link, "collision")):
                    raise InputError(
                        f"Gazebo would count the contact of the wheel '{name}' with "
                        f"'{ground}::{part.name()}' too. Their masks must share no bit: give the "
                        "ground's collision <surface><contact><collide_bitmask>2</collide_bitmask>"
                        "</contact></surface>, and each wheel's the same with 1"
                    )

    def wheel(self, name: str, count: int, ground: str, keys: dict[str, object]) -> HostWheel:
        """Return the wheel of a link named as `model::link`, which is one of `count` there."""
        model_name, _, link_name = name.partition("::")
        model = _find(self._world, "model", model_name, "a wheel")
        link = _find(model, "link", link_name, "a wheel")
        parts = [*_each(link, "collision")]
        if not (cylinders := [part for part in parts if _kind(part) == "cylinder"]):
            found = f"is a {_kind(parts[0])}" if parts else "has no collision"
            raise InputError(f"the wheel '{name}' {found}, and must be a cylinder")
        self._refuse_double_contact(name, link, ground)
        part = max(cylinders, key=lambda each: each.geometry().cylinder_shape().radius())
        shape, pose = part.geometry().cylinder_shape(), _placed(part)
        size = {"radius": shape.radius(), "width": shape.length()}
        wheel = Wheel.parse(keys | size, f"the wheel '{name}'")

        share = sum(each.inertial().mass_matrix().mass() for each in _each(model, "link")) / count
        inertial = link.inertial()
        inertia = np.array([[inertial.moi()(i, j) for j in range(3)] for i in range(3)])
        moving = sum(joint.type().name != "FIXED" for joint in _each(model, "joint"))
        upwards = max(inertial.mass_matrix().mass(), share / 4 * (moving <= count))
        along = 1 / (1 / upwards + wheel.radius**2 / (pose[:3, 2] @ inertia @ pose[:3, 2]))
        return HostWheel(
            name, wheel, share, (upwards, along), tuple(pose[:3, 2]), tuple(pose[:3, 3])
        )
