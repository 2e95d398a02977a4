"""The stages of MuJoCo's step, for kernels to call with the addresses of a model and its data."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import cast

import mujoco
from llvmlite.binding import load_library_permanently
from numba import types

from sim_nodes.core.jit import subkernel

LIBRARY = str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*")))
# Linked by name and not by address, so that a compiled loop can be cached.
load_library_permanently(LIBRARY)


def stop_profiler() -> None:
    """The bindings give MuJoCo's profiler a clock, which would cost a tenth of each step."""
    ctypes.c_void_p.in_dll(ctypes.CDLL(LIBRARY), "mjcb_time").value = None


def stage(name: str, *more: types.Type) -> Callable[..., None]:
    signature = types.void(types.intp, types.intp, *more)
    return cast(Callable[..., None], types.ExternalFunction(f"mj_{name}", signature))


_kinematics = stage("kinematics")
_centres = stage("comPos")
_velocities = stage("comVel")


@subkernel
def find_motion(model: int, data: int) -> None:
    """Find each body's pose and velocity."""
    _kinematics(model, data)
    _centres(model, data)
    _velocities(model, data)
