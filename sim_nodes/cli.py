"""The `sim-nodes` command. Each subcommand imports only what it needs, to start quickly."""

import contextlib
import importlib.util
import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sim_nodes import __version__
from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.master.names import MASTERS, SERIAL_MASTERS

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_overwrite = click.option("--overwrite", is_flag=True, help="Replace results that are there.")
_bag = click.option("--bag", is_flag=True, help="Also write the topics, to the folder bag/.")
_port = click.option("--port", metavar="DEV", help="The master's serial port.")
_profile = click.option("--profile", help="A device profile's name or file.")


def _out(default: str | None = None) -> Callable[[Any], Any]:
    given: dict[str, Any] = (
        {"default": default, "show_default": True} if default else {"required": True}
    )
    return click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Folder for the results.",
        **given,
    )


def _need_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise SimNodesError(
            "this needs ROS 2: source it, or on x86-64 Linux install the `ros` extra"
        )


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _ros_args(context: click.Context) -> list[str]:
    return list(context.obj or [])


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """A planetary rover on soft soil, a haptic bridge and a pendulum, with or without ROS 2."""


def _run(scenario: Path, out: Path, overwrite: bool, bag: bool, kind: str = "") -> None:
    from sim_nodes.studies import load_scenario

    loaded = load_scenario(scenario)
    if kind and loaded.kind != kind:
        raise InputError(f"{scenario}: is a scenario, for `sim-nodes run`, and no recording")
    try:
        result, place = loaded.run_into(out, scenario.name, overwrite, bag)
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from None
    _warn(loaded.notes(result))
    width = max(20, *map(len, result.summary))
    for name, value in result.summary.items():
        click.echo(
            f"{name:{width}} {value:.6g}" if isinstance(value, float) else f"{name:{width}} {value}"
        )
    click.echo(f"Report: {place / 'report.html'}")
    if result.error:
        raise SimNodesError(f"{scenario}: {result.error}. The results up to there are in {place}")


@cli.command()
@click.argument("scenario", type=_FILE)
@_out()
@_bag
@_overwrite
def run(scenario: Path, out: Path, bag: bool, overwrite: bool) -> None:
    """Run a scenario at full speed, without ROS."""
    _run(scenario, out, overwrite, bag)


@cli.command()
@click.argument("recording", type=_FILE)
@_out("out/replay")
@_bag
@_overwrite
def replay(recording: Path, out: Path, bag: bool, overwrite: bool) -> None:
    """Repeat a recorded live run at full speed, and check that it is the same bit for bit."""
    _run(recording, out, overwrite, bag, "replay")


