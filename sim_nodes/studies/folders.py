"""Folders of results, which are replaced all at once or not at all."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from sim_nodes.core.errors import InputError, SimNodesError

_HIDDEN = ".writing-"


@contextlib.contextmanager
def claim_folder(folder: Path, names: Iterable[str], overwrite: bool) -> Iterator[None]:
    """Hold a folder while the work is done, once it is sure that writing these files loses none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: is not writable")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_locked(folder))
        except BlockingIOError:
            raise InputError(f"{folder} is in use by another run: choose another --out") from None
        except OSError:  # some network file systems have no locks
            pass
        present = [name for name in names if (folder / name).exists()]
        if present and not overwrite:
            raise InputError(
                f"{folder} already has {', '.join(present)}: "
                "choose another --out, or add --overwrite"
            )
        yield


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder. Any other that nobody holds was left by a killed run, and goes."""
    for left in folder.glob(f"{_HIDDEN}*"):
        with contextlib.suppress(OSError), _locked(left):
            shutil.rmtree(left)
    with contextlib.ExitStack() as stack:
        own = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_HIDDEN, dir=folder)))
        with contextlib.suppress(OSError):  # some network file systems have no locks
            stack.enter_context(_locked(own))
        yield own


@contextlib.contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a folder to write results in.

    Only once all are written do they replace those of `names`, which is not read before then.
    """
    with _staging(folder) as staging:
        try:
            yield staging
            for path in filter(Path.is_file, staging.rglob("*")):
                with path.open("rb") as file:
                    os.fsync(file.fileno())
        except OSError as error:
            raise SimNodesError(
                f"{folder}: {error.strerror}. Earlier results there are as they were"
            ) from None
        written = {path.name for path in staging.iterdir()}
        for name in {*names, *written}:
            if (folder / name).is_dir():  # it goes with the staging folder
                (folder / name).replace(staging / f".old-{name}")
        for name in written:
            (staging / name).replace(folder / name)
        for name in set(names) - written:
            (folder / name).unlink(missing_ok=True)
