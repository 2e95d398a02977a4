"""A task's keys, and the loop that they make: on a fixed arm, or on a rover's."""

import copy
import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator
from transforms3d.quaternions import rotate_vector
from typing_extensions import Self

from sim_nodes.core.config import Gravity, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import pack_octrees
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master.exchange import ServoCommands
from sim_nodes.master.profile import Ratings
from sim_nodes.mechanism import Description
from sim_nodes.mechanism.arm import arm_scale
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.soil import Soil
from sim_nodes.teleop.controllers.names import CHOICES, DEFAULT, ControllerChoice
from sim_nodes.teleop.judge import RoverTipIsOnRock, TaskGoal, TaskJudge, goal_of
from sim_nodes.teleop.link import LinkConfig
from sim_nodes.teleop.loop import BilateralLoop
from sim_nodes.teleop.models.ground import GroundMap, GroundModel
from sim_nodes.teleop.models.octree import Laden, Model, SolidsModel
from sim_nodes.teleop.poses import quaternion
from sim_nodes.teleop.remote import LoopRemote, at_tool_scale
from sim_nodes.teleop.slaves.base import Slave
from sim_nodes.teleop.slaves.depth import ground_cloud
from sim_nodes.teleop.slaves.fixed_arm import FixedArmSlave
from sim_nodes.teleop.slaves.kinematics import ArmKinematics, FixedArm
from sim_nodes.teleop.slaves.rover_arm import RoverArmSlave
from sim_nodes.teleop.slaves.workcell import SoilCover, Workcell
from sim_nodes.teleop.tasks.layout import Layout
from sim_nodes.teleop.tasks.task import Task

_CAMERA = {"type": "depth_camera", "name": "depth", "position": [0.65, 0.3, 0.4], "noise": 0.001}
_CAMERA |= {"rpy_deg": [0, 45, -25], "size": [160, 120], "fov_deg": 50, "range": [0.1, 2]}
_AHEAD = 1.35  # m from the default rover's base to its work
_HOVER = 0.03  # m above the ground that its camera sees, where a probe begins
_WORKSPACE = 0.09  # m from its centre, within which a path is to keep the master
_POSING = 10.0  # s in which a rover's arm must reach the start
_POSED = 0.002  # m


class ManipulationConfig(LinkConfig):
    """An arm, its task, and the controller that joins it to the master."""

    arm: FixedArm = Field(FixedArm(), description="on a fixed base")
    rover: Description | None = Field(
        None, description="whose arm does the task instead, on level ground"
    )
    soil: Soil = Field(
        default_factory=lambda: Soil.parse("dry_sand"), description="under a rover; else `dry_sand`"
    )
    gravity: Gravity = Field(3.71, description="on a rover and on loose bodies; else Mars's")
    task: Task = Field(Task(), description="the tool, the solids, and how wrong their model is")
    controller: ControllerChoice = Field(DEFAULT, description=CHOICES)
    force: float = number(15.0, 0.1, 1e3, "that the operator wants to press with, N")
    break_force: float | None = number(None, 0.1, 1e4, "at which it fails, N; else twice `force`")
    scale: float | None = number(
        None, 0.1, 100, "metres of the tool for each of the master; else 1, or more to fit a path"
    )
    force_scale: float = number(7.5, 0.1, 1e4, "newtons on the tool for each on the hand")
    force_limit: float = number(
        40.0, 0.1, 1e4, "the most that any controller pushes the arm with, N"
    )
    arm_speed: float = number(0.1, 0.001, 1, "the fastest that a rover's tool follows, m/s")
    ground_stiffness: float = number(
        2000.0, 10, 1e6, "of the model of a rover's ground, where nothing has touched, N/m"
    )
    outages_from: Literal["start", "first_move"] = Field(
        "start", description="from when they count; in a study, from the master's first move"
    )

    @model_validator(mode="after")
    def _has_one_arm(self) -> Self:
        if self.rover and self.arm.urdf:
            raise InputError("arm: with a `rover`, its arm is given under `rover.arm`")
        return self

    @property
    def motion_scale(self) -> float:
        points = np.array([point.position for point in self.task.path]).reshape(-1, 3)
        farthest = np.linalg.norm(points - points[:1], axis=1).max(initial=0)
        return self.scale or max(math.ceil(2 * farthest / _WORKSPACE) / 2, 1.0)

    @property
    def most_force(self) -> float:
        return self.break_force or 2 * self.force

    @property
    def probes_soil(self) -> bool:
        """Whether a rover probes with its own tool, in its own soil."""
        return bool(self.rover) and self.task.name.startswith("probing")


class _FarEnd(NamedTuple):
    slave: Slave
    goal: TaskGoal


