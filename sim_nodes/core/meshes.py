"""Mesh files, as users' robots, obstacles and scenes name them."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sim_nodes.core.errors import InputError

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

MAX_MESH_BYTES = 100_000_000


@lru_cache(256)
def _read(path: Path, _changed: int) -> "Scene":
    import trimesh

    try:
        return trimesh.load_scene(path)
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise InputError(f"{path}: not a readable mesh: {error}") from None


def is_readable(path: Path) -> bool:
    if path.stat().st_size > MAX_MESH_BYTES:
        return False
    try:
        scene = _read(path, path.stat().st_mtime_ns)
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
    scene = _read(path, path.stat().st_mtime_ns)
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
