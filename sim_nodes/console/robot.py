"""A rover in the browser, drawn from its URDF with its own meshes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import trimesh
import viser
from transforms3d.quaternions import axangle2quat, mat2quat, qmult

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.mechanism import LinkFrame
from sim_nodes.mechanism.urdf.files import Packages, read_xml
from sim_nodes.mechanism.urdf.shapes import GREY, Shape
from sim_nodes.mechanism.urdf.tree import read_tree

_GHOST = (90, 200, 255)


def linear_colours(rgb: Array) -> Array:
    """Turn screen colours from 0 to 1 into the linear bytes that vertices and instances carry."""
    return (255 * np.clip(rgb, 0, 1) ** 2.2).astype(np.uint8)


def matte(mesh: Any) -> trimesh.Trimesh:
    """Keep a mesh's vertex colours. glTF's default material is metal, which is black in shade."""
    colours = mesh.visual.vertex_colors
    material = trimesh.visual.material.PBRMaterial(metallicFactor=0.0, roughnessFactor=0.9)
    mesh.visual = trimesh.visual.TextureVisuals(material=material)
    mesh.visual.vertex_attributes["color"] = colours
    return mesh


def _faceted(shape: Shape) -> list[trimesh.Trimesh]:
    """Return a shape's meshes with corners of their own, in its colour or else in the file's."""
    try:
        parts = shape.meshes()
    except InputError:  # the simulation never needed to read it
        return []
    pieces = []
    for part in parts:
        own = getattr(getattr(part.visual, "material", None), "main_color", None)
        rgb = (shape.colour or GREY) if own is None else own[:3] / 255
        corners = part.triangles.reshape(-1, 3)
        colours = np.tile(linear_colours(np.array([*rgb, 1])), (len(corners), 1))
        faces = np.arange(len(corners)).reshape(-1, 3)
        pieces.append(trimesh.Trimesh(corners, faces, vertex_colors=colours, process=False))
    return pieces


class Robot:
    """`paths` gives each link's scene node, for whatever else is drawn in its frame."""

    def __init__(self, scene: viser.SceneApi, path: str, mechanism: Mechanism) -> None:
        packages = Packages(None, {})
        tree = read_tree(read_xml(mechanism.urdf, packages, {}), packages)
        self.base = scene.add_frame(path, show_axes=False)
        self.paths: dict[str, str] = {}
        self._joints: dict[str, tuple[viser.FrameHandle, LinkFrame, bool]] = {}
        for index, (link, frame) in enumerate(mechanism.frames.items()):
            self.paths[link] = f"{self.paths.get(frame.parent, path)}/link{index}"
            position = frame.origin[:3, 3]
            turn = mat2quat(frame.origin[:3, :3])
            handle = scene.add_frame(self.paths[link], False, position=position, wxyz=turn)
            if frame.joint:
                self._joints[frame.joint] = (handle, frame, mechanism.bodies[frame.body].slides)
            if pieces := [piece for shape in tree.links[link].visuals for piece in _faceted(shape)]:
                scene.add_mesh_trimesh(
                    f"{self.paths[link]}/shape", matte(trimesh.util.concatenate(pieces))
                )
        hulls = [trimesh.convex.convex_hull(each.shape.points()) for each in mechanism.colliders]
        shell: Any = trimesh.util.concatenate(hulls)
        self.ghost = scene.add_mesh_simple(
            f"{path}_ghost",
            shell.vertices,
            shell.faces,
            color=_GHOST,
            opacity=0.4,
            cast_shadow=False,
            visible=False,
        )

    def bend(self, positions: Mapping[str, float]) -> None:
        for name, (handle, frame, slides) in self._joints.items():
            position = round(positions.get(name, 0.0), 3)
            if slides:
                handle.position = (frame.origin @ [*frame.axis * position, 1])[:3]
            else:
                handle.wxyz = qmult(
                    mat2quat(frame.origin[:3, :3]), axangle2quat(frame.axis, position)
                )
