"""The subcommands that measure a controller, with a device or with people."""

from pathlib import Path

import click

from sim_nodes.cli.common import (
    FILE,
    need_ros,
    out_option,
    overwrite_option,
    port_option,
    profile_option,
)
from sim_nodes.core.errors import InputError
from sim_nodes.core.interrupts import uninterrupted
from sim_nodes.master.names import MASTERS

_CHOSEN = click.Choice([name for name in MASTERS if name != "auto"], False)


@click.command()
@click.argument("scenario", type=FILE)
@click.option("--master", type=_CHOSEN, help="A device to shake, for its own mass and friction.")
@port_option
@profile_option
@click.option(
    "--mass",
    type=click.FloatRange(0.005, 50),
    default=0.06,
    show_default=True,
    help="Of the handle, kg, without --master.",
)
@click.option(
    "--friction",
    type=click.FloatRange(0.01, 100),
    default=0.4,
    show_default=True,
    help="The device's own viscous friction, N s/m, likewise.",
)
@out_option("out/characterise")
@overwrite_option
def characterise(
    scenario: Path,
    master: str | None,
    port: str | None,
    profile: str | None,
    mass: float,
    friction: float,
    out: Path,
    overwrite: bool,
) -> None:
    """Measure a manipulation scenario's controller, and the walls that a device renders stably."""
    from sim_nodes.master.identify import identify
    from sim_nodes.master.process import choose_master
    from sim_nodes.studies.analysis.characterise import FILES, Characteristics
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.scenarios.loading import load_manipulation

    config = load_manipulation(scenario)
    if port and not master:
        raise InputError("--port needs --master")
    with claim_folder(out, FILES, overwrite):
        ratings, address, _ = choose_master(master or "simulated", port or "", profile or "")
        if address is not None:
            click.confirm("The handle will shake, with up to 1 N. Is it free?", abort=True)
        if master:
            mass, friction, lag = identify(ratings, address)
            click.echo(f"It has {mass:.3g} kg and {friction:.3g} N s/m, and lags by {lag:.2g} s")
        found = Characteristics(config, ratings, mass, friction, measured=bool(master))
        with uninterrupted(), replacing(out, FILES) as staging:
            found.save(staging, scenario.name)
    click.echo(f"Report: {out / 'report.html'}")


@click.command()
@click.argument("study_file", type=FILE)
@click.option("--participant", required=True, metavar="ID", help="Such as P01.")
@click.option("--scripted", is_flag=True, help="Let the model of an operator take part instead.")
@click.option("--master", type=_CHOSEN, help="The haptic device; `simulated` for a gamepad.")
@port_option
@profile_option
@out_option()
def study(
    study_file: Path, participant: str, scripted: bool, out: Path, **device: str | None
) -> None:
    """Take one participant through a study's trials. Run it again to resume."""
    from sim_nodes.studies.participants.runner import run_participant, scripted_trial

    if scripted == bool(device["master"]):
        raise InputError("give either --master or --scripted")
    if scripted:
        run_participant(study_file, out, participant, scripted_trial, "scripted", click.echo)
    else:
        need_ros()
        from sim_nodes.ros.commands.trials import live_trials

        def wait(text: str) -> None:
            click.prompt(text, default="", show_default=False)

        def ask(question: str) -> int:
            return int(click.prompt(question, type=click.IntRange(0, 100)))

        with live_trials({key: value for key, value in device.items() if value}, wait) as trial:
            master = str(device["master"])
            run_participant(study_file, out, participant, trial, master, click.echo, ask)
    click.echo(f"Table: {out / 'table.csv'}\nReport: {out / 'report.html'}")
