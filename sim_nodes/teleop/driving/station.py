"""The operator's end of the link: what the screen shows, and what the hand feels."""

import numpy as np

from sim_nodes.core.errors import SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.readings import Pose
from sim_nodes.soil import Soil
from sim_nodes.teleop.driving.ghost import STOP, Ghost, RoverTelemetry, Twist
from sim_nodes.teleop.driving.stick import DrivingConfig, Hazards, drag_share

_STALE = 1.0  # s by which telemetry may be overdue before the hand is let go


def drag_on(rover: Rover) -> float:
    wheels = rover.wheels
    return drag_share(wheels.slip, wheels.sinkage, rover.mechanism.wheel.radius)


class Station:
    """Goes by the ghost if there is one, and else by `telemetry`, which its user keeps fresh."""

    def __init__(
        self,
        config: DrivingConfig,
        world: RoverConfig,
        telemetry: RoverTelemetry,
        believed_soil: Soil | None = None,
    ) -> None:
        self.telemetry = telemetry
        self._world = world
        self._model = world.replace(soil=believed_soil or world.soil)
        self._ghost: Ghost | None = None
        self._now = telemetry.time
        self._twist = STOP
        self.configure(config)

    def configure(self, config: DrivingConfig) -> None:
        self._config = config
        self._hazards = Hazards(config, self._world, self._world.make_terrain())

    def command(self, now: float, twist: Twist) -> None:
        """Note the twist that is sent now. If the ghost fails this raises, and it starts afresh."""
        self._now = now
        self._twist = twist
        config = self._config
        if not (config.prediction and (config.round_trip or config.loss or config.outages)):
            return
        try:
            self._ghost = self._ghost or Ghost(self._model, self.telemetry)
            self._ghost.correct(self.telemetry)
            self._ghost.command(now + config.mean_delay, twist)
        except SimNodesError:
            self._ghost = None
            raise

    @property
    def ghost(self) -> Rover | None:
        return self._ghost.rover if self._ghost else None

    @property
    def pose(self) -> Pose:
        return self.ghost.pose if self.ghost else self.telemetry.pose

    @property
    def _gives_force(self) -> bool:
        overdue = self._now - self.telemetry.time - self._config.back_delay - self._config.jitter
        return self._config.force and overdue < _STALE

    @property
    def drag(self) -> float:
        """How heavy the stick feels, from 0 to 1."""
        if not self._gives_force:
            return 0.0
        return drag_on(self.ghost) if self.ghost else self.telemetry.drag

    def force(self) -> Array:
        """Return the force on the stick, in the rover's axes, N."""
        if not self._gives_force:
            return np.zeros(3)
        return self._hazards.force(self.pose, self._twist, self.drag)
