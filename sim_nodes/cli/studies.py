"""The subcommands that work out a result and write it to a folder."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from sim_nodes.cli.common import FILE, bag_option, out_option, overwrite_option
from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.core.interrupts import uninterrupted


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _run(scenario: Path, out: Path, overwrite: bool, bag: bool, kind: str = "") -> None:
    from sim_nodes.studies import load_scenario
    from sim_nodes.studies.runner import run_into

    loaded = load_scenario(scenario)
    if kind and loaded.kind != kind:
        raise InputError(f"{scenario}: is a scenario, for `sim-nodes run`, and no recording")
    try:
        result, place = run_into(loaded, out, scenario.name, overwrite, bag)
    except InputError as error:
        raise InputError(f"{scenario}: {error}") from None
    _warn(result.warnings)
    width = max(20, *map(len, result.summary))
    for name, value in result.summary.items():
        shown = f"{value:.6g}" if isinstance(value, float) else value
        click.echo(f"{name:{width}} {'-' if value is None else shown}")
    click.echo(f"Report: {place / 'report.html'}")
    if not result.outcome.passed:
        status = result.outcome.status
        raise SimNodesError(f"{scenario}: {status}: {result.error}. The results are in {place}")


@click.command()
@click.argument("scenario", type=FILE)
@out_option()
@bag_option
@overwrite_option
def run(scenario: Path, out: Path, bag: bool, overwrite: bool) -> None:
    """Run a scenario at full speed, without ROS. The exit status is 0 only if it passes."""
    _run(scenario, out, overwrite, bag)


@click.command()
@click.argument("recording", type=FILE)
@out_option("out/replay")
@bag_option
@overwrite_option
def replay(recording: Path, out: Path, bag: bool, overwrite: bool) -> None:
    """Repeat a recorded live run at full speed, and check that it is the same bit for bit."""
    _run(recording, out, overwrite, bag, "replay")


@click.command()
@click.argument("sweep_file", type=FILE)
@out_option()
@click.option("--scheduler", metavar="ADDRESS", help="A dask scheduler; else the local cores.")
@click.option("--jobs", type=click.IntRange(1, 1024), help="Local processes; else one a core.")
@overwrite_option
def sweep(
    sweep_file: Path, out: Path, scheduler: str | None, jobs: int | None, overwrite: bool
) -> None:
    """Run a scenario over a grid or a random sample. Run it again to resume."""
    from tqdm import tqdm

    from sim_nodes.studies.sweeps.report import UNCOUNTED
    from sim_nodes.studies.sweeps.sweep import run_sweep, version_notes

    with tqdm(unit="case", delay=0.5, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        rows = run_sweep(
            sweep_file, out, scheduler=scheduler, jobs=jobs, overwrite=overwrite, progress=progress
        )
    _warn(version_notes(rows))
    counts = Counter(row["outcome"] for row in rows)
    apart = "".join(f", {counts[name]} {name}" for name in UNCOUNTED if counts[name])
    click.echo(
        f"{len(rows)} cases, {counts['failed']} failed{apart}\n"
        f"Table: {out / 'table.csv'}\nReport: {out / 'report.html'}"
    )


model_option = click.option(
    "--model",
    help="The wheel-soil law: load_number, wong_reece, bekker, or package.module:function.",
)


@click.command()
@click.argument("tables", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--soil", default="dry_sand", show_default=True, help="Preset or soil file to start from."
)
@click.option("--rover", help="A preset, URDF or YAML file: slopes are driven by this whole rover.")
@click.option("--radius", type=float, help="The wheel's, m; else the rover's.")
@click.option("--width", type=float, help="The wheel's, m; else the rover's.")
@click.option(
    "--grouser-height", type=float, multiple=True, help="m; once, or once for each table."
)
@click.option("--grousers", type=int, multiple=True, help="Their number; likewise.")
@click.option("--stiffness", type=float, help="A compliant wheel's, N/m.")
@click.option("--slip-radius", help="By which the tables define slip: rim, or the grousers' tip.")
@model_option
@click.option("--pose-topic", help="A bag's topic with the measured pose, if it has several.")
@click.option("--load", type=float, help="Weight on one wheel, N, for a table without that column.")
@click.option("--gravity", default="earth", show_default=True, help="Of the test: a name, or m/s².")
@click.option(
    "--only", multiple=True, metavar="COLUMN=VALUE", help="Use only the rows with this value."
)
@click.option(
    "--values",
    default="",
    help="Values to fit, with commas between; else the law's usual three or four.",
)
@out_option()
@overwrite_option
def fit(out: Path, overwrite: bool, values: str, soil: str, **given: Any) -> None:
    """Fit a soil to testbed, slope or plate-sinkage tables, or to a drive's CSV log or bag."""
    from sim_nodes.core.config import parse_gravity
    from sim_nodes.soil import Soil
    from sim_nodes.studies.analysis.fit import FILES, FitResult
    from sim_nodes.studies.analysis.fit_inputs import read_tables
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.reports.page import as_text

    start = Soil.parse(soil, "--soil")
    tables, notes = read_tables(**given)
    click.echo("\n".join(notes))
    with claim_folder(out, FILES, overwrite):
        names = values.replace(",", " ").split()
        outcome = FitResult.of(start, tables, names, parse_gravity(given["gravity"]))
        with uninterrupted(), replacing(out, FILES) as staging:
            outcome.save(staging, notes)
    click.echo("".join(f"\n{as_text(table)}\n" for table in outcome.tables()))
    _warn(outcome.warnings)
    click.echo(f"Soil: {out / 'soil.yaml'}\nReport: {out / 'report.html'}")
    if outcome.failure:
        raise SimNodesError(outcome.failure)


