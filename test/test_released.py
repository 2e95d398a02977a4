"""What was written against a release still works.

`released/` holds the files and results of d1cf576 and b31e1f3, and the public names of 1e85fda.
Those of a8d884f are in `released/0.3.0`.
"""

import importlib
import json
import shutil

import numpy as np
import pytest
from pytest import approx
from support import ROOT

from sim_nodes.cli import cli
from sim_nodes.ros.common.parameters import NODES
from sim_nodes.rover import JOINTS, WHEELS, Rover, RoverConfig
from sim_nodes.soil import Soil
from sim_nodes.studies import load_scenario
from sim_nodes.studies.participants.runner import run_participant, scripted_trial
from sim_nodes.studies.scenarios.loading import parse_scenario

FOLDER = ROOT / "test/released"
NAMES, LOGS = (json.loads((FOLDER / f"{name}.json").read_text()) for name in ("names", "logs"))


def test_names_and_parameters():
    for module, (names, members) in NAMES["api"].items():
        found = [getattr(importlib.import_module(module), name) for name in names]
        known = {
            name for item in found for name in (*dir(item), *getattr(item, "__annotations__", ()))
        }
        assert set(members) <= known
    for node, names in NAMES["parameters"].items():
        assert set(names) <= set(NODES[node].model_fields)
    for command, flags in NAMES["commands"].items():
        assert set(flags) <= {flag for each in cli.commands[command].params for flag in each.opts}


def test_a_world_and_its_description_file():
    rover = Rover(RoverConfig.from_file(FOLDER / "world.yaml"))
    assert (rover.joint_names, rover.wheel_names) == (JOINTS, WHEELS)
    assert rover.mechanism.urdf == RoverConfig().mechanism.urdf


@pytest.mark.parametrize("name", LOGS)
def test_the_default_rover_gives_the_recorded_log(name):
    """On textbook soil without ruts.

    That release's soil sprang back, which changes each start by up to a centimetre, and on an arc
    its wheels waited for the steering.
    """
    recorded = LOGS[name]
    result = parse_scenario(recorded["scenario"]).run()
    assert list(result.log)[: len(recorded["columns"])] == recorded["columns"]
    assert set(recorded["summary"]) <= set(result.summary)
    for column, values in recorded["log"].items():
        travel = 0.05 if name == "arc" else 0.012
        most = {"x": travel, "y": travel, "yaw": 0.015, "z": 4e-3}.get(column, 0.04 * max(values))
        assert result.log[column] == approx(values, abs=most)
    if name == "drive":
        assert np.diff(result.log["x"][2:7]) == approx(np.diff(recorded["log"]["x"][2:7]), rel=1e-3)


def test_a_recording_from_other_physics_plays_to_its_end_and_says_so():
    scenario = load_scenario(FOLDER / "recording.yaml")
    result = scenario.run()
    assert not result.error and result.summary["seconds"] == 3 and result.summary["checks_failed"]
    assert "recorded by version 0.1.0" in scenario.notes(result)[0]


def test_the_stored_copy_of_a_run_whose_soil_came_from_a_file_opens():
    assert load_scenario(FOLDER / "as_run.yaml").soil == Soil.from_file(FOLDER / "soil.yaml")


def test_what_0_3_0_stored_opens():
    assert load_scenario(FOLDER / "0.3.0/as_run.yaml").run().outcome.passed
    replayed = load_scenario(FOLDER / "0.3.0/recording.yaml").run()
    assert replayed.outcome.passed and replayed.summary["seconds"] == 3.03


@pytest.mark.slow
def test_a_study_of_0_3_0_goes_on_where_it_stopped(tmp_path):
    folder = shutil.copytree(FOLDER / "0.3.0", tmp_path / "study")
    (stored,) = json.loads((folder / "study.json").read_text())["trials"]
    run_participant(folder / "study.yaml", folder, "P1", scripted_trial, "scripted", print)
    first, second = json.loads((folder / "study.json").read_text())["trials"]
    assert first.items() >= stored.items() and (second["trial"], second["outcome"]) == (2, "passed")
