"""Devices on pseudo-terminals, which share no code with the drivers."""

import math
import os
import select
import struct
import threading
import time
import tty
import zlib

import numpy as np


class Emulator:
    """Has no watchdog: `forces[-1]` is what the device would go on pushing with."""

    rest, pressed = (0, 0, 0), (0, 0, -0.036)

    def __init__(self, link, boot=0.0):
        self.link, self.boot = link, boot
        self.position, self.forces, self.received = self.rest, [], b""
        self.times = []  # of those forces, on our own protocol
        self.mangle = lambda reply: [reply]
        self.deaf = False
        self.plug()

    def plug(self):
        self._wire, self._far = os.openpty()
        tty.setraw(self._far)
        self.link.symlink_to(os.ttyname(self._far))
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self.link.unlink()
            os.close(self._wire)
            os.close(self._far)

    def move(self, to, seconds=0.4):
        for position in np.linspace(self.position, to, 40):
            self.position = position
            time.sleep(seconds / 40)

    def _serve(self):
        pending, awake_at = b"", None
        while self._plugged:
            if self.deaf or not select.select([self._wire], [], [], 0.02)[0]:
                time.sleep(0.01 * self.deaf)
                continue
            data = os.read(self._wire, 4096)
            self.received = (self.received + data)[:200]
            awake_at = awake_at or time.monotonic() + self.boot
            if time.monotonic() < awake_at:
                os.write(self._wire, b"booting \xa5\x5a\x0b\x05\x2b...\r\n")
                continue
            pending += data
            while pending and len(pending) >= (size := self.size(pending[0])):
                for piece in self.mangle(self.answer(pending[:size])):
                    os.write(self._wire, piece)
                pending = pending[size:]


class Ours(Emulator):
    def size(self, first):
        return 26 if first == 0xA5 else 1

    def answer(self, frame):
        if len(frame) < 26 or zlib.crc32(frame[:22]) != struct.unpack("<I", frame[22:])[0]:
            return b""
        values = (3, 3_000_000, 15)
        if frame[3] == 2:
            self.times.append(time.monotonic())
            self.forces.append(np.array(struct.unpack("<3i", frame[6:18])) / 1e6)
            values = [round(1e6 * value) for value in self.position]
        body = frame[:3] + bytes([frame[3] | 0x80]) + frame[4:6] + struct.pack("<3iI", *values, 0)
        return body + struct.pack("<I", zlib.crc32(body))


class Inverse3(Emulator):
    def size(self, first):
        return 13 if first == 0x2A else 1

    def answer(self, message):
        if message[0] == 0x2A:
            self.forces.append(np.array(struct.unpack("<3f", message[1:])))
            return struct.pack("<B6f", 0x2B, *self.position, 0, 0, 0)
        return (
            struct.pack("<BHBBB16s", 0x0B, 1234, 4, 7, 1, bytes(range(16)))
            if message[0] == 0x0A
            else b""
        )


class Haply2Diy(Emulator):
    """`position` is the tip's, and `forces` holds the torques of joints 1 and 2."""

    rest, pressed, gap = (0.019, 0.08), (0.019, 0.116), 0.038

    def size(self, first):
        return {0: 2, 1: 26, 2: 10}.get(first, 1)

    def angles(self):
        x, y = self.position
        return [
            math.degrees(
                math.atan2(y, dx)
                + side * math.acos((0.07**2 + dx**2 + y**2 - 0.09**2) / (0.14 * math.hypot(dx, y)))
            )
            for dx, side in ((x, 1), (x - self.gap, -1))
        ]

    def answer(self, message):
        if message[0] != 2:
            return b""
        self.forces.append(np.array(struct.unpack("<2f", message[2:])[::-1]))
        return struct.pack("<B2f", message[1], *self.angles()[::-1])


class Haply2DiyV2(Haply2Diy):
    rest, pressed, gap = (0.0, 0.08), (0.0, 0.116), 0.0
