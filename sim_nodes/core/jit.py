"""The one way in which the package compiles a kernel.

Numba drops a cached function when its own file changes, but not when a function that it calls
does. Each module therefore caches into a folder named after its source and all that it imports.
"""

import contextlib
import hashlib
import os
import pickle
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import Signature
from numpy.typing import NDArray

Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^from (sim_nodes[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Here the compiler may reorder arithmetic. NaN and infinity keep their meaning.
_REORDERED = ("sim_nodes.soil.", "sim_nodes.contact.", "sim_nodes.rover.", "sim_nodes.terrain.")
_REORDERING = {"contract", "arcp", "reassoc", "nsz"}
_NOT_COMPILED = {"sim_nodes.core.errors", "sim_nodes.core.outcome", "sim_nodes.core.plugins"}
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
        waiting = {name for each in waiting for name in _imports(each)} - reached - _NOT_COMPILED
    sources = "".join(_source(name) or "" for name in sorted(reached))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


@contextlib.contextmanager
def _cache_of(module: str) -> Iterator[None]:
    config: Any = numba.config
    theirs = config.CACHE_DIR
    home = Path(theirs or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    config.CACHE_DIR = str(home / "sim_nodes" / _fingerprint(module))
    try:
        yield
    finally:
        config.CACHE_DIR = theirs


def _verify(kernel_cache: Any) -> None:
    """Store a checksum with each cache entry, and have a damaged one compiled again.

    Numba would raise on some damage, and hand the rest to the processor as machine code.
    """
    files = kernel_cache._cache_file
    save, load = files.save, files.load

    def save_with_checksum(key: object, entry: object) -> None:
        content = files._dump(entry)
        save(key, (hashlib.sha256(content).digest(), content))

    def load_if_whole(key: object) -> object:
        try:
            if (stored := load(key)) is None:
                return None
            checksum, content = stored
            if hashlib.sha256(content).digest() == checksum:
                return pickle.loads(content)
        except Exception:  # unpickling damaged bytes may raise anything
            pass
        kernel_cache.flush()
        return None

    files.save = save_with_checksum
    files.load = load_if_whole


def _options(module: str) -> dict[str, object]:
    freedoms = _REORDERING if module.startswith(_REORDERED) else False
    return {"nogil": True, "error_model": "numpy", "fastmath": freedoms}


def _compile(function: _Function, **options: bool) -> _Function:
    jit: Any = numba.njit
    with _cache_of(function.__module__):
        compiler = jit(no_cfunc_wrapper=True, **_options(function.__module__), **options)
        dispatcher = compiler(function)
    if options.get("cache"):
        _verify(dispatcher._cache)
    return cast(_Function, dispatcher)


def callback(function: Callable[..., object], signature: Signature, own: bool) -> CFunc:
    """Compile a function so that a kernel can call it by its address.

    Only the package's `own` are cached, since we cannot tell when a user's helpers have changed.
    """
    module = function.__module__ if own else ""
    types = signature.args, signature.return_type
    compiled = CFunc(function, types, {}, {"_nrt": not own, **_options(module)})
    if own:
        with _cache_of(module):
            compiled.enable_caching()
        _verify(cast(Any, compiled)._cache)
    compiled.compile()
    return compiled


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
    dispatcher = cast(Dispatcher, function)
    return cast(_Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


def allocating_kernel(function: _Function) -> _Function:
    """Compile a function that may create arrays. Not for code that runs on every step."""
    return _compile(function, _nrt=True, cache=True)
