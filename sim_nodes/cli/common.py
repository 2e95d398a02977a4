"""The options and checks that subcommands share."""

import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from sim_nodes.core.errors import SimNodesError

_Command = TypeVar("_Command", bound=Callable[..., None])
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace results that are there.")
bag_option = click.option("--bag", is_flag=True, help="Also write the topics, to the folder bag/.")
port_option = click.option("--port", metavar="DEV", help="The master's serial port.")
profile_option = click.option("--profile", help="A device profile's name or file.")


def out_option(default: str | None = None) -> Callable[[_Command], _Command]:
    path = click.Path(path_type=Path)
    option = partial(
        click.option, "--out", type=path, metavar="DIR", help="Folder for the results."
    )
    return option(default=default, show_default=True) if default else option(required=True)


def need_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise SimNodesError(
            "this needs ROS 2: source it, or on x86-64 Linux install the `ros` extra"
        )
