"""The rover in the browser, drawn from its URDF."""

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import trimesh
from transforms3d.euler import euler2mat
from transforms3d.quaternions import axangle2quat

from sim_nodes.core.jit import Array

_GHOST = (90, 200, 255)


def _numbers(element: Element, path: str, key: str) -> Array:
    found = element.find(path)
    return np.array([] if found is None else found.get(key, "").split(), float)


def linear_colours(rgb: Array) -> Array:
    """Turn screen colours from 0 to 1 into the linear bytes that vertices and instances carry."""
    return (255 * np.clip(rgb, 0, 1) ** 2.2).astype(np.uint8)


def matte(mesh: Any) -> Any:
    """Keep a mesh's vertex colours. glTF's default material is metal, which is black in shade."""
    colours = mesh.visual.vertex_colors
    material = trimesh.visual.material.PBRMaterial(metallicFactor=0.0, roughnessFactor=0.9)
    mesh.visual = trimesh.visual.TextureVisuals(material=material)
    mesh.visual.vertex_attributes["color"] = colours
    return mesh


def _link_mesh(link: Element) -> Any:
    pieces = []
    for visual in link.iter("visual"):
        if len(size := _numbers(visual, "geometry/box", "size")):
            piece = trimesh.creation.box(size)
        else:
            radius, length = (
                _numbers(visual, "geometry/cylinder", key)[0] for key in ("radius", "length")
            )
            piece = trimesh.creation.cylinder(radius, length, sections=24)
        turn = euler2mat(*_numbers(visual, "origin", "rpy"))
        shift = _numbers(visual, "origin", "xyz")
        corners = (piece.vertices @ turn.T + shift)[piece.faces].reshape(-1, 3)
        colours = np.tile(
            linear_colours(_numbers(visual, "material/color", "rgba")), (len(corners), 1)
        )
        pieces.append(
            trimesh.Trimesh(
                corners,
                np.arange(len(corners)).reshape(-1, 3),
                vertex_colors=colours,
                process=False,
            )
        )
    return trimesh.util.concatenate(pieces)


class Robot:
    """`paths` gives each link's scene node, for whatever else is drawn in its frame."""

    def __init__(self, scene: Any, parent: str, urdf: str) -> None:
        tree = fromstring(urdf)
        self.paths = {"base_link": f"{parent}/rover"}
        self.base = scene.add_frame(self.paths["base_link"], show_axes=False)
        self._joints: dict[str, tuple[Any, Array]] = {}
        offsets = {"base_link": np.zeros(3)}
        for joint in tree.iter("joint"):
            above, link = (next(joint.iter(end)).attrib["link"] for end in ("parent", "child"))
            origin = _numbers(joint, "origin", "xyz")
            self.paths[link] = f"{self.paths[above]}/{link}"
            offsets[link] = offsets[above] + origin
            frame = scene.add_frame(self.paths[link], show_axes=False, position=origin)
            self._joints[joint.attrib["name"]] = (frame, _numbers(joint, "axis", "xyz"))
        whole = []
        for element in tree.iter("link"):
            link, mesh = element.attrib["name"], _link_mesh(element)
            scene.add_mesh_trimesh(f"{self.paths[link]}/shape", matte(mesh.copy()))
            whole.append(mesh.copy().apply_translation(offsets[link]))
        shell: Any = trimesh.util.concatenate(whole)
        look = {"color": _GHOST, "opacity": 0.4, "cast_shadow": False, "visible": False}
        self.ghost = scene.add_mesh_simple(f"{parent}/ghost", shell.vertices, shell.faces, **look)

    def bend(self, angles: Mapping[str, float]) -> None:
        for name, (frame, axis) in self._joints.items():
            frame.wxyz = axangle2quat(axis, round(angles.get(name, 0.0), 3))
