"""Run cases on local processes or on a dask cluster, with the same result either way."""

import hashlib
import itertools
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple, TypeVar

from sim_nodes.core.errors import LinkError, SimNodesError
from sim_nodes.core.inputs import digest, note_input, noting_inputs
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.studies.scenarios.results import Summary

_Value = TypeVar("_Value")
_RESUME = "to resume, run the command again, without --overwrite"


class Input(NamedTuple):
    """A file that a case reads."""

    path: str
    digest: str

    def companions(self) -> list[Path]:
        """The file and those of its stem, such as a PDS label's image or a PNG's world file."""
        path = Path(self.path)
        kin = (
            p for p in path.parent.iterdir() if p.name.startswith(f"{path.stem}.") and p.is_file()
        )
        return sorted(p for p in kin if p == path or p.suffix.lower() not in (".yaml", ".yml"))


class Finished(NamedTuple):
    summary: Summary
    inputs: dict[str, str]  # the digest of each file that the case read, by its path


Cases = Iterable[tuple[int, object]]


def fingerprint(path: Path) -> Input:
    files = Input(str(path), "").companions()
    for file in files:
        note_input(file)
    digests = " ".join(map(digest, files))
    return Input(str(path), hashlib.sha256(digests.encode()).hexdigest())


def swap(data: object, kind: type[_Value], change: Callable[[_Value], object]) -> object:
    """Return nested data with each value of one type changed."""
    if isinstance(data, kind):
        return change(data)
    if isinstance(data, Mapping):
        return {key: swap(value, kind, change) for key, value in data.items()}
    return [swap(item, kind, change) for item in data] if isinstance(data, list | tuple) else data


def run_case(data: object) -> Summary:
    """Run a scenario whose inputs are at hand. A failure is a result too."""
    try:
        scenario = parse_scenario(swap(data, Input, lambda file: file.path))
        notes = scenario.notes(result := scenario.run())
    except SimNodesError as error:
        return {"error": str(error)}
    except Exception as error:  # one case's crash must not cost the others
        return {"error": f"{type(error).__name__}: {error}"}
    return {"error": result.error} | result.summary | {"warnings": " ".join(notes) or None}


def _run_noting_inputs(data: object) -> Finished:
    with noting_inputs() as inputs:
        return Finished(run_case(data), inputs)


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def run_locally(cases: Cases, jobs: int | None) -> Iterator[tuple[int, Finished]]:
    """Cases are taken a few at a time, so that the first runs before the last is prepared."""
    jobs = jobs or len(os.sched_getaffinity(0))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _die_with_parent)
    waiting = iter(cases)
    running: dict[Future[Finished], int] = {}
    try:
        while True:
            for index, data in itertools.islice(waiting, 2 * jobs - len(running)):
                running[pool.submit(_run_noting_inputs, data)] = index
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenExecutor:
        raise LinkError(f"a worker process was killed: {_RESUME}") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def run_remote_case(
    data: object, parcels: Mapping[str, Mapping[str, bytes]], store: str
) -> Finished | list[Input]:
    """On a worker: run the case, or return the inputs that have to be sent first."""
    missing = []

    def find(file: Input) -> Input:
        path = Path(file.path)
        folder = Path(store, file.digest)
        if file.digest in parcels and not folder.is_dir():
            Path(store).mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=store) as staging:
                (whole := Path(staging, "whole")).mkdir()
                for name, content in parcels[file.digest].items():
                    (whole / name).write_bytes(content)
                if not folder.is_dir():
                    whole.rename(folder)
        if folder.is_dir():
            return Input(str(folder / path.name), file.digest)
        if not path.is_file() or fingerprint(path) != file:
            missing.append(file)
        return file

    found = swap(data, Input, find)
    if robots := [file.path for file in missing if file.path.lower().endswith((".urdf", ".xacro"))]:
        reason = f"{robots[0]} must be at that path on each worker, with its package"
        return Finished({"error": reason}, {})
    if missing:
        return missing
    summary, inputs = _run_noting_inputs(found)
    copies = Path(store).resolve()
    return Finished(summary, {k: v for k, v in inputs.items() if copies not in Path(k).parents})


def _on_worker(pickled: bytes) -> Finished | list[Input]:
    from distributed import get_worker

    data, parcels = pickle.loads(pickled)
    return run_remote_case(data, parcels, str(Path(get_worker().local_directory, "sim_nodes")))


def run_on_cluster(cases: Cases, scheduler: str) -> Iterator[tuple[int, Finished]]:
    """The workers need sim_nodes installed. A case whose worker dies is run again on another."""
    try:
        import distributed
    except ImportError:
        raise SimNodesError("--scheduler needs dask: install the `sweep` extra") from None
    try:
        client = distributed.Client(scheduler, timeout=15)
    except (OSError, ValueError) as error:
        raise LinkError(f"no dask scheduler at {scheduler}: {error}") from None
    with client:
        running = distributed.as_completed()
        indices = {}
        waiting = iter(cases)

        def submit(index: int, data: object, inputs: list[Input]) -> None:
            parcels = {
                file.digest: {p.name: p.read_bytes() for p in file.companions()} for file in inputs
            }
            # As bytes, which dask will not search for tasks of its own.
            future = client.submit(_on_worker, pickle.dumps((data, parcels)), pure=False)
            indices[future] = index, data
            running.add(future)

        while True:
            # Few at a time, so that a worker that lacks a file asks for it only a few times.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(indices)
            for index, data in itertools.islice(waiting, max(room, 0)):
                submit(index, data, [])
            if not indices:
                return
            future = next(running)
            index, data = indices.pop(future)
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = Finished({"error": "every worker that ran this case died"}, {})
            except Exception as error:
                raise LinkError(f"the cluster failed ({error!r}): {_RESUME}") from None
            if isinstance(outcome, list):
                submit(index, data, outcome)
            else:
                yield index, outcome
