import click


@click.command("doctor")
@click.option("--pig-home", is_flag=True, help="Fetch Pig if need be, and print only the folder that has bin/pig.")
def command(pig_home: bool) -> None:
    """Say what this machine lacks, and how to get it."""
    from mrmc.launcher.pig import runtime

    if pig_home:
        click.echo(runtime.fetched_pig().parent.parent)
