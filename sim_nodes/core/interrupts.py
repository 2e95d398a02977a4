"""Ctrl-C and its like, around work that must not be left half done."""

import contextlib
import signal
import threading
from collections.abc import Iterator

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def uninterrupted(then_raise: bool = False) -> Iterator[None]:
    """Hold off the signals that end a program until the block is done.

    Args:
        then_raise: Deliver them afterwards. Else they are dropped, for a program that is about to
            end anyway.
    """
    caught: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other is ever interrupted
        for number in ENDINGS:
            handlers[number] = signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught and then_raise:
            signal.raise_signal(caught[0])
