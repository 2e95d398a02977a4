"""The scheme in which an operator drives the rover. The teleop node and the study both step it."""

import math

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.rover import RoverConfig
from sim_nodes.sky import Sky
from sim_nodes.sky.light import LIGHT_SPEED
from sim_nodes.soil import Soil
from sim_nodes.teleop.driving.ghost import STOP, RoverTelemetry, Twist
from sim_nodes.teleop.driving.station import Station
from sim_nodes.teleop.driving.stick import DrivingConfig, stick_twist
from sim_nodes.teleop.link import DelayedLink

_SAME_DELAY = 0.01  # s
_OPERATOR_TIMEOUT = 0.35  # s


class DrivingScheme:
    """The link, the operator's station, and the dead-man rules.

    `now` is the simulation's clock, and `real_time` the operator's, which never pauses.

    Attributes:
        station: None until telemetry has arrived.
        locked: Whether the stick's button must be let go before it drives again.
        stopped: Whether the rover's emergency stop holds.
    """

    def __init__(
        self, config: DrivingConfig, now: float = 0.0, believed_soil: Soil | None = None
    ) -> None:
        self.link: DelayedLink[Twist, RoverTelemetry] = DelayedLink(config, now)
        self.station: Station | None = None
        self.locked = False
        self.stopped = False
        self._given = config
        self._config = config  # with any light time
        self._light_time = 0.0
        self._sky: tuple[RoverConfig, Sky] | None = None
        self._believed_soil = believed_soil
        self._wish = STOP
        self._wished_at = -math.inf
        self._held = False
        self._sending = False

    def configure(self, config: DrivingConfig) -> None:
        self._given = config
        light = self._light_time * config.from_earth
        delays = {"delay": config.delay + light, "return_delay": config.back_delay + light}
        self._config = config.model_copy(update=delays)
        self.link.configure(self._config)
        self.link.outward.blocked = self.link.back.blocked = False
        if self.station:
            self.station.configure(self._config)

    def _follow_the_earth(self, world: RoverConfig, telemetry: RoverTelemetry) -> None:
        if not self._sky or self._sky[0] is not world:
            self._sky = world, world.make_sky(world.make_terrain())
        sky = self._sky[1]
        if not (earth := sky.earth(telemetry.time)):
            raise InputError("from_earth: needs a `site` with a time, on the Moon or on Mars")
        if abs(earth.distance / LIGHT_SPEED - self._light_time) > _SAME_DELAY:
            self._light_time = earth.distance / LIGHT_SPEED
            self.configure(self._given)
        antenna = np.add(telemetry.pose[:3], (0, 0, world.mechanism.chassis_bounds[1, 2]))
        self.link.outward.blocked = self.link.back.blocked = sky.visible(earth, antenna) < 0.5

    def halt(self) -> bool:
        """Drop all that is in flight, and return whether the rover must be told to stop."""
        driving = self._sending or self.link.outward.busy
        self.link.clear()
        self.locked = self._held
        self._wished_at = -math.inf
        self._sending = False
        self.station = None
        return driving

    def want(self, real_time: float, twist: Twist) -> None:
        if not self.stopped:
            self._wish = twist
            self._wished_at = real_time

    def move_stick(self, real_time: float, ahead: float, left: float, held: bool) -> None:
        """Take the stick's axes, from −1 to 1, and its dead-man button."""
        self._held = held
        self.locked = (self.locked or self.stopped) and held
        if held and not self.locked:
            self.want(real_time, stick_twist(self._config, ahead, left))

    def report(self, world: RoverConfig, telemetry: RoverTelemetry) -> None:
        """Send the rover's telemetry, and take what has arrived by then."""
        if self._given.from_earth:
            self._follow_the_earth(world, telemetry)
        self.link.back.send(telemetry.time, telemetry)
        for arrived in self.link.back.receive(telemetry.time):
            self.take_telemetry(world, arrived)

    def take_telemetry(self, world: RoverConfig, telemetry: RoverTelemetry) -> None:
        self.station = self.station or Station(self._config, world, telemetry, self._believed_soil)
        self.station.telemetry = telemetry

    def command(self, now: float, real_time: float) -> Twist:
        """Send the operator's wish, and one stop when it ends, so that others may then drive."""
        fresh = real_time - self._wished_at < _OPERATOR_TIMEOUT
        twist = self._wish if fresh else STOP
        if fresh or self._sending:
            self.link.outward.send(now, twist)
        self._sending = fresh
        return twist
