"""Results are replaced all at once, and earlier ones survive whatever goes wrong."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support.waiting import wait_until

from sim_nodes import SimNodesError
from sim_nodes.cli import cli
from sim_nodes.studies.folders import claim_folder, replacing
from sim_nodes.studies.runner import run_into
from sim_nodes.studies.scenarios.loading import parse_scenario

DRIVE = "{kind: rover, terrain: {slope_deg: 0}, steps: [{do: drive, wz: 0.1, seconds: %d}]}"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def run(folder, *flags):
    (folder / "short.yaml").write_text(DRIVE % 1)
    words = ["run", folder / "short.yaml", "--out", folder / "out", "--overwrite", *flags]
    CliRunner().invoke(cli, [*map(str, words)], catch_exceptions=False)
    return contents(folder / "out")


def start(folder, seconds, **options):
    (folder / "long.yaml").write_text(DRIVE % seconds)
    words = ["-m", "sim_nodes", "run", "long.yaml", "--out", "out", "--overwrite"]
    words += ["--bag"] * (not options)
    return subprocess.Popen(
        [sys.executable, *words], cwd=folder, stderr=subprocess.PIPE, text=True, **options
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.slow
def test_a_killed_run_leaves_earlier_results_whole(tmp_path, number):
    before, out = run(tmp_path), tmp_path / "out"
    with start(tmp_path, 90_000) as process:
        try:
            wait_until(lambda: any(p.stat().st_size > 2e6 for p in out.glob(".*/bag/*.mcap")))
        finally:
            process.send_signal(number)
        said = process.stderr.read()
    assert contents(out) == before
    if number != signal.SIGKILL:
        summary = json.loads((out / "interrupted/summary.json").read_text())
        assert "out/interrupted" in said and 0 < summary["seconds"] < 90_000
        assert (out / "interrupted/bag/metadata.yaml").exists()
    run(tmp_path)
    assert not list(out.glob(".*"))


@pytest.mark.slow
def test_a_write_that_fails_leaves_earlier_results_whole(tmp_path):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    before = run(tmp_path)
    with start(tmp_path, 150, preexec_fn=no_room) as process:
        said = process.stderr.read()
    assert process.returncode == 1 and "Earlier results there are as they were" in said
    assert contents(tmp_path / "out") == before and not list(tmp_path.glob("out/.*"))


def test_nothing_is_replaced_until_all_is_written(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(SimNodesError, match="No space"), replacing(tmp_path, "ab") as staging:
        (staging / "a").write_text("new")
        with replacing(tmp_path, []):  # another writer takes it for no leftover
            assert (staging / "a").exists()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert contents(tmp_path) == {"a": b"old"}


@pytest.mark.slow
def test_a_run_without_a_bag_removes_only_a_bag_of_ours(tmp_path):
    run(tmp_path, "--bag")
    run(tmp_path)
    (tmp_path / "out/bag").mkdir()
    (theirs := tmp_path / "out/bag/field_test.db3").write_text("mine")
    run(tmp_path)
    assert theirs.read_text() == "mine"


def test_a_second_run_into_one_folder_is_refused(tmp_path):
    scenario = parse_scenario({"kind": "pendulum", "seconds": 1})
    with claim_folder(tmp_path, [], False), pytest.raises(SimNodesError, match="another"):
        run_into(scenario, tmp_path, "second", True, False)


def test_ctrl_c_while_the_report_is_drawn_loses_nothing(tmp_path, monkeypatch):
    scenario = parse_scenario({"kind": "pendulum", "seconds": 1})
    monkeypatch.setattr(
        type(scenario), "plots", lambda *_: signal.raise_signal(signal.SIGINT) or []
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        run_into(scenario, tmp_path, "run", False, False)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert {"log.csv", "summary.json", "report.html"} <= set(contents(tmp_path))


@pytest.mark.slow
def test_a_damaged_kernel_cache_is_compiled_again(tmp_path):
    program = "from sim_nodes.pendulum import *;"
    words = [sys.executable, "-c", program + "print(Pendulum().kinetic_energy)"]
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    expected = subprocess.check_output(words, env=variables)
    for pattern, damage in (
        ("*.nbc", lambda data: data[:200] + bytes(len(data) // 3) + data[200 + len(data) // 3 :]),
        ("*.nb[ci]", lambda data: bytes(len(data))),
        ("*.nb[ci]", lambda data: data[:40]),
    ):
        cached = list(tmp_path.rglob(pattern))
        assert cached
        for path in cached:
            path.write_bytes(damage(path.read_bytes()))
        assert subprocess.check_output(words, env=variables) == expected
