"""The subcommand that plans a traverse for many dates."""

from collections import Counter
from pathlib import Path

import click

from sim_nodes.cli.common import FILE, out_option, overwrite_option
from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.core.interrupts import uninterrupted

_MOST_STARTS = 20_000


@click.command()
@click.argument("scenario", type=FILE)
@click.option(
    "--days", type=click.FloatRange(0.01, 7400), default=365, show_default=True, help="To scan."
)
@click.option(
    "--every",
    type=click.FloatRange(0.1, 1e4),
    default=24,
    show_default=True,
    help="Hours between starts.",
)
@out_option("out/calendar")
@overwrite_option
def calendar(scenario: Path, days: float, every: float, out: Path, overwrite: bool) -> None:
    """Plan a traverse for each start date from its own on, without driving it."""
    from tqdm import tqdm

    from sim_nodes.studies import load_scenario
    from sim_nodes.studies.folders import claim_folder, replacing
    from sim_nodes.studies.scenarios.traverse import TraverseScenario
    from sim_nodes.studies.traverse.calendar import FILES, save, scan

    if not isinstance(mission := load_scenario(scenario), TraverseScenario):
        raise InputError(f"{scenario}: must be of `kind: traverse`")
    if (count := max(round(24 * days / every), 1)) > _MOST_STARTS:
        raise InputError(f"a calendar may have at most {_MOST_STARTS} starts, and this has {count}")
    with claim_folder(out, FILES, overwrite):
        rows = []
        try:
            for row in tqdm(scan(mission, count, every), total=count, unit="start", disable=None):
                rows.append(row)
        except KeyboardInterrupt:
            if not rows or (out / FILES[0]).exists():  # which a part must not replace
                raise
        with uninterrupted(), replacing(out, FILES) as staging:
            save(staging, scenario.name, mission.describe(), rows)
    for answer, starts in Counter(row["answer"] for row in rows).most_common():
        click.echo(f"{answer:10} {starts}")
    click.echo(f"Table: {out / 'calendar.csv'}\nReport: {out / 'report.html'}")
    if len(rows) < count:
        raise SimNodesError(f"interrupted after {len(rows)} of {count} starts")
