"""The Runs tab. A run repeats exactly, so it is played back by running its scenario again."""

import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim_nodes.console.panel import Panel
from sim_nodes.console.view import Frame, View
from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.rover import RoverConfig, World

_PERIOD, _MOST_FRAMES = 0.1, 36_000  # s; an hour


def _frames_of(name: str, content: bytes) -> tuple[RoverConfig, list[Frame], Any]:
    """Return a scenario's world, its first rover at each period, and the ruts at the end."""
    from sim_nodes.studies import load_scenario
    from sim_nodes.studies.rover_log import WorldScenario

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scenario")).write_bytes(content)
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

    def watch(world: World, _: Callable[[], float]) -> None:
        worlds.append(world)
        world.every(_PERIOD, keep)
        keep()

    scenario.run(watch)
    return scenario.world, frames, next(iter(worlds[0].rovers.values())).ruts()


class Playback:
    def __init__(self, panel: Panel, view: View) -> None:
        self._panel, self._view, gui = panel, view, panel.gui
        self._frames: list[Frame] = []
        self._playing, self._ticked, self._time = False, 0.0, 0.0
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

    def _open(self, file: Any) -> None:
        def load() -> None:
            try:
                found = _frames_of(file.name, file.content)
                self._panel.post(lambda: self._show(*found))
            except SimNodesError as error:
                self._panel.say(str(error))

        self._panel.say(f"Running {file.name} again…")
        threading.Thread(target=load, daemon=True).start()

    def _show(self, world: RoverConfig, frames: list[Frame], ruts: Any) -> None:
        self._frames, self._slider.disabled = frames, False
        self._slider.max = max(round(_PERIOD * (len(frames) - 1), 1), _PERIOD)
        self._view.begin_playback(world, ruts)
        self._panel.say("This is a finished run. The live one goes on unseen.")
        self._seek(0.0, True)

    def _play(self) -> None:
        self._seek(self._time * (self._time < self._slider.max), True)

    def _seek(self, seconds: float, playing: bool) -> None:
        if not self._frames:
            raise RefusedError("Open a run first.")
        self._time, self._ticked = min(seconds, self._slider.max), time.monotonic()
        self._playing, self._slider.value = (
            playing and seconds < self._slider.max,
            round(self._time, 1),
        )
        self._view.show_frame(self._frames[min(round(self._time / _PERIOD), len(self._frames) - 1)])

    def _close(self) -> None:
        self._frames, self._playing, self._slider.disabled = [], False, True
        self._view.end_playback()

    def act(self) -> None:
        if self._playing:
            self._seek(self._time + (time.monotonic() - self._ticked) * self._speed.value, True)