@cli.command()
@click.argument("sweep_file", type=_FILE)
@_out()
@click.option("--scheduler", metavar="ADDRESS", help="A dask scheduler; else the local cores.")
@click.option("--jobs", type=click.IntRange(1, 1024), help="Local processes; else one a core.")
@_overwrite
def sweep(
    sweep_file: Path, out: Path, scheduler: str | None, jobs: int | None, overwrite: bool
) -> None:
    """Run a scenario over a grid or a random sample. Run it again to resume."""
    from tqdm import tqdm

    from sim_nodes.studies.sweep import run_sweep

    with tqdm(unit="case", delay=0.5, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        rows = run_sweep(
            sweep_file, out, scheduler=scheduler, jobs=jobs, overwrite=overwrite, progress=progress
        )
    counts = Counter(row["outcome"] for row in rows)
    apart = "".join(f", {counts[name]} {name}" for name in ("invalid", "diverged") if counts[name])
    click.echo(
        f"{len(rows)} cases, {counts['failed']} failed{apart}\n"
        f"Table: {out / 'table.csv'}\nReport: {out / 'report.html'}"
    )


@cli.command()
@click.argument("tables", nargs=-1, required=True, type=_FILE)
@click.option(
    "--soil", default="dry_sand", show_default=True, help="Preset or soil file to start from."
)
@click.option("--rover", help="A preset, URDF or YAML file: slopes are driven by this whole rover.")
@click.option("--radius", type=float, help="The wheel's, m; else the rover's.")
@click.option("--width", type=float, help="The wheel's, m; else the rover's.")
@click.option(
    "--grouser-height", type=float, multiple=True, help="m; once, or once for each table."
)
@click.option("--load", type=float, help="Weight on one wheel, N, for a table without that column.")
@click.option("--gravity", default="earth", show_default=True, help="Of the test: a name, or m/s².")
@click.option(
    "--only", multiple=True, metavar="COLUMN=VALUE", help="Use only the rows with this value."
)
@click.option(
    "--values",
    default="",
    help="Values to fit, with commas between; else those that the data determine.",
)
@_out()
@_overwrite
def fit(out: Path, overwrite: bool, values: str, soil: str, **given: Any) -> None:
    """Fit a soil to testbed, slip-versus-slope or plate-sinkage CSV files."""
    from sim_nodes.soil import Soil
    from sim_nodes.studies.fit import FILES, Outcome
    from sim_nodes.studies.fit_inputs import read_tables
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.report import as_text

    start = Soil.parse(soil, "--soil")
    tables, notes = read_tables(**given)
    click.echo("\n".join(notes))
    claim_folder(out, FILES, overwrite)
    outcome = Outcome.of(start, tables, values.replace(",", " ").split())
    with replacing(out, FILES) as staging:
        outcome.save(staging, notes)
    click.echo("".join(f"\n{as_text(table)}\n" for table in outcome.tables()))
    _warn(outcome.warnings)
    click.echo(f"Soil: {out / 'soil.yaml'}\nReport: {out / 'report.html'}")
    if outcome.failure:
        raise SimNodesError(outcome.failure)


@cli.command()
@click.option("--rover", default="zhurong", show_default=True, help="A preset, URDF or YAML file.")
@click.option("--soil", default="utopia", show_default=True, help="A preset or a soil file.")
@click.option("--gravity", default="mars", show_default=True, help="A name, or m/s².")
@click.option(
    "--terrain", "--map", type=_FILE, help="A height map, or a world file that names one."
)
@_out("out/mobility")
@_overwrite
def mobility(
    rover: str, soil: str, gravity: str, terrain: Path | None, out: Path, overwrite: bool
) -> None:
    """Report what a rover can do on a soil and, given a height map, where it can go."""
    from sim_nodes.rover import RoverConfig
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.inspection import read_rover
    from sim_nodes.studies.mobility import Mobility
    from sim_nodes.studies.mobility_report import FILES, answers, save_mobility
    from sim_nodes.studies.report import as_text

    is_world = terrain and terrain.suffix.lower() in (".yaml", ".yml")
    ground = {"terrain": {"file": terrain} if terrain else {"slope_deg": 0}}
    config = RoverConfig.from_file(terrain) if terrain and is_world else RoverConfig.parse(ground)
    config = config.replace(rover=read_rover(rover), soil=soil, gravity=gravity, rovers={})
    config.make_terrain()  # a wrong map is refused before the trials
    claim_folder(out, FILES, overwrite)
    found = Mobility.measure(config)
    with replacing(out, FILES) as staging:
        save_mobility(found, staging, soil)
    click.echo(as_text(answers(found)))
    _warn(config.cautions)
    click.echo(f"Report: {out / 'report.html'}")


@cli.command()
@click.argument("rover")
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and draw only if --out is given."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Folder for the drawing.  [default: out/inspect]",
)
def inspect(rover: str, as_json: bool, out: Path | None) -> None:
    """Print and draw what is understood of ROVER: a URDF, xacro or YAML file, or a preset."""
    from sim_nodes.mechanism import load_mechanism
    from sim_nodes.studies import inspection
    from sim_nodes.studies.folders import claim_folder
    from sim_nodes.studies.report import as_text

    mechanism = load_mechanism(inspection.read_rover(rover))
    if as_json:
        click.echo(json.dumps(inspection.findings(mechanism), indent=2))
    else:
        click.echo("\n\n".join(map(as_text, inspection.tables(mechanism))))
        click.echo("".join(f"\nAssumed: {note}" for note in mechanism.notes))
    if out or not as_json:
        claim_folder(folder := out or Path("out/inspect"), [], True)
        inspection.drawing(mechanism).savefig(
            picture := folder / f"{Path(rover).stem}.png", dpi=110
        )
        click.echo(f"Drawing: {picture}", err=as_json)


@cli.command()
@_out("out/figures")
@_overwrite
def figures(out: Path, overwrite: bool) -> None:
    """Redraw the papers' result figures, and the creep experiment, from our own runs."""
    from sim_nodes.studies.figures import FIGURES
    from sim_nodes.studies.folders import claim_folder, replacing

    claim_folder(out, FIGURES, overwrite)
    with replacing(out, FIGURES) as staging:
        for name, draw in FIGURES.items():
            draw().savefig(staging / name, dpi=100)
            click.echo(out / name)


@cli.command()
@click.argument("world", type=_FILE, required=False)
@click.option(
    "--block",
    default="/dev/shm/sim_nodes_lockstep",
    show_default=True,
    help="Path of the shared block.",
)
@click.option("--period", default=0.2, show_default=True, help="Simulated seconds a turn.")
@click.option(
    "--timeout", default=60.0, show_default=True, help="Longest wait for the controller, s."
)
def lockstep(world: Path | None, block: str, period: float, timeout: float) -> None:
    """Let an outside controller own the rover's clock. WORLD is a world file."""
    from sim_nodes.rover import Rover, RoverConfig
    from sim_nodes.rover.lockstep import serve

    rover = Rover(RoverConfig.from_file(world) if world else None)
    click.echo(f"Offering the block at {block}")
    serve(rover, block, period, timeout)


