"""Where the rover will be when the command that is sent now reaches it."""

import math
from collections import deque
from typing import NamedTuple

from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.config import Start
from sim_nodes.rover.readings import Pose

Twist = tuple[float, float, float]
STOP: Twist = (0.0, 0.0, 0.0)
_REFRESH = 1.0  # s of telemetry between runs through the commands in flight
_LOST = 0.3  # m between shadow and telemetry, beyond which the shadow starts afresh


class RoverTelemetry(NamedTuple):
    time: float
    pose: Pose
    adjusters: tuple[float, ...] = (0.0, 0.0)
    drag: float = 0.0  # how hard the ground is to drive on, from 0 to 1


class Ghost:
    """Two copies of the physics. The shadow replays the past, held to the telemetry, which gives
    it the ruts and shear that telemetry lacks. The ghost is the shadow run on to the future."""

    def __init__(self, model: RoverConfig, first: RoverTelemetry) -> None:
        self._model = model
        self._commands: deque[tuple[float, Twist]] = deque()
        self._restart(first)

    def _restart(self, telemetry: RoverTelemetry) -> None:
        pose = telemetry.pose
        start = Start(x=pose.x, y=pose.y, yaw_deg=math.degrees(pose.yaw))
        config = self._model.replace(start=start, rover=self._model.rover)
        terrain = self._model.make_terrain()
        self._shadow = Rover(config, terrain)
        self.rover = Rover(config, terrain)
        self._epoch = self._refreshed = telemetry.time

    def _run(self, rover: Rover, until: float) -> None:
        for arrival, twist in self._commands:
            if arrival <= until:
                rover.advance_to(arrival - self._epoch)
                rover.drive(*twist)
        rover.advance_to(until - self._epoch)

    def command(self, arrival: float, twist: Twist) -> None:
        """Note a twist that will reach the rover at `arrival`, and run the ghost up to then."""
        if not self._commands or twist != self._commands[-1][1]:
            self._commands.append((arrival, twist))
        self.rover.advance_to(arrival - self._epoch)
        self.rover.drive(*twist)

    def correct(self, telemetry: RoverTelemetry) -> None:
        """Take telemetry, and now and then run the ghost again from it."""
        if telemetry.time < self._refreshed + _REFRESH:
            return
        horizon = self._epoch + self.rover.time + 1e-6
        self._refreshed = telemetry.time
        self._run(self._shadow, telemetry.time)
        while len(self._commands) > 1 and self._commands[1][0] < telemetry.time:
            self._commands.popleft()
        if math.dist(self._shadow.pose[:2], telemetry.pose[:2]) > _LOST:
            self._restart(telemetry)
        self._hold_to(telemetry)
        self.rover.restore(self._shadow.snapshot())
        self._run(self.rover, horizon)

    def _hold_to(self, telemetry: RoverTelemetry) -> None:
        shadow = self._shadow
        seen = telemetry.pose
        own = shadow.pose
        adjusters = shadow.mechanism.groups["adjusters"]
        shadow.shift(seen.x - own.x, seen.y - own.y, seen.yaw - own.yaw)
        shadow.command(positions=dict(zip(adjusters, telemetry.adjusters, strict=False)))
