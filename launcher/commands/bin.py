from typing import Any

import click

import mrmc
from mrmc.launcher import options
from mrmc.launcher.supervisor import supervise


@click.command("bin")
@click.argument("reads", nargs=-1, required=True, type=click.Path())
@options.output
@click.option("--bins", type=int, metavar="N", help="Number of bins.  [default: found from the data]")
@click.option("--contigs", is_flag=True, help="READS are contigs. Headers with a depth, or --depths, say so too.")
@click.option("--depths", type=click.Path(), metavar="TABLE", help="Each contig's name and depth, tab-separated.")
@options.threads
@options.report
@options.force
def command(**settings: Any) -> None:
    """Sort shotgun reads or contigs by genome.

    READS are FASTA or FASTQ files, plain or compressed, and are binned together. Mates stay together, whether
    in files named as a pair (_R1 and _R2, or _1 and _2) or interleaved in one.
    """
    supervise(settings["output"])
    mrmc.bin_reads(**settings)
