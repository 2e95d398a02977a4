"""The errors that the package raises on purpose. Their messages are written for its users."""

from collections.abc import Iterable
from difflib import get_close_matches

from sim_nodes.core.outcome import Finding, Reason


class SimNodesError(Exception):
    """Base of every error that the package raises on purpose."""


class InputError(SimNodesError, ValueError):
    """A file, parameter or command is wrong."""


class RunError(SimNodesError):
    """Ends a step or a run. Verdicts go by its `reason`, and never by its message."""

    reason: Reason

    def __init__(
        self, message: str, reason: Reason | None = None, place: tuple[float, ...] = ()
    ) -> None:
        super().__init__(message)
        self.reason = reason or self.reason
        self.place = place

    def finding(self, time: float | None, context: str = "") -> Finding:
        """Return it as part of a verdict, with any `context` before its message."""
        message = f"{context}: {self}" if context else str(self)
        return Finding(self.reason, message, time, self.place)


class RefusedError(RunError):
    """A valid request cannot be carried out safely, or at all."""

    reason = Reason.REFUSED


class SensorError(RefusedError):
    """A user's sensor raised, or made a message that does not fit its type."""

    reason = Reason.SENSOR_ERROR


class SimulationError(RunError):
    """The simulation cannot go on: it diverged, or left the known ground."""

    reason = Reason.DIVERGED


class LinkError(SimNodesError):
    """A device or a peer process is missing, silent or gone."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a wrong name, which lists the right ones."""
    names = list(valid)
    near = get_close_matches(str(name), names, n=1)
    hint = f" (did you mean '{near[0]}'?)" if near else ""
    return InputError(f"unknown {what} '{name}'{hint}; valid: {', '.join(names)}")
