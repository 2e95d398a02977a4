"""`kind: probing`: an operator sets a probe on a rock through the rover's arm, across a delay."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TextIO

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Gravity, number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import ticks
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.safety import ACTIVE, WAITING
from sim_nodes.master.simulated import Hand
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.soil import Soil
from sim_nodes.studies.reports.labels import soil_label
from sim_nodes.studies.reports.page import Verdict
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario
from sim_nodes.teleop.arm.operator import PERIOD, Operator, OperatorView
from sim_nodes.teleop.arm.scheme import ArmScheme
from sim_nodes.teleop.arm.sight import ground_cloud
from sim_nodes.teleop.arm.station import ArmLink, ArmStation, ArmTarget, follow
from sim_nodes.teleop.link import LinkConfig

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("t", "cursor_z", "tool_z", "felt_force", "tool_force")
_CAMERA = {"type": "depth_camera", "name": "depth", "position": [0.65, 0.3, 0.4], "noise": 0.001}
_CAMERA |= {"rpy_deg": [0, 45, -25], "size": [160, 120], "fov_deg": 50, "range": [0.1, 2]}
_SPOT = (1.35, 0.0)  # in the map, m
_HOVER = 0.03  # m above the pictured ground, where the trial begins
_REBUILD = 0.2  # s between new models
_ON_IT = 0.003  # m above the rock that count as on it
_DAMAGE = 2.0  # times `force`


class ProbingScenario(Scenario, LinkConfig, ArmLink):
    """The seed draws the rock, the camera's error and the operator. It succeeds if the probe ends
    on the rock, to within 3 mm, and never pressed with twice `force`.
    """

    task: Literal["rock", "buried"] = Field(
        "rock", description="a tilted rock that stands out, or one under 3 to 6 cm of soil"
    )
    camera_error: float = number(
        0.01, 0, 0.03, "by which it pictures the ground too high or low, m"
    )
    force: float = number(30.0, 1, 1e3, "that the operator wants to press with, N")
    soil: Soil = Field(
        default_factory=lambda: Soil.parse("dry_sand"), description="else `dry_sand`"
    )
    gravity: Gravity = 3.71
    hand: Hand = Field(Hand(), description="the operator's")
    seconds: float | None = number(
        None, 1, 3600, "at which the operator gives up, s; else 20 and eight round trips"
    )

    def _set_up(self) -> tuple[Rover, ArmScheme]:
        random = np.random.default_rng([self.seed, 3])
        x, y = np.add(_SPOT, random.uniform(-0.08, 0.08, 2)).tolist()
        rock = {"x": x, "y": y, "height": 0.09, "radius": 0.3}
        rock["buried"] = (0.09 + random.uniform(0.03, 0.06)) * (self.task == "buried")
        parts = {"arm": {"tool": "probe"}, "sensors": [_CAMERA | {"seed": self.seed}]}
        world = {"soil": self.soil, "gravity": self.gravity, "rover": parts}
        rover = Rover(RoverConfig.parse(world | {"terrain": {"slope_deg": 0, "rocks": [rock]}}))
        cloud = np.add(ground_cloud(rover), (0, 0, random.choice((-1, 1)) * self.camera_error))
        survey = ArmStation(self, np.array([*_SPOT, 0.0]), 0.0)
        survey.see(cloud)
        rover.reach(np.array([*_SPOT, survey.pictured_height(np.array(_SPOT)) + _HOVER]))
        rover.advance(2.5)
        scheme = ArmScheme(self, self)  # what the operator knows before the trial begins
        tool = rover.tool
        scheme.take_tool(tool.position, tool.turn, tool.force)
        scheme.take_base(rover.pose, 0.0)
        scheme.take_cloud(cloud)
        return rover, scheme

    def run(
        self,
        operator: Callable[[OperatorView], Array | None] | None = None,
        controller: Callable[[Rover, ArmTarget], None] = follow,
        tick_log: TextIO | None = None,
    ) -> Result:
        """Run the trial, with any of your own parts.

        Args:
            operator: Each 10 ms, returns the point of the map that the hand aims at, or None to
                end.
            controller: Commands the rover, as each order reaches it.
            tick_log: Gets a CSV row for every tick of the servo.
        """
        rover, scheme = self._set_up()
        station = scheme.station
        assert station and scheme.tip is not None

        def stage() -> Stage:
            return Stage(pack_scene((scene := station.scene()).scene), scene.origin, scene.scale)

        first = stage()
        desk = DirectMaster(Setup(load_profile("simulated"), None, polyhedra([]), self.hand), first)
        servo = desk.servo
        start = np.array(first.origin)
        operator = operator or Operator(start, self.force, self.round_trip, self.seed)
        log = Log(COLUMNS)
        ground = station.pictured_height(start)
        aim: Array | None = start
        rock = -math.inf  # its height, once it has been touched
        if tick_log:
            print(*ticks.COLUMNS, sep=",", file=tick_log)
        with log.until_stopped():
            for count in range(round((self.seconds or 20 + 8 * self.round_trip) / PERIOD)):
                now = count * PERIOD
                cursor = servo.coupling.position.copy()
                felt = servo.force * self.force_scale
                aim = operator(OperatorView(now, cursor, felt, scheme.tip, scheme.force, ground))
                if aim is None:
                    break
                desk.master.target[:] = (aim - start) / self.scale
                for tick in range(round(PERIOD / TICK)):
                    desk.tick(now + tick * TICK)
                    if tick_log:
                        tick_log.write(ticks.tick_row(now + tick * TICK, servo))
                speed = math.hypot(*servo.coupling.hold.velocity)
                if servo.guard.state in (ACTIVE, WAITING):
                    scheme.lead(now, now, (servo.coupling.position, servo.turn), speed, servo.force)
                for order in scheme.link.outward.receive(now):
                    controller(rover, order)
                rover.advance(PERIOD)
                tool = rover.tool
                scheme.report_tool(now, tool.position, tool.turn, tool.force)
                if rock == -math.inf and rover.touches_rock:
                    rock = tool.position[2]
                scheme.deliver_reports(now)
                if self.feedback == "direct":
                    direct = scheme.direct_force()
                    desk.outside_force[:] = 0.0 if direct is None else direct
                elif (
                    self.feedback == "virtual"
                    and station.changed
                    and count % round(_REBUILD / PERIOD) == 0
                ):
                    servo.set_stage(stage())
                log.add(
                    (now, cursor[2], tool.position[2], math.hypot(*felt), math.hypot(*tool.force))
                )
        result = Result(log.close(), {})
        peak = result.log["tool_force"].max(initial=0)
        last = math.hypot(*rover.tool.force)
        found = aim is None and rover.tool.position[2] < rock + _ON_IT
        summary = {"success": int(found and peak < _DAMAGE * self.force), "on_rock": int(found)}
        forces = {"seconds": log.time, "peak_force": peak, "last_force": last}
        return result.ending(summary | forces | scheme.link.figures(), log.error)

    def verdict(self, result: Result) -> Verdict:
        if result.error:
            return super().verdict(result)
        if result.summary["success"]:
            return Verdict("Set on the rock", "", True)
        return Verdict(
            "Pressed too hard" if result.summary["on_rock"] else "Did not settle on the rock",
            "",
            False,
        )

    def describe(self) -> str:
        return (
            f"A probe is set on a {'buried' if self.task == 'buried' else 'tilted'} rock in "
            f"{soil_label(self.soil)}, with {self.force:g} N, through {self.delay:g} s of delay, "
            f"with feedback: {self.feedback}; seed {self.seed}"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        groups = {
            "height, mm": {name: 1e3 * log[f"{name}_z"] for name in ("cursor", "tool")},
            "force at the tool's scale, N": {
                name: log[f"{name}_force"] for name in ("felt", "tool")
            },
        }
        return [curves(log["t"], groups)]
