"""Options that several commands share."""

from pathlib import Path

import click

output = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Folder for the result.",
)
force = click.option("--force", is_flag=True, help="Replace an earlier result in DIR.")
threads = click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: all cores]")
report = click.option("--report/--no-report", default=True, help="Write report.html.")
