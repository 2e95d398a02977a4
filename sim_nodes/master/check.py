"""`sim-nodes device-check`: is the device there, and its link fast enough? It sends no force."""

import statistics
import time
from collections.abc import Callable

from serial.tools.list_ports import comports

from sim_nodes.core.errors import LinkError
from sim_nodes.master.device import await_answer, driver_of, write_zero, zeroing
from sim_nodes.master.profile import Profile
from sim_nodes.master.protocol import FRAME_SIZE


def list_ports() -> list[str]:
    return [f"{port.device}  {port.description}" for port in sorted(comports())]


def diagnose(latency: float, error_share: float, baud: int) -> str:
    """Return the likely cause of a poor link, from its median round trip in seconds."""
    if error_share > 0.01:
        return "many frames are lost or damaged: check the cable, the baud and the motors' wiring"
    if latency <= 0.001:
        return "good for 1 kHz"
    if baud < 2 * FRAME_SIZE * 10 * 1000:
        return f"{baud} baud is too slow for 1 kHz: use 1000000, or native USB"
    if latency > 0.008:
        return (
            "the adapter seems to hold data back, as FTDI's do for 16 ms: write 1 to "
            "/sys/bus/usb-serial/devices/ttyUSB*/latency_timer"
        )
    return "slower than 1 kHz: plug it straight into the computer, and close busy programs"


def check_device(port: str, profile: Profile, seconds: float, show: Callable[[str], None]) -> str:
    """Time round trips, passing the position to `show`, and return the findings."""
    trips: list[float] = []
    with zeroing(driver_of(profile)(port, profile)) as device:
        await_answer(device)
        start = shown = time.monotonic()
        noise = device.errors
        while (sent := time.monotonic()) < start + seconds:
            write_zero(device)
            while not (reading := device.read(time.monotonic())) and time.monotonic() < sent + 0.1:
                time.sleep(2e-5)
            if reading:
                trips.append(time.monotonic() - sent)
                if sent >= shown:
                    shown = sent + 0.1
                    show("x {:+.4f}  y {:+.4f}  z {:+.4f} m".format(*reading.position))
        errors = device.errors - noise
        problem = device.problem
    if problem or not trips:
        raise LinkError(problem or f"{port} has stopped answering")
    median = statistics.median(trips)
    return (
        f"{len(trips) / seconds:.0f} round trips a second; latency {median * 1e3:.2f} ms median, "
        f"{max(trips) * 1e3:.2f} ms worst; {errors} link errors\n"
        + diagnose(median, errors / len(trips), profile.baud)
    )
