"""The subcommand that checks a haptic device."""

import click

from sim_nodes.cli.common import need_ros, port_option, profile_option
from sim_nodes.core.errors import InputError
from sim_nodes.core.plugins import is_plugin
from sim_nodes.master.names import SERIAL_MASTERS


def _confirm_axes(master: str, port: str | None, name: str) -> None:
    from sim_nodes.master.axes import confirm_axes
    from sim_nodes.master.device import await_answer, driver_of, zeroing
    from sim_nodes.master.profile import load_profile

    profile = load_profile(master, name)
    if profile.over_ros:
        need_ros()
    elif not port and not is_plugin(profile.protocol):
        raise InputError("--axes needs --port")
    with zeroing(driver_of(profile)(port or "", profile)) as device:
        if not profile.over_ros:
            await_answer(device)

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
    found = load_profile(master, profile or "")
    if (port or is_plugin(found.protocol)) and not found.over_ros:
        findings = check_device(
            port or "", found, seconds, lambda line: click.echo(f"\r{line}", nl=False)
        )
        click.echo(f"\n{findings}")
    elif found.over_ros:
        click.echo("Add --axes to test a ROS driver.")
    else:
        click.echo("Add --port to test one.")