class Manipulation(LoopRemote):
    """One trial, as the servo steps it. A study and a live run differ only in device and clock.

    Attributes:
        layout: The task's geometry.
        judge: Of the trial, on the far end's true state.
        surface_height: At which the operator expects to meet something, m.
    """

    def __init__(self, config: ManipulationConfig, master: Ratings) -> None:
        self._config = config
        self._ratings = at_tool_scale(master, config.motion_scale, config.force_scale)
        self.layout = Layout(config.task, on_ground=bool(config.rover))
        self.surface_height = self.layout.surface_height
        self._resets = 0
        super().__init__(self._make_loop(), config.motion_scale, config.force_scale)

    def _make_loop(self) -> BilateralLoop:
        config = self._config
        slave, goal = self._in_soil() if config.probes_soil else self._among_solids()
        start = 0.0 if config.outages_from == "start" else math.inf
        loop = BilateralLoop(
            config, config.controller, slave, self._model, self._ratings, config.force_limit, start
        )
        self.judge = TaskJudge(goal, slave, config.most_force)
        loop.far.judge = self.judge.observe
        return loop

    def _model(self) -> Model:
        if self._config.probes_soil:
            return GroundModel(copy.deepcopy(self._ground), self._ratings)
        layout = self.layout
        parts = layout.tool + layout.fingers
        gripped = layout.loose if layout.gripper else []
        laden = [Laden(polyhedra(parts + body.parts), len(parts)) for body in gripped]
        scene = pack_octrees([(solid, None) for solid in layout.octrees])
        return SolidsModel(scene, polyhedra(parts), self._ratings, laden)

    def _rover(self, rocks: list[dict[str, float]], sensors: list[dict[str, object]]) -> Rover:
        config = self._config
        assert config.rover
        arm = config.rover.arm.model_dump(exclude_unset=True) if config.rover.arm else {}
        own = config.rover.replace(arm=arm | {"tool": "probe"}, sensors=sensors)
        ground = {"slope_deg": 0, "rocks": rocks}
        world = {"soil": config.soil, "gravity": config.gravity, "rover": own, "terrain": ground}
        return Rover(RoverConfig.parse(world))

    def _among_solids(self) -> _FarEnd:
        config = self._config
        layout = self.layout
        real = layout.real_pose(config.seed)
        cover = (
            SoilCover(layout.surface_height + real[2, 3] + depth)
            if (depth := layout.cover(config.seed))
            else None
        )
        cell = Workcell(layout, real, config.gravity, cover)
        if not config.rover:
            arm = config.arm
            if "tool_length" not in arm.model_fields_set:
                arm = arm.replace(tool_length=max(arm.tool_length, cell.height - layout.tip[2]))
            kinematics = ArmKinematics(arm, layout.start, -layout.tip[2])
            return _FarEnd(
                FixedArmSlave(kinematics, cell, layout.start), goal_of(layout, real, cell)
            )
        rover = self._rover([], [])
        base = config.arm.position or (-_AHEAD * arm_scale(rover.mechanism), 0.0, 0.0)
        origin = np.array([-base[0], -base[1], -(layout.floor or 0.0)])
        turn = quaternion(layout.start)
        _pose_arm(rover, origin + layout.start[:3] + rotate_vector((0, 0, cell.height), turn), turn)
        slave = RoverArmSlave(rover, config.arm_speed, cell, origin)
        return _FarEnd(slave, goal_of(layout, real, cell))

    def _in_soil(self) -> _FarEnd:
        """The seed draws the rock's place and depth, and the sign of the camera's error."""
        config = self._config
        random = np.random.default_rng([config.seed, 3])
        spot = np.array([_AHEAD, 0.0, 0.0])
        x, y = (spot[:2] + random.uniform(-0.08, 0.08, 2)).tolist()
        rock = {"x": x, "y": y, "height": 0.09, "radius": 0.3}
        rock["buried"] = (0.09 + random.uniform(0.03, 0.06)) * (config.task.name != "probing")
        rover = self._rover([rock], [_CAMERA | {"seed": config.seed}])
        error = random.choice((-1, 1)) * config.task.model_error
        self._ground = GroundMap(spot, config.motion_scale, config.ground_stiffness)
        self._ground.see(np.add(ground_cloud(rover), (0, 0, error)))
        self.surface_height = self._ground.seen_height(spot)
        _pose_arm(rover, np.add(spot, (0, 0, self.surface_height + _HOVER)), None)
        return _FarEnd(RoverArmSlave(rover, config.arm_speed), RoverTipIsOnRock(rover))

    def obey(self, commands: ServoCommands) -> None:
        super().obey(commands)
        if commands.resets != self._resets:
            self._resets = commands.resets
            link = self.loop.link.outward.config
            self._start_with(self._make_loop())
            self.loop.link.configure(link)
        link = self.loop.link.outward.config
        if commands.delay_given and commands.delay != link.delay:
            self.loop.link.configure(link.model_copy(update={"delay": float(commands.delay)}))
            self.loop.halt()  # so that the controller starts afresh, for the new round trip


def _pose_arm(rover: Rover, tip: Array, turn: Array | None) -> None:
    rover.reach(tip, turn)
    while rover.time < _POSING and math.dist(rover.tool.position, tip) > _POSED:
        rover.advance(0.5)
    rover.advance(1.0)
    if (miss := math.dist(rover.tool.position, tip)) > _POSED:
        raise InputError(
            f"the rover's arm stops {miss:.2g} m short of the task's start: set `arm.position`"
        )
