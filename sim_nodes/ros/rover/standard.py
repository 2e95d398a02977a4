"""The services of `simulation_interfaces`. It is imported only where that package is installed."""

import re
from collections.abc import Callable

import numpy as np
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityState, Result, SimulationState, SimulatorFeatures
from transforms3d.euler import quat2euler
from transforms3d.quaternions import rotate_vector

from sim_nodes.core.errors import SimNodesError
from sim_nodes.core.fields import MAP
from sim_nodes.ros.common import messages
from sim_nodes.ros.rover.host import WorldHost
from sim_nodes.rover import Rover
from sim_nodes.rover.control import commands

_FEATURES = (
    "ENTITY_STATE_GETTING ENTITY_STATE_SETTING SIMULATION_RESET SIMULATION_RESET_STATE "
    "SIMULATION_STATE_GETTING SIMULATION_STATE_SETTING SIMULATION_STATE_PAUSE "
    "STEP_SIMULATION_SINGLE STEP_SIMULATION_MULTIPLE"
)
_MOST_STEPS = 1_000_000
_SPHERE = 3  # a type of Bounds


class _DeclinedError(Exception):
    """Its arguments are a result's code, and the reason."""


def _unsupported(what: str) -> _DeclinedError:
    return _DeclinedError(Result.RESULT_FEATURE_UNSUPPORTED, f"{what} is not supported")


