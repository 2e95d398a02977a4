"""What users write under `task`. Its frame has z up, and holds the work as it is believed to be."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, canonical, number
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.haptics import SceneObject, Tool
from sim_nodes.haptics.geometry.sources import Placed
from sim_nodes.master.simulated import Script, Waypoint

MOST_LOOSE = 8
_FARTHEST = 3.0  # m
_OWN_KEYS = {"tool", "gripper", "scene", "model", "loose", "path", "goal"}


class Gripper(Config):
    """Two parallel fingers, which close along the tool's y. Its origin is between their pads."""

    width: float = number(0.04, 0.005, 0.3, "between the open fingers, m")
    length: float = number(0.05, 0.01, 0.3, "from the pads up to the palm, m")
    force: float = number(15.0, 0.5, 200, "with which each finger grips, N")


class LooseBody(SceneObject):
    """A solid that falls, and can be pushed and gripped."""

    mass: float = number(0.05, 0.005, 5, "kg")


class TaskWaypoint(Waypoint):
    """A pose of the tool's origin."""

    grip: bool | None = Field(None, description="closes or opens the gripper, from this time on")


class PoseGoal(Placed):
    """Where the tool or a loose body must end. It moves with the real solids."""

    body: str = Field("", description="a loose body, which must then be let go; else the tool")
    tolerance: float = number(0.002, 1e-5, 1, "of the position, m")
    tolerance_deg: float = number(3.0, 0.01, 180, "of the orientation")
    symmetry: int = number(
        1, 0, 360, "turns about its own z that look alike, such as 4; 0 for a round part"
    )


class Task(Config):
    """One of ours by `name`, or your own: a `tool` or `gripper`, a `scene`, a `path` and a `goal`.

    In ours, a square peg of 20 mm goes into a hole 20 mm deep, with a chamfer of 3 mm. Or a ball
    follows a plane for 60 mm. Or it probes a rock, which is bare or under 3 to 6 cm of sand. The
    seed draws the directions of the tilt and of the error.
    """

    name: Literal["peg_in_hole", "surface_following", "probing", "probing_buried", "own"] = Field(
        "peg_in_hole", description="which; `own` if it has a `scene`"
    )
    clearance: float = number(0.0007, 1e-4, 0.01, "by which our hole is wider than our peg, m")
    tilt_deg: float = number(
        3.0, 0, 30, "of the real solids, which the model does not know; 0 in your own task"
    )
    model_error: float = number(
        0.001, 0, 0.03, "by which they are not where the model has them, m; 0 in your own task"
    )
    friction: float = number(0.3, 0.01, 2, "between the tool, the solids and the loose bodies")
    tool: Tool | None = Field(None, description="as in `kind: touch`, pointing down its z")
    gripper: Gripper | None = Field(None, description="in place of a `tool`")
    scene: tuple[SceneObject, ...] = Field((), description="the solids, which are rigid and fixed")
    model: tuple[SceneObject, ...] | None = Field(
        None, description="what the hand feels, such as a scan; else the `scene`"
    )
    loose: dict[str, LooseBody] = Field({}, max_length=MOST_LOOSE, description="by name")
    path: tuple[TaskWaypoint, ...] = Field(
        (), description="that the model of an operator follows. The tool starts at its first pose"
    )
    goal: PoseGoal | None = Field(None, description="which is judged on the true poses")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, str):
            return {"name": data}
        if isinstance(data, Mapping):
            given = {canonical(key) for key, value in data.items() if value}
            if given & _OWN_KEYS:
                own = {"name": "own", "tilt_deg": 0, "model_error": 0}
                named = set(map(canonical, data))
                return {key: value for key, value in own.items() if key not in named} | dict(data)
        return data

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.name != "own":
            if given := sorted(key for key in _OWN_KEYS if getattr(self, key)):
                raise InputError(f"{given[0]}: is for your own task, which has no `name`")
            return self
        if (self.tool is None) == (self.gripper is None):
            raise InputError("needs either a `tool` or a `gripper`")
        if missing := [key for key in ("scene", "path", "goal") if not getattr(self, key)]:
            raise InputError(f"{missing[0]}: is missing")
        Script(path=self.path)
        if max(abs(value) for point in self.path for value in point.position) > _FARTHEST:
            raise InputError(
                f"path: goes over {_FARTHEST:g} m from the origin: positions are in metres"
            )
        if any(item.movable for item in self.scene):
            raise InputError("scene: is fixed: give a part that moves under `loose`")
        if self.goal and self.goal.body and self.goal.body not in self.loose:
            raise unknown_name("goal.body", self.goal.body, self.loose)
        if not self.gripper and any(point.grip for point in self.path):
            raise InputError("path: `grip` needs a `gripper`")
        return self
