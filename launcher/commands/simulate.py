from typing import Any

import click

import mrmc
from mrmc.launcher import options
from mrmc.launcher.supervisor import supervise


@click.group("simulate")
def command() -> None:
    """Make reads with known truth."""


@command.command()
@click.argument("references", required=False, type=click.Path())
@options.output
@click.option("--primers", nargs=2, metavar="FORWARD REVERSE", help="Cut the references between these primers.")
@click.option("--species", type=int, help="[default: all references, or 30 made-up species]")
@click.option("--length", default=253, help="Length of made-up species.")
@click.option("--reads", default=10_000, help="Reads per sample.")
@click.option("--samples", default=1)
@click.option("--sigma", default=1.5, help="Spread of the log-normal abundances; 0 is even.")
@click.option("--error", default=0.005, help="Share of bases that are wrong.")
@click.option("--up-to", is_flag=True, help="Spread each read's errors evenly from none to the share --error.")
@click.option("--indels", default=0.1, help="Share of errors that are insertions or deletions.")
@click.option("--seed", default=1)
@options.force
def amplicons(**settings: Any) -> None:
    """Amplicon reads from the sequences in REFERENCES, or from made-up species."""
    supervise(settings["output"])
    mrmc.simulate_amplicons(**settings)


def _ratios(text: str) -> list[float]:
    return [float(part) for part in text.replace(",", ":").split(":")]


@command.command()
@click.argument("genomes", nargs=-1, required=True, type=click.Path())
@options.output
@click.option("--reads", default=50_000, help="Reads, or pairs, in all.")
@click.option("--length", default=1000, help="Length of a read.")
@click.option("--ratios", type=_ratios, metavar="A:B:...", help="Each genome's share of the reads.  [default: equal]")
@click.option("--error", default=0.01, help="Share of bases that are wrong.")
@click.option("--indels", default=0.1, help="Share of errors that are insertions or deletions.")
@click.option("--insert", type=int, metavar="N", help="Make pairs, from the ends of fragments of N bases.")
@click.option("--spread", default=0.0, help="Sigma of the log-normal lengths of reads, or of pairs' fragments.")
@click.option("--seed", default=1)
@options.force
def shotgun(**settings: Any) -> None:
    """Whole-metagenome reads from GENOMES, one FASTA file for each organism."""
    supervise(settings["output"])
    mrmc.simulate_shotgun(**settings)
