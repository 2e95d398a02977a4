"""A study, from its file to its table."""

import csv
import itertools
import json
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ttest_rel
from support import ROOT

from sim_nodes import InputError
from sim_nodes.master.safety import ACTIVE
from sim_nodes.studies.participants.design import balanced_order
from sim_nodes.studies.participants.report import save_results
from sim_nodes.studies.participants.runner import run_participant, scripted_trial
from sim_nodes.studies.participants.scoring import score
from sim_nodes.studies.scenarios.loading import parse_scenario


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
def test_every_condition_has_each_place_and_each_forerunner_equally_often(count):
    orders = [balanced_order(count, person) for person in range(count * (1 + count % 2))]
    places = Counter(pair for order in orders for pair in enumerate(order))
    pairs = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert (len(places), len(pairs)) == (count**2, count * (count - 1))
    assert len({*places.values()}) == len({*pairs.values()}) == 1


def study_file(folder, delay=0.2):
    path = folder / "study.yaml"
    conditions = f"{{near: {{Delay: 0}}, '=far': {{delay: {delay}, task: {{tilt_deg: 1}}}}}}"
    scenario = ROOT / "config/scenarios/peg_in_hole.yaml"
    path.write_text(f"scenario: {scenario}\nconditions: {conditions}\ntrials: 1\n")
    return path


@pytest.mark.slow
def test_two_scripted_participants_and_an_interruption(tmp_path):
    path, out, ran = study_file(tmp_path), tmp_path / "out", []

    def interrupted_once(scenario, log):
        ran.append(log.name)
        if len(ran) == 2:
            log.write_text("t\n")
            raise KeyboardInterrupt
        scripted_trial(scenario, log)

    with pytest.raises(KeyboardInterrupt):
        run_participant(path, out, "P1", interrupted_once, "scripted", print)
    for name in ("P2", "p1"):
        run_participant(path, out, name, interrupted_once, "scripted", print)
    assert ran == ["P1_001.csv", "P1_002.csv", "P2_001.csv", "P2_002.csv", "P1_002.csv"]
    assert (out / "logs/P1_002.interrupted1.csv").exists()
    rows = list(csv.DictReader((out / "table.csv").read_text().splitlines()))
    assert [row["condition"] for row in rows] == ["near", "'=far", "near", "'=far"]
    assert all(row["success"] == "1" for row in rows)
    assert "who are a model" in (out / "report.html").read_text()

    ticks = np.genfromtxt(out / rows[1]["log"], delimiter=",", names=True)
    passed = [ticks["t"][(ticks[f"{end}_z"] < 0.005).argmax()] for end in ("cursor", "tool")]
    assert passed[1] - passed[0] == approx(0.2, abs=0.03)

    (out / "table.csv").unlink()
    run_participant(path, out, "P1", interrupted_once, "scripted", print)
    assert (out / "table.csv").exists() and len(ran) == 5
    with pytest.raises(InputError, match="mix scripted"):
        run_participant(path, out, "P3", scripted_trial, "serial", print)
    with pytest.raises(InputError, match="other conditions"):
        run_participant(study_file(tmp_path, 0.3), out, "P3", scripted_trial, "scripted", print)


def test_an_id_that_is_a_path_or_a_wrong_condition_is_refused(tmp_path):
    with pytest.raises(InputError, match="letters, digits"):
        run_participant(study_file(tmp_path), tmp_path, "../P1", scripted_trial, "", print)
    with pytest.raises(InputError, match=r"condition '=far'.*delay"):
        run_participant(study_file(tmp_path, -1), tmp_path, "P1", scripted_trial, "", print)


def pressing_log():
    """The goal is met at 3 s, and the press comes after that."""
    vectors = [f"{name}{axis}" for name in ("cursor_", "tool_", "tool_f", "f") for axis in "xyz"]
    ticks = np.zeros(6, [(name, float) for name in ("t", "state", "progress", *vectors)])
    ticks["t"], ticks["state"][1:], ticks["progress"][3:] = range(6), ACTIVE, 1
    ticks["cursor_z"] = ticks["tool_z"] = [0.01, 0.005, 0, -0.02, -0.02, -0.02]
    ticks["tool_fz"] = [0, 0, 3, 2, 26, 20]
    return ticks


def write_pressing_log(scenario, log):
    ticks = pressing_log()
    np.savetxt(log, ticks, delimiter=",", header=",".join(ticks.dtype.names), comments="")


def test_a_trial_is_timed_to_its_goal_and_its_peak_force_includes_the_press():
    ticks = pressing_log()
    scenario = parse_scenario({"kind": "manipulation"})
    expected = {"done": 1, "success": 1, "seconds": 2, "peak_force": 26, "cut_share": 0}
    assert score(scenario, ticks).items() >= (expected | {"outcome": "passed"}).items()
    late = expected | {"done": 0, "success": 0, "seconds": 1.5, "reason": "missed_goal"}
    assert score(scenario.replace(seconds=1.5), ticks).items() >= late.items()
    assert score(scenario.replace(break_force=25), ticks)["reason"] == "too_much_force"
    ticks["progress"][-1] = 0  # it was pulled out again
    assert score(scenario, ticks)["reason"] == "missed_goal"


def test_a_stored_studys_peaks_are_measured_again_from_its_logs(tmp_path):
    path, out = study_file(tmp_path), tmp_path / "out"
    run_participant(path, out, "P1", write_pressing_log, "serial", print)
    state = json.loads((out / "study.json").read_text())
    del state["workload"]
    for row in state["trials"]:
        row["peak_force"] = 3
        del row["force_error"]
    (out / "study.json").write_text(json.dumps(state))
    run_participant(path, out, "P2", write_pressing_log, "serial", print)
    rows = csv.DictReader((out / "table.csv").read_text().splitlines())
    assert [float(row["peak_force"]) for row in rows] == [26] * 4


def test_the_questionnaire_follows_each_block_and_an_interrupted_one_is_asked_again(tmp_path):
    path, out = study_file(tmp_path), tmp_path / "out"
    path.write_text(path.read_text() + "questionnaire: NASA-TLX\n")
    answers = [10, 20, 30, 40, 50, 60, 5]
    with pytest.raises(IndexError):
        run_participant(
            path, out, "P", write_pressing_log, "serial", print, lambda _: answers.pop(0)
        )
    run_participant(path, out, "P", write_pressing_log, "serial", print, lambda _: 70)
    rows = csv.DictReader((out / "workload.csv").read_text().splitlines())
    assert [float(row["workload"]) for row in rows] == [35, 70]


def test_differences_are_paired_and_no_interval_is_without_width(tmp_path):
    times = {"a": [10, 20, 30, 40], "b": [11, 21.5, 31, 42]}
    same = {"repeat": 1, "master": "serial", "success": 1, "peak_force": 5}
    rows = [
        same | {"participant": f"P{person}", "condition": name, "seconds": seconds}
        for name, each in times.items()
        for person, seconds in enumerate(each)
    ]
    save_results(tmp_path, "study", list(times), rows)
    table = csv.DictReader((tmp_path / "differences.csv").read_text().splitlines())
    found = {row["measure"]: (row["low"], row["high"]) for row in table}
    paired = ttest_rel(times["b"], times["a"]).confidence_interval()
    assert [*map(float, found["seconds"])] == approx([*paired], rel=1e-4)
    assert float(found["success"][1]) == approx(0.49, abs=0.01) and found["peak_force"] == ("", "")
    assert "1 (0.51\N{NBSP}to\N{NBSP}1)" in (tmp_path / "report.html").read_text()
