"""The docs and examples agree with the code."""

import contextlib
import importlib
import inspect
import re
import runpy
from collections import Counter

import pytest
from support import ROOT

from sim_nodes import InputError, __version__
from sim_nodes.core.config import Config, parse_yaml, read_yaml
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.master.profile import Profile
from sim_nodes.master.protocol import FORCE, Frame
from sim_nodes.mechanism.description import Description
from sim_nodes.ros.common.parameters import NODES
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.lockstep.block import BLOCK
from sim_nodes.studies import Reason, load_scenario
from sim_nodes.studies.participants.design import Study
from sim_nodes.studies.runner import run_into
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.studies.sweeps.sweep import Sweep

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("hardware/*.md")]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def block(name, language, index=0):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[index]


def test_the_reference_pages_are_up_to_date():
    for name, lines in runpy.run_path(str(ROOT / "docs/reference.py"))["PAGES"].items():
        assert page(f"docs/{name}") == "\n".join(lines()), "run `make docs`"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    targets = re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_listed_api_exists():
    rows = re.findall(
        r"^\| `(sim_nodes[\w.]*)` \|(.*)\|(.*)\|$", page("docs/architecture.md"), re.MULTILINE
    )
    assert rows
    for module, names, members in rows:
        found = [
            getattr(importlib.import_module(module), name) for name in re.findall(r"`(\w+)`", names)
        ]
        known = {
            member
            for item in found
            for member in (*dir(item), *getattr(item, "__annotations__", ()))
        }
        assert set(re.findall(r"`(\w+)`", members)) <= known


def test_the_documented_layouts_are_the_real_ones():
    layout = BLOCK
    offsets = {name: layout.fields[name][1] for name in layout.names}
    for part in ("command", "state"):
        offsets |= {name: offsets[part] + field[1] for name, field in layout[part].fields.items()}
    rows = re.findall(r"^\| (\d+) \| `(\w+)`", page("docs/lockstep.md"), re.MULTILINE)
    assert len(rows) == 18 and all(offsets[name] == int(offset) for offset, name in rows)
    assert (
        bytes.fromhex(block("hardware/protocol.md", ""))
        == Frame(FORCE, 1, (10**6, -2 * 10**6, 500_000)).encode()
    )


def test_the_shipped_files_load_and_state_the_true_defaults():
    config = ROOT / "config"
    assert Description.from_file(config / "rover.yaml").model_dump() == Description().model_dump()
    assert RoverConfig.from_file(config / "world.yaml").terrain.regions
    for name, entry in read_yaml(config / "params.yaml").items():
        model = NODES[name.removeprefix("/**/")]
        given, usual = model.parse(entry["ros__parameters"]), model()
        if name.endswith("rover"):
            given, usual = given.make_world(), usual.make_world()
        assert given.model_dump() == usual.model_dump()
    assert all(map(Profile.from_file, config.glob("devices/*")))
    assert all(
        len(pack_scene(SceneFile.from_file(path).scene).bodies) for path in config.glob("scenes/*")
    )
    readers = {"sweep": Sweep.from_file, "study": Study.from_file}
    assert all(
        readers.get(path.stem.split("_")[-1], load_scenario)(path)
        for path in config.glob("scenarios/*")
    )


def test_the_examples_run(capsys):
    assert runpy.run_path(str(ROOT / "examples/library_controller.py"))["rover"].pose.x >= 1
    exec(block("docs/architecture.md", "python", 1))
    assert re.search(r"1\.23\d*\s*\] 4", capsys.readouterr().out)
    assert (
        parse_scenario(parse_yaml(block("docs/scenarios.md", "yaml"), "docs")).run().error is None
    )