def _confirm_axes(master: str, port: str | None, name: str) -> None:
    from sim_nodes.master.axes import confirm_axes
    from sim_nodes.master.device import Device, SerialDevice, await_answer
    from sim_nodes.master.profile import load_profile

    profile = load_profile(master, name)
    with contextlib.ExitStack() as stack:
        device: Device
        if profile.over_ros:
            _need_ros()
            from sim_nodes.ros.common.context import ros_running
            from sim_nodes.ros.haptic_bridge.ros_device import RosDevice

            stack.enter_context(ros_running([]))
            stack.callback((device := RosDevice(profile)).close)
        elif port:
            stack.callback((device := SerialDevice(port, profile)).close)
            await_answer(device)
        else:
            raise InputError("--axes needs --port")

        def wait(text: str) -> None:
            click.prompt(f"{text}, then press Enter", default="", show_default=False)

        path = confirm_axes(device, profile, wait, click.confirm)
    click.echo(f"Confirmed, so this profile now gets its full force. To undo that, delete {path}")


@cli.command("device-check")
@click.option(
    "--master",
    default="serial",
    show_default=True,
    type=click.Choice([*SERIAL_MASTERS, "ros"], False),
)
@_port
@_profile
@click.option("--seconds", default=5.0, show_default=True, type=click.FloatRange(0.1, 3600))
@click.option(
    "--axes", is_flag=True, help="Confirm each axis with a small force, to allow full force."
)
def device_check(
    master: str, port: str | None, profile: str | None, seconds: float, axes: bool
) -> None:
    """List the serial ports, or test the device on one. Only --axes sends any force."""
    from sim_nodes.master.check import check_device, list_ports
    from sim_nodes.master.profile import load_profile

    if axes:
        _confirm_axes(master, port, profile or "")
        return
    click.echo("\n".join(["Serial ports:", *(list_ports() or ["none found"])]))
    if port:
        found = load_profile(master, profile or "")
        findings = check_device(
            port, found, seconds, lambda line: click.echo(f"\r{line}", nl=False)
        )
        click.echo(f"\n{findings}")
    else:
        click.echo("Add --port to test one.")


@cli.command()
@click.argument(
    "systems",
    nargs=-1,
    type=click.Choice(["rover", "pendulum", "haptics", "teleop", "slave", "console", "dig"], False),
)
@click.option(
    "--master", type=click.Choice(MASTERS, False), help="The haptic device.  [default: auto]"
)
@_port
@_profile
@click.option("--urdf", type=_FILE, help="Your rover's URDF or xacro file.")
@click.option("--world", type=_FILE, help="A world file, which may have several rovers.")
@click.option("--record", metavar="FILE", help="A new file for the commands, to `replay`.")
@click.pass_context
def up(context: click.Context, /, systems: tuple[str, ...], **options: str | None) -> None:
    """Run nodes, by default all but the slave; `dig` runs those for digging.

    What follows --ros-args goes to each of them."""
    _need_ros()
    from sim_nodes.ros.common.supervisor import run_systems

    bridge = {key: str(value) for key, value in options.items() if value}
    rover: dict[str, str] = {
        key: bridge.pop(key) for key in ("urdf", "world", "record") if key in bridge
    }
    run_systems(systems, {"rover": rover, "haptic_bridge": bridge}, _ros_args(context), click.echo)


@cli.command()
@_out("out/demo")
def demo(out: Path) -> None:
    """Run a scripted mission over the live ROS graph, and write a report."""
    _need_ros()
    from sim_nodes.ros.commands.demo import run_demo

    run_demo(out, click.echo)


@cli.command()
@click.pass_context
def keys(context: click.Context) -> None:
    """Drive the rover and the pendulum from this terminal."""
    _need_ros()
    from sim_nodes.ros.commands.keys import run_keys

    run_keys(_ros_args(context))


def main() -> None:
    """Run the command, turning each of the package's own errors into one message."""
    words = sys.argv[1:]
    cut = words.index("--ros-args") if "--ros-args" in words else len(words)
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores the first
        signal.signal(number, signal.default_int_handler)
    if "-p" in words[:cut]:
        sys.exit("Error: parameters follow --ros-args, as in `up rover --ros-args -p soil:=lunar`")
    try:
        cli(words[:cut], "sim-nodes", obj=words[cut:])
    except (SimNodesError, OSError) as error:
        sys.exit(f"Error: {error}")
