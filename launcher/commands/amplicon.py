from typing import Any

import click

import mrmc
from mrmc.amplicon.settings import LABELS, UNMERGED, AmpliconSettings
from mrmc.cluster.extras import AMPLICON_FORMATS
from mrmc.cluster.settings import STRANDS
from mrmc.launcher import options
from mrmc.launcher.supervisor import supervise
from mrmc.methods.settings import LINKS, METHODS


def setting(flag: str, explanation: str, **more: Any) -> Any:
    """It shows the default of AmpliconSettings, but passes None, so that a later batch can inherit instead."""
    default = getattr(AmpliconSettings, flag.removeprefix("--").replace("-", "_"))
    return click.option(flag, help=f"{explanation}  [default: {default}]", **more)


@click.command("amplicon")
@click.argument("reads", nargs=-1, type=click.Path())
@click.option("-o", "--output", type=click.Path(), metavar="DIR", help="Folder for the result.  [required]")
@click.option("--dry-run", is_flag=True, help="Survey the reads, print the plan, and stop.")
@click.option("--manifest", type=click.Path(), help="Instead of READS: a table of sample, file and mate file.")
@click.option("--barcodes", metavar="TABLE", help="Demultiplex by a mapping file, tag file or FASTA; or none.")
@click.option("--labels", type=click.Choice(LABELS), help="Take samples from read names: ;sample=NAME, or NAME_123.")
@click.option("--skip", multiple=True, metavar="SAMPLE", help="Leave out these samples.")
@click.option(
    "--primers",
    multiple=True,
    help="FORWARD,REVERSE as bases or names (515F,806R), once for each pair; or none.  [default: auto]",
)
@setting("--unmerged", "Pairs that do not overlap.", type=click.Choice(UNMERGED))
@click.option("--truncate", type=int, metavar="N", help="Cut single reads to N bases.")
@click.option("--keep-ends", is_flag=True, default=None, help="Do not cut samples to the region that all cover.")
@click.option(
    "--max-error-rate",
    type=float,
    help="Most expected errors per base.  [default: 0.004 to make a feature, 0.02 to be counted]",
)
@click.option("--min-length", type=int, metavar="N", help="Drop shorter reads, after trimming and merging.")
@click.option("--max-length", type=int, metavar="N", help="Drop longer reads.")
@click.option("--identity", metavar="T", help="For clustering, and for counting reads.  [default: 0.97]")
@click.option("--method", type=click.Choice(METHODS), help="[default: greedy]")
@click.option("--link", type=click.Choice(LINKS), help="Linkage of the method hierarchical.  [default: average]")
@click.option("--strand", type=click.Choice(STRANDS), help="[default: both]")
@click.option("--coverage", metavar="C", help="Least length of the shorter over the longer.  [default: 0.5]")
@click.option("--denoise", is_flag=True, default=None, help="Find ASVs (amplicon sequence variants) instead of OTUs.")
@click.option("--min-size", type=int, metavar="N", help="Least reads in all.  [default: 2]")
@click.option("--keep-chimeras/--remove-chimeras", default=None, help="[default: remove them, de novo]")
@click.option("--keep-cross-talk/--remove-cross-talk", default=None, help="[default: remove it from tables of ASVs]")
@click.option(
    "--taxonomy",
    multiple=True,
    type=click.Path(),
    metavar="REFERENCE",
    help="Classify against this; repeat it to add a table.",
)
@setting("--confidence", "Least support for a rank.", type=float)
@click.option(
    "--exclude", multiple=True, metavar="TAXA", help="Drop these, such as Chloroplast,Mitochondria,unmatched."
)
@options.known
@options.extras(AMPLICON_FORMATS)
@options.study
@options.threads
@options.force
def command(**given: Any) -> None:
    """From raw amplicon reads to a table of OTUs or ASVs, and a report.

    READS are folders of FASTQ files as the sequencer wrote them, or files. A survey of the reads finds their mates,
    barcodes and primers. Then primers are trimmed, pairs merged, and junk, poor reads and chimeras dropped.
    """
    if not (given["output"] or given["dry_run"]):
        raise click.UsageError("Missing option '-o' / '--output'.")
    supervise(given["output"])
    if not given["dry_run"]:
        from mrmc.launcher.head_start import share_compiling

        share_compiling(given["threads"])
    mrmc.process_amplicons(**given)
