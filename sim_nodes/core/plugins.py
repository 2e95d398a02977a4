"""Users' own soil laws, sensors and devices, which a file names as `package.module:Name`."""

import ast
import contextlib
import importlib
import importlib.util
import re
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from sim_nodes.core.errors import InputError
from sim_nodes.core.inputs import digest, note_input

_Base = TypeVar("_Base")
_PATH = re.compile(r"([^\W\d]\w*(?:\.[^\W\d]\w*)*):([^\W\d]\w*)")
HINT = "package.module:Name"


def is_plugin(name: object) -> bool:
    """Tell whether a name is meant as an import path, and not as one of the built-in names."""
    return ":" in str(name)


class Source(NamedTuple):
    """A file of a user's code."""

    path: Path
    digest: str  # as it was when this process first loaded it


SOURCES: dict[str, Source] = {}
"""Every module of the plug-ins that this process has loaded, by name."""


def _file_of(module: str) -> Path | None:
    with contextlib.suppress(ImportError, ValueError, AttributeError):
        spec = importlib.util.find_spec(module)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    return None


def _imported_by(module: str, file: Path) -> set[str]:
    """Return the names that a module imports anywhere, some of which may be no modules."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = {package}
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
    return names - {""}


@cache
def _own_modules(plugin: str) -> list[str]:
    """Return a plug-in's module, and all that it imports but for other installed libraries."""
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]

    def is_own(module: str) -> bool:
        top = module.partition(".")[0]
        if top == "sim_nodes" or top in sys.stdlib_module_names:
            return False
        file = _file_of(top)
        installed = file and any(map(file.is_relative_to, libraries))
        return top == plugin.partition(".")[0] or not installed

    found = []
    seen = set()
    waiting = {plugin}
    while waiting:
        seen.add(module := waiting.pop())
        if is_own(module) and (file := _file_of(module)):
            found.append(module)
            SOURCES.setdefault(module, Source(file, digest(file)))
            with contextlib.suppress(SyntaxError):  # in a module that it has yet to import
                waiting |= _imported_by(module, file) - seen
    return sorted(found)


def load_plugin(path: str) -> object:
    """Import what `package.module:Name` names. The caller checks its type before any use."""
    match = _PATH.fullmatch(path.strip())
    if not match:
        raise InputError(f"'{path}' must have the form {HINT}")
    module, name = match.groups()
    parts = module.split(".")
    if parts[0] in sys.stdlib_module_names or "__main__" in parts:
        raise InputError(f"'{path}': must be in a module of your own package, and not in a script")
    try:
        found = importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"'{path}': {error}. Is its package installed in this Python?") from None
    if not hasattr(found, name):
        raise InputError(f"'{path}': {module} has no '{name}'")
    for own in _own_modules(module):
        note_input(SOURCES[own].path)
    return getattr(found, name)


def load_subclass(path: str, base: type[_Base]) -> type[_Base]:
    """Import a class, which must be a complete subclass of `base`."""
    found = load_plugin(path)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"'{path}' is not a subclass of {base.__module__}.{base.__name__}")
    missing = sorted(getattr(found, "__abstractmethods__", ()))
    if missing:
        raise InputError(f"'{path}' must define {', '.join(missing)}")
    return found