class StandardServices:
    """The entities are the rovers."""

    def __init__(self, node: WorldHost) -> None:
        self._node = node
        self._stopped_at = -1.0
        for name, action in {
            "GetSimulatorFeatures": self._features,
            "GetSimulationState": self._get_state,
            "SetSimulationState": self._set_state,
            "ResetSimulation": self._reset,
            "StepSimulation": self._step,
            "GetEntities": self._entities,
            "GetEntitiesStates": self._entities,
            "GetEntityState": self._get_entity,
            "SetEntityState": self._set_entity,
        }.items():
            spelt = re.sub(r"(?<!^)([A-Z])", r"_\1", name).lower()
            node.create_service(getattr(srv, name), spelt, self._replying(action))

    @staticmethod
    def _replying(action: Callable[..., None]) -> Callable[[object, object], object]:
        def reply(request: object, response: object) -> object:
            code = Result.RESULT_OK
            reason = ""
            try:
                action(request, response)
            except _DeclinedError as declined:
                code, reason = declined.args
            except SimNodesError as error:
                code = Result.RESULT_OPERATION_FAILED
                reason = str(error)
            if hasattr(response, "result"):
                response.result = Result(result=code, error_message=reason)
            return response

        return reply

    def _features(
        self, _: srv.GetSimulatorFeatures.Request, response: srv.GetSimulatorFeatures.Response
    ) -> None:
        response.features.features = [getattr(SimulatorFeatures, f) for f in _FEATURES.split()]
        response.features.custom_info = (
            "sim_nodes: the entities are rovers; a reset keeps the clock"
        )

    def _state(self) -> int:
        if not self._node.paused:
            return SimulationState.STATE_PLAYING
        stopped = self._node.seconds() == self._stopped_at
        return SimulationState.STATE_STOPPED if stopped else SimulationState.STATE_PAUSED

    def _get_state(
        self, _: srv.GetSimulationState.Request, response: srv.GetSimulationState.Response
    ) -> None:
        response.state.state = self._state()

    def _set_state(
        self, request: srv.SetSimulationState.Request, response: srv.SetSimulationState.Response
    ) -> None:
        wanted = request.state.state
        node = self._node
        if wanted == self._state():
            raise _DeclinedError(response.ALREADY_IN_TARGET_STATE, "it is in that state already")
        if wanted > SimulationState.STATE_QUITTING:
            raise _unsupported(f"the state {wanted}")
        node.paused = wanted != SimulationState.STATE_PLAYING
        self._stopped_at = -1.0
        if wanted == SimulationState.STATE_STOPPED:
            node.obey(commands.Reset())
            self._stopped_at = node.seconds()
        node.finished = wanted == SimulationState.STATE_QUITTING

    def _reset(self, request: srv.ResetSimulation.Request, _: srv.ResetSimulation.Response) -> None:
        if request.scope == request.SCOPE_TIME:
            raise _unsupported("turning the clock back")
        if request.scope == request.SCOPE_DEFAULT or request.scope & request.SCOPE_STATE:
            self._node.obey(commands.Reset())

    def _step(self, request: srv.StepSimulation.Request, _: srv.StepSimulation.Response) -> None:
        if request.steps > _MOST_STEPS:
            raise SimNodesError(f"one call may take at most {_MOST_STEPS} steps")
        self._node.step(request.steps * self._node.control.world.step)

    def _rover(self, name: str) -> Rover:
        if name not in (rovers := self._node.control.world.rovers):
            raise _DeclinedError(Result.RESULT_NOT_FOUND, f"the entities are {', '.join(rovers)}")
        return rovers[name]

    def _entities(
        self, request: srv.GetEntitiesStates.Request, response: srv.GetEntitiesStates.Response
    ) -> None:
        filters = request.filters
        rovers = self._node.control.world.rovers
        if filters.categories or filters.tags.tags or filters.bounds.type not in (0, _SPHERE):
            raise _unsupported("a filter by category, tag, box or hull")
        try:
            names = [name for name in rovers if re.search(filters.filter, name)]
        except re.error as error:
            raise SimNodesError(f"the filter is not a regular expression: {error}") from None
        if filters.bounds.type == _SPHERE:
            if len(filters.bounds.points) != 2:
                raise SimNodesError("a sphere needs two points: its centre, and its radius as x")
            centre, (radius, _, _) = map(messages.xyz, filters.bounds.points)
            names = [
                name
                for name in names
                if np.linalg.norm(rovers[name].placement[0] - centre)
                <= radius + rovers[name].mechanism.reach
            ]
        response.entities = names
        if hasattr(response, "states"):
            response.states = [self._state_of(rovers[name]) for name in names]

    def _state_of(self, rover: Rover) -> EntityState:
        position, turn = rover.placement
        twist = rover.twist
        placed = messages.pose(self._node.stamp(), MAP, position, turn)
        state = EntityState(header=placed.header, pose=placed.pose)
        messages.set_xyz(state.twist.linear, rotate_vector(twist[:3], turn))
        messages.set_xyz(state.twist.angular, rotate_vector(twist[3:], turn))
        falling = rotate_vector(rover.specific_force, turn) - (0, 0, rover.config.gravity)
        messages.set_xyz(state.acceleration.linear, falling)
        return state

    def _get_entity(
        self, request: srv.GetEntityState.Request, response: srv.GetEntityState.Response
    ) -> None:
        response.state = self._state_of(self._rover(request.entity))

    def _set_entity(
        self, request: srv.SetEntityState.Request, response: srv.SetEntityState.Response
    ) -> None:
        rover = self._rover(request.entity)
        state = request.state
        if state.header.frame_id not in ("", "world", MAP):
            raise _unsupported(f"a frame other than {MAP}")
        # Before version 2.1 there are no such flags, and everything is set.
        moving = messages.xyz(state.twist.linear).any() or messages.xyz(state.twist.angular).any()
        if getattr(request, "set_twist", True) and moving:
            raise _unsupported("a twist other than zero")
        if getattr(request, "set_acceleration", False):
            raise _unsupported("setting an acceleration")
        if not getattr(request, "set_pose", True):
            if not request.set_twist:
                return
            state = self._state_of(rover)  # where it is put down at rest
        try:
            if not abs(np.linalg.norm(turn := messages.turn(state.pose.orientation)) - 1) < 0.01:
                raise SimNodesError("the quaternion must have the length 1")
            values = (*messages.xyz(state.pose.position).tolist(), *quat2euler(turn))
            pose = dict(zip(("x", "y", "z", "roll", "pitch", "yaw"), values, strict=True))
            self._node.obey(commands.PlaceRover(rover=rover.name, **pose))
        except SimNodesError as error:
            raise _DeclinedError(response.INVALID_POSE, str(error)) from None