def test_the_example_kind_of_scenario(tmp_path, monkeypatch):
    shown = block("docs/architecture.md", "python")
    assert shown == page("examples/my_parts/my_parts/drop.py") and shown.count("\n") < 40
    monkeypatch.syspath_prepend(ROOT / "examples/my_parts")
    for height, reason in ((1, None), (2, "collided")):
        scenario = parse_scenario({"kind": "my_parts.drop:Drop", "height": height})
        result, _ = run_into(scenario, tmp_path, "drop", overwrite=True)
        assert result.summary["top_speed"] == pytest.approx((2 * 1.62 * height) ** 0.5, rel=2e-3)
        assert result.outcome.reason == reason
    assert load_scenario(tmp_path / "as_run.yaml") == scenario


@pytest.mark.parametrize(
    ("method", "fault", "message"),
    [
        ("step", lambda _: None, "must return True"),
        ("row", lambda _: (0, 0), "gave 2 values, for 3 columns"),
        ("figures", lambda _: {"error": 1}, "may not be called 'error'"),
        ("row", lambda fall: (fall.time, 0, float("nan")), None),
    ],
)
def test_a_faulty_kind_never_passes(method, fault, message, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/my_parts")
    monkeypatch.setattr(f"my_parts.drop.Fall.{method}", fault)
    scenario = parse_scenario({"kind": "my_parts.drop:Drop"})
    with pytest.raises(InputError, match=message) if message else contextlib.nullcontext():
        assert scenario.run().outcome.status == "diverged"


def test_every_reason_is_explained():
    assert [reason for reason in Reason if f"`{reason}`" not in page("docs/scenarios.md")] == []


def test_the_rover_examples_show_what_they_say(monkeypatch):
    monkeypatch.setattr("sys.argv", ["example"])
    own, convoy, what_if, obstacles = (
        runpy.run_path(str(ROOT / f"examples/{name}.py"))
        for name in ("own_rover", "convoy", "what_if", "obstacles")
    )
    assert own["rover"].pose[:2] == pytest.approx((5, 2), abs=0.5)
    assert convoy["follower"].wheels.sinkage[0] < 0.8 * convoy["leader"].wheels.sinkage[0]
    assert what_if["rover"].time == pytest.approx(60)
    assert obstacles["rover"].pose.z - obstacles["landed"] == pytest.approx(0.045, abs=0.015)
    layout = RoverConfig.parse(parse_yaml(block("docs/mechanism.md", "yaml"), "docs"))
    assert layout.mechanism.mass == pytest.approx(39)


def test_every_public_function_explains_its_arguments():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))
    unexplained = []
    for name, item in reference["public_items"]():
        is_record = inspect.isclass(item) and issubclass(item, tuple)
        own_constructor = inspect.isclass(item) and "__init__" in vars(item)
        if inspect.isfunction(item) or is_record or own_constructor:
            if inspect.isclass(item) and issubclass(item, Config):
                continue
            arguments = set(inspect.signature(item).parameters) - {"self", "cls", "args", "kwargs"}
            explained = set(re.findall(r"^ +(\w+): ", item.__doc__ or "", re.MULTILINE))
            unexplained += [f"{name}({argument})" for argument in sorted(arguments - explained)]
    assert unexplained == []


def test_no_two_classes_share_a_name():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("sim_nodes/**/*.py"))
    names = Counter(
        name for text in sources for name in re.findall(r"^class ([A-Z]\w*)", text, re.M)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_version_is_the_same_everywhere():
    assert f'version="{__version__}"' in page("setup.py")
    assert f"<version>{__version__}</version>" in page("package.xml")
    assert re.search(r"^## (.*)", page("CHANGELOG.md"), re.MULTILINE)[1] == __version__


def test_the_recipes_for_other_simulators_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    in_mujoco, by_hand = {}, {}
    exec(block("docs/hosts.md", "python", 0), in_mujoco)
    exec(block("docs/hosts.md", "python", 1), by_hand)
    assert in_mujoco["data"].qpos[0] > 0.5 and in_mujoco["ground"].wheels.sinkage.min() > 0.001
    assert by_hand["soil"].wheels.load == pytest.approx([98.1], rel=0.01)
