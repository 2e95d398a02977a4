"""Mesh files, as users' robots, obstacles and scenes name them."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sim_nodes.core.errors import InputError
from sim_nodes.core.inputs import note_input

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

MAX_MESH_BYTES = 100_000_000
_WITH_SIDE_FILES = (".obj", ".gltf", ".dae")


@lru_cache(256)
def _load(path: Path, _changed: int) -> tuple["Scene", tuple[Path, ...]]:
    import trimesh

    others = []

    class Noting(trimesh.resolvers.FilePathResolver):
        def get(self, name: str) -> bytes:
            others.append((path.parent / name.strip()).resolve())
            return super().get(name)

    try:
        return trimesh.load_scene(path, resolver=Noting(str(path))), tuple(others)
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise InputError(f"{path}: not a readable mesh: {error}") from None


def _read(path: Path) -> "Scene":
    scene, others = _load(path, path.stat().st_mtime_ns)
    for other in others:
        note_input(other)
    return scene


def side_files(path: Path) -> list[Path]:
    """Return the files that a mesh's own file names, such as its buffers and its materials."""
    if path.suffix.lower() not in _WITH_SIDE_FILES or not is_readable(path):
        return []
    return [other for other in _load(path, path.stat().st_mtime_ns)[1] if other.is_file()]


def is_readable(path: Path) -> bool:
    if path.stat().st_size > MAX_MESH_BYTES:
        return False
    try:
        scene = _read(path)
    except InputError:
        return False
    return any(len(getattr(part, "faces", ())) for part in scene.geometry.values())


def read_parts(path: Path) -> list["Trimesh"]:
    """Return a file's meshes, each in its own material, placed as the file places them.

    COLLADA states its unit, which is applied. Other formats are taken as they are.
    """
    import trimesh

    if path.stat().st_size > MAX_MESH_BYTES:
        raise InputError(f"{path}: a mesh may have at most {MAX_MESH_BYTES} bytes")
    scene = _read(path)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    if not parts:
        raise InputError(f"{path}: has no faces")
    if path.suffix.lower() == ".dae" and scene.units:
        for part in parts:
            part.apply_scale(trimesh.units.unit_conversion(scene.units, "meters"))
    return parts


def read_whole(path: Path) -> "Trimesh":
    """Return a file's meshes as one, without materials."""
    import trimesh

    bare = [trimesh.Trimesh(part.vertices, part.faces, process=False) for part in read_parts(path)]
    whole = cast("Trimesh", trimesh.util.concatenate(bare))
    whole.merge_vertices()
    whole.update_faces(whole.nondegenerate_faces())
    return whole
