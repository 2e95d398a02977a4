"""What the bridge must know of a device."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Triple, canonical, number, spell_plugin
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.core.plugins import HINT, is_plugin
from sim_nodes.core.share import config_folder
from sim_nodes.core.vec import Quat
from sim_nodes.master.names import DRIVERS


class Ratings(Config):
    """What a device can render stably."""

    max_force: float = number(3.3, 0.01, 200, "the most that is ever sent, N")
    stiffness: float = number(400.0, 1, 1e5, "of the stiffest stable wall, N/m")
    damping: float = number(4.0, 0, 1e3, "the most stable damping, N s/m")
    max_torque: float = number(
        0.0, 0, 20, "the most that is ever sent, N m; none if it has no motors for it"
    )
    turn_stiffness: float = number(1.0, 0.001, 1e3, "the most stable against turning, N m/rad")


class Profile(Ratings):
    """A device's protocol, axes and ratings."""

    protocol: Annotated[str, AfterValidator(spell_plugin)] = Field(
        description=", ".join(f"`{name}`" for name in (*DRIVERS, "package.module:Class"))
    )
    options: dict[str, bool | int | float | str] = Field({}, description="for a class of your own")
    axes: tuple[str, str, str] = Field(
        ("x", "y", "z"), description="the device's axis, with its sign, for the scene's x, y and z"
    )
    drive_axes: tuple[str, str, str] | None = Field(
        None, description="the same as a stick: ahead, left and up"
    )
    axes_confirmed: bool = Field(
        False, description="allow full force without `device-check --axes`"
    )
    orientation: bool = Field(False, description="whether turning the handle turns the tool")
    home: Triple = Field((0.0, 0.0, 0.0), description="the scene's origin, in the device's axes, m")
    workspace_scale: float = number(1.0, 0.01, 1000, "metres in the scene for each of the device")
    reach: float = number(0.15, 0.01, 2, "a position farther from home is implausible, m")
    resolution: float = number(5e-5, 0, 1e-2, "of its position, m")
    max_speed: float = number(1.5, 0.05, 10, "the force is cut above this, m/s")
    max_spin: float = number(30.0, 0.5, 200, "and above this rate of turning, rad/s")
    rise_time: float = number(0.005, 0.001, 1, "shortest time from no force to `max_force`, s")
    stale_after: float = number(0.02, 0.003, 0.5, "age at which a position is stale, s")
    baud: int = number(1_000_000, 9600, 12_000_000, "of the serial port")
    pose_topic: str = Field("measured_cp", description="`ros` only: PoseStamped")
    force_topic: str = Field("body/servo_cf", description="`ros` only")
    button_topic: str = Field(
        "", description="`ros` only: a Joy with `ros_wrench`, and a Bool with `ros_array`"
    )

    @model_validator(mode="after")
    def _uses_each_axis(self) -> Self:
        if self.protocol not in DRIVERS and not is_plugin(self.protocol):
            raise InputError(f"protocol: {unknown_name('choice', self.protocol, [*DRIVERS, HINT])}")
        for axes in (self.axes, self.drive_axes or self.axes):
            if sorted(axis.lower().removeprefix("-") for axis in axes) != ["x", "y", "z"]:
                raise InputError("axes: must name x, y and z once each, with or without a minus")
        if self.max_torque and not self.orientation:
            raise InputError("max_torque: needs `orientation: true`")
        if self.orientation and self.protocol in ("inverse3", "haply_2diy_v2", "haply_2diy_v3"):
            raise InputError(f"orientation: {self.protocol} does not report one")
        return self

    def to_scene(self) -> Array:
        """Return the matrix from the device's axes to the scene's."""
        signs = [[-1.0 if axis.startswith("-") else 1.0] for axis in self.axes]
        return signs * np.eye(3)[["xyz".index(axis[-1].lower()) for axis in self.axes]]

    def to_device(self, force: Array, torque: Array) -> list[float]:
        """Return a force in the device's axes, followed by the torque if it takes one."""
        _, back, mirrored = self._permutations
        own = force.tolist()
        wrench = [sign * own[index] for index, sign in back]
        if self.max_torque:
            own = torque.tolist()
            wrench += [mirrored * sign * own[index] for index, sign in back]
        return wrench

    def turn_in_scene(self, turn: Sequence[float]) -> Quat:
        """Return one of the device's quaternions in the scene's axes."""
        ((i, x), (j, y), (k, z)), _, mirrored = self._permutations
        return (
            turn[0],
            mirrored * x * turn[1 + i],
            mirrored * y * turn[1 + j],
            mirrored * z * turn[1 + k],
        )

    @cached_property
    def _permutations(self) -> tuple[list[tuple[int, float]], list[tuple[int, float]], float]:
        """An index and a sign for each of the scene's axes, the same back, and -1 for a mirror."""
        there, back = (
            [(int(abs(row).argmax()), float(row.sum())) for row in matrix]
            for matrix in (self.to_scene(), self.to_scene().T)
        )
        return there, back, round(np.linalg.det(self.to_scene()))

    @property
    def over_ros(self) -> bool:
        return self.protocol in ("ros_wrench", "ros_array")


def find_profile(name: str) -> Profile:
    """Return a profile by name or path."""
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        return Profile.from_file(name)
    shipped = {path.stem: path for path in sorted((config_folder() / "devices").glob("*.yaml"))}
    if canonical(name) not in shipped:
        raise unknown_name("device profile", name, shipped)
    return Profile.from_file(shipped[canonical(name)])


def load_profile(master: str, profile: str = "") -> Profile:
    """Return a profile that suits `master`, or else the one that goes with it."""
    master = "serial" if master == "auto" else master
    found = find_profile(profile or master)
    if is_plugin(found.protocol):
        fits = master == "serial"
    else:
        fits = found.protocol.startswith(
            "sim_nodes" if master in ("serial", "simulated") else master
        )
    if not fits:
        raise InputError(
            f"profile '{profile}' speaks {found.protocol}, which is not master '{master}'"
        )
    return found
