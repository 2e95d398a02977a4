"""The subcommands that run beside other programs: nodes, or a controller in lock-step."""

from pathlib import Path

import click

from sim_nodes.cli.common import FILE, need_ros, out_option, port_option, profile_option
from sim_nodes.master.names import MASTERS

network_option = click.option(
    "--network",
    is_flag=True,
    help="Reach other machines, as your ROS variables say. It can then move a real robot.",
)


def _start_ros(network: bool) -> None:
    need_ros()
    from sim_nodes.ros.common.context import keep_to_loopback

    if not network:
        keep_to_loopback()


def _ros_args(context: click.Context) -> list[str]:
    return list(context.obj or [])


@click.command()
@click.argument("world", type=FILE, required=False)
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
    from sim_nodes.rover import RoverConfig
    from sim_nodes.rover.control.executor import CommandExecutor
    from sim_nodes.rover.lockstep.server import serve

    executor = CommandExecutor(RoverConfig.from_file(world) if world else RoverConfig())
    click.echo(f"Offering the block at {block}")
    serve(executor, block, period, timeout)


@click.command()
@click.argument(
    "systems",
    nargs=-1,
    type=click.Choice(["rover", "pendulum", "haptics", "teleop", "slave", "console", "dig"], False),
)
@click.option(
    "--master", type=click.Choice(MASTERS, False), help="The haptic device.  [default: auto]"
)
@port_option
@profile_option
@click.option("--urdf", type=FILE, help="Your rover's URDF or xacro file.")
@click.option("--world", type=FILE, help="A world file, which may have several rovers.")
@click.option("--record", metavar="FILE", help="A new file for the commands, to `replay`.")
@network_option
@click.pass_context
def up(
    context: click.Context, /, systems: tuple[str, ...], network: bool, **options: str | None
) -> None:
    """Run nodes, by default all but the slave; `dig` runs those for digging.

    What follows --ros-args goes to each of them."""
    _start_ros(network)
    from sim_nodes.ros.common.context import NETWORK
    from sim_nodes.ros.common.supervisor import run_systems

    bridge = {key: str(value) for key, value in options.items() if value}
    rover: dict[str, str] = {
        key: bridge.pop(key) for key in ("urdf", "world", "record") if key in bridge
    }
    arguments = ["--", NETWORK] * network + _ros_args(context)
    run_systems(systems, {"rover": rover, "haptic_bridge": bridge}, arguments, click.echo)


@click.command()
@out_option("out/demo")
def demo(out: Path) -> None:
    """Run a scripted mission over the live ROS graph, and write a report."""
    need_ros()
    from sim_nodes.ros.commands.demo import run_demo

    run_demo(out, click.echo)


@click.command()
@network_option
@click.pass_context
def keys(context: click.Context, network: bool) -> None:
    """Drive the rover and the pendulum from this terminal."""
    _start_ros(network)
    from sim_nodes.ros.commands.keys import run_keys

    run_keys(_ros_args(context))
