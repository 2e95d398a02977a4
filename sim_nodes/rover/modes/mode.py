"""What a mode is, and how one is run."""

from collections.abc import Generator, Iterator

from sim_nodes.rover.rover import Rover

PERIOD = 0.05  # s
Mode = Generator[float, None, None]


def braking_after(rover: Rover, progress: Iterator[float]) -> Mode:
    """Return a mode that sets the brakes however it ends, even if it is closed before it begins."""

    def run() -> Mode:
        try:
            yield 0.0
            yield from progress
        finally:
            rover.stop()

    next(mode := run())
    return mode


def perform(rover: Rover, mode: Mode) -> None:
    """Simulate until a mode has ended.

    Args:
        rover: The one that the mode was made for.
        mode: As `creep` or `goto` returns it.
    """
    for _ in mode:
        rover.advance(PERIOD)
