import click


@click.command("doctor")
@click.option("--pig-home", is_flag=True, help="Fetch Pig if need be, and print only the folder that has bin/pig.")
def command(pig_home: bool) -> None:
    """Say what this machine lacks for Pig and Hadoop, and how to get it."""
    from mrmc.launcher.pig import checks, runtime

    if pig_home:
        click.echo(runtime.fetched_pig().parent.parent)
        return
    findings = checks.findings()
    for finding in findings:
        click.echo(f"{finding.verdict:<8}{finding.subject:<10}{finding.text}")
    if any(finding.verdict == checks.MISSING for finding in findings):
        click.echo("Only Pig and Hadoop need what is missing; the other commands run without it.")
        raise SystemExit(1)
