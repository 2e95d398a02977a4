"""Draws the same marker messages that RViz gets."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import trimesh
import viser
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.console.robot import linear_colours
from sim_nodes.ros.common import messages

Place = tuple[str, float]
"""The scene node that stands for a frame, and how much larger than life it is drawn."""
_SHAPES = {"cube": trimesh.creation.box((1, 1, 1)), "sphere": trimesh.creation.icosphere(2, 0.5)}
_KINDS = {
    Marker.CUBE: "cube",
    Marker.CUBE_LIST: "cube",
    Marker.SPHERE: "sphere",
    Marker.SPHERE_LIST: "sphere",
}


class MarkerView:
    """One topic's markers. A shape is made once and then changed, which is cheaper."""

    def __init__(
        self, scene: viser.SceneApi, topic: str, place_of: Callable[[str], Place | None]
    ) -> None:
        self._scene = scene
        self._prefix = topic.replace("/", "_")
        self._place_of = place_of
        self._handles: dict[tuple[str, int], viser.SceneNodeHandle] = {}
        self._meshes: dict[tuple[str, int], bytes] = {}

    def forget(self) -> None:
        while self._handles:
            with warnings.catch_warnings():  # it may have gone with its rover
                warnings.simplefilter("ignore")
                self._handles.popitem()[1].remove()

    def show(self, array: MarkerArray) -> None:
        for marker in array.markers:
            key = (marker.ns, marker.id)
            place = self._place_of(marker.header.frame_id)
            if marker.action == Marker.DELETEALL:
                for handle in self._handles.values():
                    handle.visible = False
            elif marker.action == Marker.DELETE or not place:
                if key in self._handles:
                    self._handles[key].visible = False
            else:
                self._draw(key, marker, *place)

    def _draw(self, key: tuple[str, int], marker: Marker, parent: str, zoom: float) -> None:
        name = f"{parent}/{self._prefix}_{marker.ns}_{marker.id}"
        points = zoom * np.array(
            [(p.x, p.y, p.z) for p in marker.points] or [(0, 0, 0)], np.float32
        )
        size = zoom * messages.xyz(marker.scale)
        rgb = np.array([255 * marker.color.r, 255 * marker.color.g, 255 * marker.color.b], np.uint8)
        opacity = marker.color.a if marker.color.a < 1 else None
        make: Any
        fixed: dict[str, object]
        changing: dict[str, object]
        if marker.type in _KINDS:
            shape = _SHAPES[_KINDS[marker.type]]
            make = self._scene.add_batched_meshes_simple
            fixed = {
                "vertices": shape.vertices,
                "faces": shape.faces,
                "flat_shading": len(shape.faces) < 20,
                "lod": "off",
                "opacity": opacity,
            }
            changing = {
                "batched_wxyzs": np.tile(np.array([1, 0, 0, 0], np.float32), (len(points), 1)),
                "batched_positions": points,
                "batched_scales": np.tile(size.astype(np.float32), (len(points), 1)),
                "batched_colors": linear_colours(rgb / 255),
            }
        elif marker.type == Marker.TRIANGLE_LIST:
            make = self._scene.add_mesh_simple
            changing = {}
            fixed = {
                "vertices": points,
                "faces": np.arange(len(points)).reshape(-1, 3),
                "color": rgb,
                "flat_shading": True,
                "opacity": opacity,
            }
        elif marker.type == Marker.ARROW:
            make = self._scene.add_arrows
            changing = {"points": points[None]}
            fixed = {
                "colors": rgb,
                "shaft_radius": size[0] / 2,
                "head_radius": size[1] / 2,
                "head_length": size[2],
            }
        else:
            make = self._scene.add_line_segments
            fixed = {"colors": rgb, "thickness": size[0]}
            changing = {"points": np.stack([points[:-1], points[1:]], axis=1)}
        changing |= {
            "position": zoom * messages.xyz(marker.pose.position),
            "wxyz": messages.turn(marker.pose.orientation),
            "visible": True,
        }
        handle = self._handles.get(key)
        mesh = points.tobytes() if marker.type == Marker.TRIANGLE_LIST else b""
        if handle is None or handle.name != name or self._meshes[key] != mesh:
            self._meshes[key] = mesh
            if handle is not None:
                handle.remove()
            self._handles[key] = make(name, **fixed, **changing)
        else:
            for field, value in changing.items():
                setattr(handle, field, value)