@click.command()
@click.option("--rover", default="zhurong", show_default=True, help="A preset, URDF or YAML file.")
@click.option("--soil", default="utopia", show_default=True, help="A preset or a soil file.")
@click.option("--gravity", default="mars", show_default=True, help="A name, or m/s².")
@click.option("--terrain", "--map", type=FILE, help="A height map, or a world file that names one.")
@click.option("--slip", default=0.6, show_default=True, help="The most to design for.")
@click.option("--speed", type=float, help="To design for, m/s; else a slow crawl.")
@model_option
@out_option("out/mobility")
@overwrite_option
def mobility(
    rover: str,
    terrain: Path | None,
    slip: float,
    speed: float | None,
    out: Path,
    overwrite: bool,
    **keys: str,
) -> None:
    """Report what a rover can do on a soil and, given a height map, where it can go."""
    from sim_nodes.rover import RoverConfig
    from sim_nodes.studies.analysis.inspection import read_rover
    from sim_nodes.studies.analysis.mobility import Mobility
    from sim_nodes.studies.analysis.mobility_report import FILES, answers, remarks, save_mobility
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.reports.page import as_text

    given = {key: value for key, value in keys.items() if value is not None}
    is_world = terrain and terrain.suffix.lower() in (".yaml", ".yml")
    ground = {"terrain": {"file": terrain} if terrain else {"slope_deg": 0}}
    config = RoverConfig.from_file(terrain) if terrain and is_world else RoverConfig.parse(ground)
    config = config.replace(rover=read_rover(rover), rovers={}, **given)
    config.make_terrain()  # a wrong map is refused before the trials
    with claim_folder(out, FILES, overwrite):
        found = Mobility.measure(config, slip, speed)
        with uninterrupted(), replacing(out, FILES) as staging:
            save_mobility(found, staging, keys["soil"])
    click.echo(as_text(answers(found)))
    _warn(remarks(found))
    click.echo(f"Report: {out / 'report.html'}")


@click.command()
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
    from sim_nodes.studies.analysis import inspection
    from sim_nodes.studies.folders import claim_folder
    from sim_nodes.studies.reports.page import as_text

    mechanism = load_mechanism(inspection.read_rover(rover))
    if as_json:
        click.echo(json.dumps(inspection.findings(mechanism), indent=2))
    else:
        click.echo("\n\n".join(map(as_text, inspection.tables(mechanism))))
        click.echo("".join(f"\nAssumed: {note}" for note in mechanism.notes))
        click.echo("".join(f"\nNot used: {tag}" for tag in mechanism.unused))
    if out or not as_json:
        folder = out or Path("out/inspect")
        picture = folder / f"{Path(rover).stem}.png"
        with claim_folder(folder, [], True):
            inspection.drawing(mechanism).savefig(picture, dpi=110)
        click.echo(f"Drawing: {picture}", err=as_json)


@click.command()
@out_option("out/figures")
@overwrite_option
def figures(out: Path, overwrite: bool) -> None:
    """Redraw the papers' result figures, and the creep experiment, from our own runs."""
    from sim_nodes.studies.analysis.figures import FIGURES
    from sim_nodes.studies.folders import claim_folder, replacing

    with claim_folder(out, FIGURES, overwrite), replacing(out, FIGURES) as staging:
        for name, draw in FIGURES.items():
            draw().savefig(staging / name, dpi=100)
            click.echo(out / name)
