"""Many environments, shared out in batches among one process for each core.

Gymnasium's own asynchronous form has a process and a message for each environment, which costs
as much as a step of ours.
"""

import contextlib
import functools
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, cast

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from sim_nodes.core.errors import InputError, LinkError
from sim_nodes.core.interrupts import uninterrupted
from sim_nodes.core.jit import Array
from sim_nodes.learning.goal import RoverGoal
from sim_nodes.learning.task import Info, RoverTask

_Task = Callable[..., RoverTask[Any]]


def _serve(pipe: Connection, theirs: list[Connection], count: int, make: _Task) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for other in theirs:  # so that it notices when the owner ends
        other.close()
    batch = SyncVectorEnv([make] * count, copy=False)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            method, arguments = pipe.recv()
            try:
                pipe.send(getattr(batch, method)(**arguments))
            except Exception as error:  # the owner raises it
                pipe.send(error)


class RoverVector(VectorEnv[Any, Array, Array]):
    """Runs many copies of a task on all cores.

    Args:
        num_envs: How many.
        workers: The number of processes; else one for each core.
        task: A subclass of `RoverTask`; else `RoverGoal`.
        keys: Go to each copy of it.
    """

    def __init__(
        self, num_envs: int = 1, workers: int | None = None, task: _Task = RoverGoal, **keys: object
    ) -> None:
        self._pipes: list[Connection] = []
        self._processes: list[multiprocessing.Process] = []
        if num_envs < 1 or (workers is not None and workers < 1):
            raise InputError("num_envs and workers must be at least 1")
        make = functools.partial(task, **keys)
        example = make()
        example.reset(seed=0)  # which compiles what each would otherwise
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self.single_action_space = example.action_space
        self.single_observation_space = example.observation_space
        self.action_space = batch_space(example.action_space, num_envs)
        self.observation_space = batch_space(example.observation_space, num_envs)
        count = min(workers or len(os.sched_getaffinity(0)), num_envs)
        self._shares = np.array_split(np.arange(num_envs), count)
        self._spaces = [batch_space(example.observation_space, len(own)) for own in self._shares]
        for share in self._shares:
            ours, theirs = multiprocessing.Pipe()
            self._pipes.append(ours)
            arguments = theirs, self._pipes, len(share), make
            process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            self._processes.append(process)
            process.start()
            theirs.close()

    def _ask(self, method: str, arguments: list[dict[str, object]]) -> Any:
        try:
            with uninterrupted(then_raise=True):  # or a reply would stay for the next call
                for pipe, own in zip(self._pipes, arguments, strict=True):
                    pipe.send((method, own))
                replies = [pipe.recv() for pipe in self._pipes]
        except (EOFError, OSError):
            raise LinkError("a worker has ended, or the environment is closed") from None
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        observations, *arrays, infos = zip(*replies, strict=True)
        return self._joined(observations), *map(np.concatenate, arrays), self._joined_info(infos)

    def _joined(self, batches: Sequence[object]) -> object:
        space = self.single_observation_space
        each = [one for pair in zip(self._spaces, batches, strict=True) for one in iterate(*pair)]
        return concatenate(space, each, cast(Array, create_empty_array(space, self.num_envs)))

    def _joined_info(self, infos: Sequence[Info]) -> Info:
        """A key that only some workers have is zero elsewhere, as its `_key` mask is."""
        joined: Info = {}
        for share, info in zip(self._shares, infos, strict=True):
            for key, values in info.items():
                if isinstance(values, dict):
                    joined[key] = self._joined_info([each.get(key, {}) for each in infos])
                else:
                    blank = np.zeros_like(values, shape=(self.num_envs, *values.shape[1:]))
                    joined.setdefault(key, blank)[share] = values
        return joined

    def reset(
        self, *, seed: int | list[int] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """With one seed, the environments take it and those that follow it."""
        count = self.num_envs
        seeds: Sequence[int | None]
        seeds = range(seed, seed + count) if isinstance(seed, int) else seed or [None] * count
        if len(seeds) != count or options:
            raise InputError(f"reset takes one seed or {count}, and no options")
        return self._ask("reset", [{"seed": [seeds[i] for i in share]} for share in self._shares])

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, Info]:
        return self._ask(
            "step", [{"actions": np.asarray(actions)[share]} for share in self._shares]
        )

    def close_extras(self, **_: object) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.join()
