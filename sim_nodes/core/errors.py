"""The errors that the package raises on purpose. Their messages are written for its users."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimNodesError(Exception):
    """Base of every error that the package raises on purpose."""


class InputError(SimNodesError, ValueError):
    """A file, parameter or command is wrong."""


class RefusedError(SimNodesError):
    """A valid request cannot be carried out safely, or at all."""


class SensorError(RefusedError):
    """A user's sensor raised, or made a message that does not fit its type."""


class SimulationError(SimNodesError):
    """The simulation cannot go on: it diverged, or left the known ground."""


class LinkError(SimNodesError):
    """A device or a peer process is missing, silent or gone."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> InputError:
    """Return the error for a wrong name, which lists the right ones."""
    names = list(valid)
    near = get_close_matches(str(name), names, n=1)
    hint = f" (did you mean '{near[0]}'?)" if near else ""
    return InputError(f"unknown {what} '{name}'{hint}; valid: {', '.join(names)}")
