"""Many environments, shared out in batches among one process for each core.

Gymnasium's own asynchronous form has a process and a message for each environment, which costs
as much as a step of ours.
"""

import functools
import multiprocessing
import os
import signal
from multiprocessing.connection import Connection
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from sim_nodes.core.errors import InputError, LinkError
from sim_nodes.core.jit import Array
from sim_nodes.learning.goal import RoverGoal


def _serve(pipe: Connection, theirs: list[Connection], count: int, keys: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for other in theirs:  # so that the owner's end is heard
        other.close()
    batch = SyncVectorEnv([functools.partial(RoverGoal, **keys)] * count, copy=False)
    try:
        while True:
            method, arguments = pipe.recv()
            try:
                pipe.send(getattr(batch, method)(**arguments))
            except Exception as error:  # the owner raises it
                pipe.send(error)
    except (EOFError, ConnectionError):
        return


class RoverGoalVector(VectorEnv[Array, Array, Array]):
    """`workers` is the number of processes; else one for each core.

    Other keys go to `RoverGoal`.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, num_envs: int = 1, workers: int | None = None, **keys: Any) -> None:
        self._pipes: list[Connection] = []
        self._processes: list[multiprocessing.Process] = []
        if num_envs < 1 or (workers is not None and workers < 1):
            raise InputError("num_envs and workers must be at least 1")
        (example := RoverGoal(**keys)).reset(seed=0)  # which compiles what each would otherwise
        self.num_envs = num_envs
        self.single_action_space = example.action_space
        self.single_observation_space = example.observation_space
        self.action_space = batch_space(example.action_space, num_envs)
        self.observation_space = batch_space(example.observation_space, num_envs)
        count = min(workers or len(os.sched_getaffinity(0)), num_envs)
        self._shares = np.array_split(np.arange(num_envs), count)
        for share in self._shares:
            ours, theirs = multiprocessing.Pipe()
            self._pipes.append(ours)
            arguments = theirs, self._pipes, len(share), keys
            self._processes.append(
                multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            )
            self._processes[-1].start()
            theirs.close()

    def _ask(self, method: str, arguments: list[dict[str, Any]]) -> Any:
        try:
            for pipe, own in zip(self._pipes, arguments, strict=True):
                pipe.send((method, own))
            replies = [pipe.recv() for pipe in self._pipes]
        except (EOFError, OSError):
            raise LinkError("a worker has ended, or the environment is closed") from None
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        *arrays, infos = zip(*replies, strict=True)
        info = {key: np.concatenate([each[key] for each in infos]) for key in infos[0]}
        return *map(np.concatenate, arrays), info

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """With one seed, the environments take it and those that follow it."""
        count = self.num_envs
        seeds: Any = range(seed, seed + count) if isinstance(seed, int) else seed or [None] * count
        if len(seeds) != count or options:
            raise InputError(f"reset takes one seed or {count}, and no options")
        return self._ask("reset", [{"seed": [seeds[i] for i in share]} for share in self._shares])

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        return self._ask(
            "step", [{"actions": np.asarray(actions)[share]} for share in self._shares]
        )

    def close_extras(self, **_: Any) -> None:
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.join()
