"""Users' own soil laws, sensors and devices, which a file names as `package.module:Name`."""

import importlib
import re
import sys
from typing import TypeVar

from sim_nodes.core.errors import InputError

_Base = TypeVar("_Base")
_PATH = re.compile(r"([^\W\d]\w*(?:\.[^\W\d]\w*)*):([^\W\d]\w*)")
HINT = "package.module:Name"


def is_plugin(name: object) -> bool:
    """Tell whether a name is meant as an import path, and not as one of the built-in names."""
    return ":" in str(name)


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
