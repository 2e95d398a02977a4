"""The subcommand that checks a haptic device."""

import contextlib

import click

from sim_nodes.cli.common import need_ros, port_option, profile_option
from sim_nodes.core.errors import InputError
from sim_nodes.master.names import SERIAL_MASTERS


def _confirm_axes(master: str, port: str | None, name: str) -> None:
    from sim_nodes.master.axes import confirm_axes
    from sim_nodes.master.device import Device, SerialDevice, await_answer
    from sim_nodes.master.profile import load_profile

    profile = load_profile(master, name)
    with contextlib.ExitStack() as stack:
        device: Device
        if profile.over_ros:
            need_ros()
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


@click.command("device-check")
@click.option(
    "--master",
    default="serial",
    show_default=True,
    type=click.Choice([*SERIAL_MASTERS, "ros"], False),
)
@port_option
@profile_option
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
