"""The one way in which the package compiles a kernel.

Numba drops a cached function when its own file changes, but not when a function that it calls
does. Each module therefore caches into a folder named after its source and all that it imports.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any
"""One row of a structured array. Kernels and `np.recarray` both read its fields as attributes."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^from (sim_nodes[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Here the compiler may reorder arithmetic. NaN and infinity keep their meaning.
_REORDERED = ("sim_nodes.soil.", "sim_nodes.rover.", "sim_nodes.terrain.")
_REORDERING = {"contract", "arcp", "reassoc", "nsz"}
_ROOT = Path(__file__).parents[2]


@cache
def _source(module: str) -> str | None:
    base = _ROOT / module.replace(".", "/")
    found = [path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()]
    return found[0].read_text(encoding="utf-8") if found else None


@cache
def _imports(module: str) -> set[str]:
    """Return the package's modules that one imports, whether whole or for a name in them."""
    return {
        parent if _source(f"{parent}.{name}") is None else f"{parent}.{name}"
        for parent, names in _IMPORT.findall(_source(module) or "")
        for name in re.findall(r"\w+", names)
    }


@cache
def _fingerprint(module: str) -> str:
    reached: set[str] = set()
    waiting = {module}
    while waiting:
        reached |= waiting
        waiting = {name for each in waiting for name in _imports(each)} - reached
    sources = "".join(_source(name) or "" for name in sorted(reached))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


def _compile(function: _Function, **options: bool) -> _Function:
    config: Any = numba.config
    theirs = config.CACHE_DIR
    home = Path(theirs or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    config.CACHE_DIR = str(home / "sim_nodes" / _fingerprint(function.__module__))
    try:
        jit: Any = numba.njit
        freedoms = _REORDERING if function.__module__.startswith(_REORDERED) else False
        compiler = jit(
            nogil=True, error_model="numpy", no_cfunc_wrapper=True, fastmath=freedoms, **options
        )
        return cast(_Function, compiler(function))
    finally:
        config.CACHE_DIR = theirs


def kernel(function: _Function) -> _Function:
    """Compile a function that allocates nothing.

    Without reference counting, passing a named tuple of arrays costs no more than a pointer.
    """
    return _compile(function, _nrt=False, cache=True)


def subkernel(function: _Function) -> _Function:
    """The same for a function that only kernels call, which compiles much faster."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def specialise(function: _Function, *examples: object) -> _Function:
    """Return a kernel for arguments of exactly these types, without the check on each call.

    For a tuple of many arrays, that check takes longer than a haptic tick does.
    """
    dispatcher: Any = function
    return cast(_Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


def allocating_kernel(function: _Function) -> _Function:
    """Compile a function that may create arrays. Not for code that runs on every step."""
    return _compile(function, _nrt=True, cache=True)


def records(count: int, dtype: np.dtype[Any]) -> Array:
    """Return zeroed rows whose fields read as attributes, in Python as in kernels."""
    return np.zeros(count, np.dtype((np.record, dtype)))
