"""The files that a case reads, packed so that a worker on another machine can be sent them."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar
from xml.etree.ElementTree import tostring

from sim_nodes.core.inputs import digest, note_input
from sim_nodes.core.meshes import side_files
from sim_nodes.mechanism.urdf.files import Packages, read_xml

_Value = TypeVar("_Value")
_URDF_KEYS = ("urdf", "robot_description", "packages", "xacro_args")

Parcel = Mapping[str, bytes]
"""Files' contents, by their paths within one folder."""


class Input(NamedTuple):
    """A file that a case reads, with those that go with it."""

    path: str
    digest: str  # of them all
    name: str  # its path within a parcel
    files: tuple[tuple[str, str], ...]  # each one's path within a parcel, and on this machine

    def pack(self) -> Parcel:
        return {name: Path(path).read_bytes() for name, path in self.files}

    def find(self, parcels: Mapping[str, Parcel], store: Path) -> "Input | None":
        """On a worker: return it at the same path or as it was sent, or None if it must be sent."""
        folder = store / self.digest
        if self.digest in parcels and not folder.is_dir():
            store.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=store) as staging:
                _unpack(parcels[self.digest], whole := Path(staging, "whole"))
                if not folder.is_dir():
                    whole.rename(folder)
        if folder.is_dir():
            return self._replace(path=str(folder / self.name))
        return self if _digest(self.files) == self.digest else None


def _unpack(parcel: Parcel, folder: Path) -> None:
    for name, content in parcel.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _digest(files: tuple[tuple[str, str], ...]) -> str:
    listing = " ".join(f"{name} {digest(Path(path))}" for name, path in files)
    return hashlib.sha256(listing.encode()).hexdigest()


def _input(path: Path, files: list[Path]) -> Input:
    root = os.path.commonpath([file.parent for file in files])
    listed = tuple(sorted({(os.path.relpath(file, root), str(file)) for file in files}))
    return Input(str(path), _digest(listed), os.path.relpath(path, root), listed)


def fingerprint(path: Path) -> Input:
    """A file goes with those of its stem, such as a PDS label's image, and a mesh's side files."""
    kin = (p for p in path.parent.iterdir() if p.name.startswith(f"{path.stem}.") and p.is_file())
    files = [
        path,
        *(p for p in kin if p.suffix.lower() not in (".yaml", ".yml")),
        *side_files(path),
    ]
    for file in files:
        note_input(file)
    return _input(path, files)


def swap(data: object, kind: type[_Value], change: Callable[[_Value], object]) -> object:
    """Return nested data with each value of one type changed."""
    if isinstance(data, kind):
        return change(data)
    if isinstance(data, Mapping):
        return {key: swap(value, kind, change) for key, value in data.items()}
    return [swap(item, kind, change) for item in data] if isinstance(data, list | tuple) else data


def _bundle(robot: Mapping[str, object], folder: Path) -> Input:
    """Copy a robot into `folder` as a plain URDF, with its meshes beside it."""
    urdf, text, given, arguments = (robot.get(key) for key in _URDF_KEYS)
    path = Path(urdf.path) if isinstance(urdf, Input) else None
    packages = Packages(path, given if isinstance(given, dict) else {})
    root = read_xml(path or str(text), packages, arguments if isinstance(arguments, dict) else {})
    meshes = {}
    for element in root.iter("mesh"):
        if file := packages.locate(element.get("filename", "")):
            mesh = fingerprint(file)
            meshes[mesh.digest] = mesh
            element.set("filename", f"{mesh.digest}/{mesh.name}")
    content = tostring(root)
    home = folder / hashlib.sha256(content).hexdigest()
    if not home.is_dir():
        _unpack({"robot.urdf": content}, home)
        for name, mesh in meshes.items():
            _unpack(mesh.pack(), home / name)
    return _input(home / "robot.urdf", [file for file in home.rglob("*") if file.is_file()])


def portable(data: object, folder: Path) -> object:
    """Return a case whose robots need no package, and no file but their copies in `folder`."""
    if isinstance(data, list):
        return [portable(item, folder) for item in data]
    if not isinstance(data, Mapping):
        return data
    own = {key: portable(value, folder) for key, value in data.items()}
    if isinstance(data.get("urdf"), Input) or isinstance(data.get("robot_description"), str):
        own = {key: value for key, value in own.items() if key not in _URDF_KEYS}
        own["urdf"] = _bundle(data, folder)
    return own
