"""From a URDF or xacro file to its XML, and from a `package://` address to a file."""

import contextlib
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated
from unittest import mock
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring, parse

from pydantic import AfterValidator, ValidationInfo

from sim_nodes.core.errors import InputError
from sim_nodes.core.inputs import note_input

MAX_URDF_BYTES = 5_000_000
_ONE_XACRO_AT_A_TIME = threading.Lock()  # it keeps its state in globals


def _package_name(folder: Path) -> str | None:
    with contextlib.suppress(OSError, ParseError):
        return parse(folder / "package.xml").findtext("name", "").strip()
    return None


def _folders(packages: dict[str, str], info: ValidationInfo) -> dict[str, str]:
    here = (info.context or {}).get("folder", Path())
    found = {name: (here / Path(path).expanduser()).resolve() for name, path in packages.items()}
    if missing := [folder for folder in found.values() if not folder.is_dir()]:
        raise InputError(f"no folder at {missing[0]}")
    return {name: str(folder) for name, folder in found.items()}


PackageFolders = Annotated[dict[str, str], AfterValidator(_folders)]


class Packages:
    """Finds a package: as the user says, by a `package.xml` near the file, or in a sourced ROS."""

    def __init__(self, file: Path | None, given: Mapping[str, str]) -> None:
        self._file = file
        self._found: dict[str, Path | None] = {name: Path(path) for name, path in given.items()}

    def _search(self, name: str) -> Path | None:
        above = list(self._file.parents) if self._file else []
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        installed = [Path(prefix, "share", name) for prefix in prefixes]
        for folder in (*above, *installed, *(parent / name for parent in above)):
            if _package_name(folder) == name:
                return folder
        return next((folder for folder in (*above, *installed) if _is_named(folder, name)), None)

    def folder(self, name: str) -> Path | None:
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def need(self, name: str) -> str:
        if folder := self.folder(name):
            return str(folder)
        raise InputError(
            f"the package {name} was not found: source its workspace, "
            f"or give `packages: {{{name}: FOLDER}}`"
        )

    def locate(self, address: str) -> Path | None:
        """Return the file at a mesh's address, or None if it is not there."""
        scheme, _, rest = address.strip().replace("\\", "/").rpartition("://")
        if rest.startswith("$(find "):
            scheme = "package"
            rest = rest.removeprefix("$(find ").replace(")", "", 1)
        folder = self._file.parent if self._file else Path()
        if scheme in ("package", "model"):
            name, _, rest = rest.partition("/")
            if not (package := self.folder(name)):
                return None
            folder = package
            rest = rest.lstrip("/")
        places = (folder / spelt for spelt in (rest, unquote(rest)))
        found = next((place.resolve() for place in places if place.is_file()), None)
        note_input(found or folder / rest)
        return found


def _is_named(folder: Path, name: str) -> bool:
    return folder.name == name and folder.is_dir()


def _expand(
    content: bytes | str, path: Path | None, packages: Packages, args: Mapping[str, object]
) -> str:
    import xacro
    from xacro import substitution_args

    mappings = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in args.items()}
    with (
        _ONE_XACRO_AT_A_TIME,
        mock.patch.object(substitution_args, "_eval_find", packages.need),
        mock.patch.dict(substitution_args._eval_dict, find=packages.need),
        mock.patch.object(xacro, "all_includes", list[str]()) as included,
    ):
        try:
            xacro.init_stacks(str(path) if path else None)
            document = xacro.parse(None, str(path)) if path else xacro.parse(content)
            xacro.process_doc(document, mappings=mappings)
        except Exception as error:  # its expressions are Python, and may raise anything
            reason = " ".join(str(error).replace(f"{InputError}: ", "").split())
            hint = "; give it under `xacro_args`" if "substitution argument" in reason else ""
            raise InputError(f"xacro failed: {reason}{hint}") from None
    for name in included:
        note_input(Path(name))
    return str(document.toxml())


def read_xml(source: Path | str, packages: Packages, args: Mapping[str, object]) -> Element:
    """Return the `robot` element of a file or a text, with any xacro expanded."""
    path = source if isinstance(source, Path) else None
    if (path.stat().st_size if path else len(str(source))) > MAX_URDF_BYTES:
        raise InputError(f"a URDF may have at most {MAX_URDF_BYTES} bytes")
    content = path.read_bytes() if path else str(source)
    try:
        root = fromstring(content.lstrip())
        if any("xacro" in element.tag for element in root.iter()) or ".xacro" in str(path):
            root = fromstring(_expand(content, path, packages, args))
    except (ParseError, ValueError, LookupError) as error:
        reason = error if isinstance(error, InputError) else f"not valid XML: {error}"
        raise InputError(str(reason)) from None
    if root.tag != "robot":
        hint = ": convert SDF to URDF first" if root.tag == "sdf" else ""
        raise InputError(f"its top element is <{root.tag}>, and a URDF's is <robot>{hint}")
    return root
