"""The Runs tab. A run repeats exactly, so it is played back by running its scenario again."""

import math
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import viser
from transforms3d.euler import quat2euler

from sim_nodes.console.panel import Panel
from sim_nodes.console.view import Frame, SceneView
from sim_nodes.core.config import AS_RUN
from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.core.jit import Array
from sim_nodes.rover import RoverConfig, World

_PERIOD = 0.1  # s
_MOST_FRAMES = 36_000  # an hour


def _frames_of(name: str, content: bytes) -> tuple[RoverConfig, list[Frame], Array]:
    """Return a scenario's world, its first rover at each period, and the soil's last state."""
    from sim_nodes.studies import load_scenario
    from sim_nodes.studies.episode import Episode
    from sim_nodes.studies.runner import run
    from sim_nodes.studies.scenarios.rover_log import WorldScenario

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, AS_RUN if name == AS_RUN else "scenario")).write_bytes(content)
        try:
            scenario = load_scenario(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    if not isinstance(scenario, WorldScenario):
        raise InputError(f"{name}: `kind: {scenario.kind}` has no rover to show")
    frames: list[Frame] = []
    worlds: list[World] = []

    def keep() -> None:
        if len(frames) > _MOST_FRAMES:
            raise RefusedError("only the first hour is played back")
        frames.append(
            [
                (*r.placement, dict(zip(r.joint_names, r.joints.position.tolist(), strict=True)))
                for r in worlds[0].rovers.values()
            ]
        )

    def watch(episode: Episode) -> None:
        assert episode.world
        worlds.append(episode.world)
        episode.world.every(_PERIOD, keep)
        keep()

    result = run(scenario, watch=watch)
    if not worlds:
        raise InputError(f"{name}: {result.error}")
    first = next(iter(worlds[0].rovers.values()))
    return scenario.world, frames, np.vstack([first.ruts(), first.heaps() * (1, 1, -1)])


class Playback:
    def __init__(self, panel: Panel, view: SceneView) -> None:
        self._panel = panel
        self._view = view
        gui = panel.gui
        self._frames: list[Frame] = []
        self._playing = False
        self._ticked = 0.0
        self._time = 0.0
        upload = gui.add_upload_button(
            "Open a run", hint="The as_run.yaml among its results, or a recording"
        )
        upload.on_upload(panel.later(lambda _: self._open(upload.value)))
        self._slider = gui.add_slider("Time, s", 0.0, 1.0, _PERIOD, 0.0, disabled=True)
        self._slider.on_update(panel.later(lambda _: self._seek(self._slider.value, False)))
        self._speed = gui.add_slider("Speed", 1, 30, 1, 5)
        actions = {
            "Play": self._play,
            "Hold": lambda: self._seek(self._time, False),
            "Back to live": self._close,
        }
        panel.buttons("", actions)

    def _open(self, file: viser.UploadedFile) -> None:
        def load() -> None:
            try:
                found = _frames_of(file.name, file.content)
                self._panel.post(lambda: self._show(file.name, *found))
            except SimNodesError as error:
                self._panel.say(str(error))

        loading = threading.Thread(target=load, daemon=True)
        self._panel.say(f"Running {file.name} again…", loading.is_alive)
        loading.start()

    def _show(self, name: str, world: RoverConfig, frames: list[Frame], ruts: Array) -> None:
        self._frames = frames
        self._slider.disabled = False
        self._slider.max = max(round(_PERIOD * (len(frames) - 1), 1), _PERIOD)
        self._view.begin_playback(world, ruts)
        self._panel.ask_for_no_click()
        self._panel.playback = name
        self._seek(0.0, True)

    def _play(self) -> None:
        self._seek(self._time if self._time < self._slider.max else 0.0, True)

    def _seek(self, seconds: float, playing: bool) -> None:
        if not self._frames:
            raise RefusedError("Open a run first.")
        self._time = min(seconds, self._slider.max)
        self._ticked = time.monotonic()
        self._playing = playing and seconds < self._slider.max
        self._slider.value = round(self._time, 1)
        frame = self._frames[min(round(self._time / _PERIOD), len(self._frames) - 1)]
        self._view.show_frame(frame, self._time)
        (x, y, _), turn, _ = frame[0]
        self._panel.played = [
            f"{self._time:.1f} s into the run",
            f"at {round(x, 2) + 0:.2f}, {round(y, 2) + 0:.2f} m",
            f"heading {round(math.degrees(quat2euler(turn)[2]))}°",
        ]

    def _close(self) -> None:
        self._frames = []
        self._playing = False
        self._slider.disabled = True
        self._panel.playback = ""
        self._panel.say("")
        self._view.end_playback()

    def act(self) -> None:
        if self._playing:
            self._seek(self._time + (time.monotonic() - self._ticked) * self._speed.value, True)
