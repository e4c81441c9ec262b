"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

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


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


known = _together(
    click.option("--add-to", type=click.Path(), metavar="DIR", help="Keep this earlier result's samples and OTUs."),
    click.option("--reference", type=click.Path(), metavar="FASTA", help="Start from these sequences as named OTUs."),
)


def extras(formats: str) -> Callable[[Any], Any]:
    return _together(
        click.option("--formats", default=formats, help="Also write any of biom,mothur,uc,clstr; or all, or none."),
        click.option("--metadata", type=click.Path(), help="A table of facts about the samples, a row for each."),
        click.option("--groups", is_flag=True, help="Find groups of samples by consensus clustering."),
        report,
    )
