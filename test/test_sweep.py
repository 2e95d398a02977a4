import contextlib
import csv
import json
import subprocess
import sys
import time

import pytest
from test_terrain import LEVELS, NORTH_UP, write

from sim_nodes import InputError
from sim_nodes.studies.sweep import Sweep, run_sweep
from sim_nodes.studies.workers import run_case, run_remote_case

SCENARIO = "kind: rover\nsoil: utopia\nterrain: {file: map.tif}\n"
SCENARIO += "steps: [{do: drive, vx: 0.1, seconds: 4}]\nlog_every: 1\n"
pytestmark = pytest.mark.xdist_group("processes")
SWEEP = """
scenario: drive.yaml
grid: {start.x: [0, 5, 10, 99], steps.0.vx: [0.05, 0.1]}
random: {soil.friction_deg: [21, 34]}
samples: 12
passes: {distance: [0.25, 9]}
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    write(folder / "map.tif", LEVELS * 0.01, transform=NORTH_UP)
    (folder / "drive.yaml").write_text(SCENARIO)
    (folder / "sweep.yaml").write_text(SWEEP)
    run_sweep(folder / "sweep.yaml", folder / "local")
    return folder / "sweep.yaml"


def table(folder):
    return (folder / "table.csv").read_text()


def finished(folder):
    journal = folder / "cases.jsonl"
    return (
        [json.loads(line)[0] for line in journal.read_text().split("\n")[1:-1]]
        if journal.exists()
        else []
    )


@contextlib.contextmanager
def started(*words):
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, words)], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_each_case_is_a_row_and_a_failure_gives_its_reason(sweep):
    rows = list(csv.DictReader(table(sweep.parent / "local").splitlines()))
    assert len(rows) == 96 and len({row["soil.friction_deg"] for row in rows}) == 12
    for row in rows:
        assert ("off the map" in row["error"]) == (row["start.x"] == "99")
        assert (row["passed"] == "1") == (row["start.x"] != "99" and row["steps.0.vx"] == "0.1")


def test_a_killed_sweep_resumes_without_losing_or_repeating(sweep, tmp_path):
    with started("sim_nodes", "sweep", sweep, "--out", tmp_path):
        wait_until(lambda: len(finished(tmp_path)) >= 8)
    before = finished(tmp_path)
    with (tmp_path / "cases.jsonl").open("a") as journal:
        journal.write('[95, {"err')
    run_sweep(sweep, tmp_path)
    assert len(before) < 96 and finished(tmp_path)[: len(before)] == before
    assert sorted(finished(tmp_path)) == list(range(96))
    assert table(tmp_path) == table(sweep.parent / "local")


def test_a_cluster_that_loses_a_worker_gives_the_same_table(sweep, tmp_path):
    pytest.importorskip("distributed")
    contact = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            started("dask", "scheduler", "--port", 0, "--scheduler-file", contact, *local)
        )
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        worker = [
            "dask",
            "worker",
            address,
            "--no-nanny",
            "--nthreads",
            1,
            "--local-directory",
            tmp_path,
            *local,
        ]
        workers = [stack.enter_context(started(*worker)) for _ in range(2)]
        client = stack.enter_context(
            started("sim_nodes", "sweep", sweep, "--out", tmp_path, "--scheduler", address)
        )
        wait_until(lambda: len(finished(tmp_path)) >= 16)
        workers[0].kill()
        assert len(finished(tmp_path)) < 96
        assert client.wait(120) == 0
    assert table(tmp_path) == table(sweep.parent / "local")


def test_a_worker_that_lacks_a_file_asks_for_it_once(tmp_path):
    write(tmp_path / "map.tif", LEVELS * 0.01, transform=NORTH_UP)
    (tmp_path / "drive.yaml").write_text(SCENARIO)
    base = {
        "kind": "rover",
        "terrain": {"file": "map.tif"},
        "steps": [{"do": "drive", "vx": 0.1, "seconds": 2}],
    }
    case = Sweep(scenario=tmp_path / "drive.yaml", grid={"gravity": [1]}).scenario_for(base, {})
    expected = run_case(case)
    content = (tmp_path / "map.tif").read_bytes()
    store = str(tmp_path / "store")
    (tmp_path / "map.tif").unlink()
    (wanted,) = run_remote_case(case, {}, store)
    assert run_remote_case(case, {wanted.digest: {"map.tif": content}}, store) == expected
    assert run_remote_case(case, {}, store) == expected


def test_another_sweeps_folder_is_left_alone(sweep):
    (sweep.parent / "other.yaml").write_text("{scenario: drive.yaml, grid: {gravity: [moon]}}")
    with pytest.raises(InputError, match="holds another sweep"):
        run_sweep(sweep.parent / "other.yaml", sweep.parent / "local")
    assert len(finished(sweep.parent / "local")) == 96
