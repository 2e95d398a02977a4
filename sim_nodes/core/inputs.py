"""Which files a run has read, and what they held. A sweep tells by this whether they changed."""

import contextlib
import hashlib
from collections.abc import Iterator
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

MISSING = "missing"
_noted: ContextVar[dict[str, str] | None] = ContextVar("noted", default=None)


@lru_cache(1024)
def _hash(path: Path, _changed: int, _size: int) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            hashed.update(block)
    return hashed.hexdigest()


def digest(path: Path) -> str:
    """Return a hash of a file's content, or MISSING."""
    try:
        status = path.stat()
        return _hash(path, status.st_mtime_ns, status.st_size)
    except OSError:
        return MISSING


def note_input(path: Path) -> None:
    """Say that a file is being read, or was looked for in vain."""
    noted = _noted.get()
    if noted is not None:
        noted.setdefault(str(path.resolve()), digest(path))


@contextlib.contextmanager
def noting_inputs() -> Iterator[dict[str, str]]:
    """Yield a dict that gets the digest of each file that is read within the block, by its path."""
    noted: dict[str, str] = {}
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)
