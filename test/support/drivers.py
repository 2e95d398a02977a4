"""Each serial driver, beside its emulator."""

import time

import numpy as np

from support.emulators import Haply2Diy, Haply2DiyV2, Inverse3, Ours

DRIVERS = {
    "serial": (Ours, "serial", ""),
    "inverse3": (Inverse3, "inverse3", ""),
    "2diy_v3": (Haply2Diy, "haply_2diy", ""),
    "2diy_v2": (Haply2DiyV2, "haply_2diy", "haply_2diy_v2"),
}


def exchange(device, count, force=(0, 0, 0), deadline=20):
    """Return this many positions."""
    positions, end = [], time.monotonic() + deadline
    while len(positions) < count and time.monotonic() < end:
        device.write(time.monotonic(), force)
        time.sleep(0.001)
        if reading := device.read(time.monotonic()):
            positions.append(reading.position)
    return np.array(positions)
