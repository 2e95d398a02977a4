"""The `sim-nodes` command. Each subcommand imports only what it needs, to start quickly."""

import gc
import signal
import sys

import click

from sim_nodes import __version__
from sim_nodes.cli import devices, laboratory, live, planning, studies
from sim_nodes.core.errors import SimNodesError


@click.group(
    commands=[
        studies.run,
        studies.replay,
        studies.sweep,
        planning.calendar,
        studies.fit,
        studies.mobility,
        studies.inspect,
        laboratory.characterise,
        laboratory.study,
        studies.figures,
        live.lockstep,
        live.up,
        live.demo,
        live.keys,
        devices.device_check,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def cli() -> None:
    """A planetary rover on soft soil, a haptic bridge and a pendulum, with or without ROS 2."""


def main() -> None:
    """Run the command, turning each of the package's own errors into one message."""
    words = sys.argv[1:]
    cut = words.index("--ros-args") if "--ros-args" in words else len(words)
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores the first
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if "-p" in words[:cut]:
        sys.exit("Error: parameters follow --ros-args, as in `up rover --ros-args -p soil:=lunar`")
    gc.set_threshold(50_000)  # importing makes many objects, and little garbage
    try:
        cli(words[:cut], "sim-nodes", obj=words[cut:])
    except (SimNodesError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # or collecting what the compiler left would delay the exit
