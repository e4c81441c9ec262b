"""The `mrmc` command: finds the subcommand, and turns errors into one message and an exit code."""

import copy
import gc
import logging
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Any

import click

from mrmc import MrmcError, __version__
from mrmc.launcher import commands
from mrmc.native.frames import with_room_for_calls
from mrmc.progress import command_line

# Each is the attribute `command` of the module of that name.
COMMANDS = sorted(module.name for module in pkgutil.iter_modules(commands.__path__))
INTERRUPTED = 130
NO_THREAD = "can't start new thread"


def _be_quiet(context: click.Context, option: click.Parameter, is_quiet: bool) -> None:
    if is_quiet or not context.parent:
        logging.getLogger("mrmc").setLevel(logging.WARNING if is_quiet else logging.INFO)


# Every command takes it, before or after its name.
QUIET = click.Option(
    ["--quiet"], is_flag=True, expose_value=False, callback=_be_quiet, help="Print only warnings and errors."
)


def _with_quiet(command: click.Command) -> click.Command:
    command = copy.copy(command)
    command.params = [*command.params, QUIET]
    if isinstance(command, click.Group):
        command.commands = {name: _with_quiet(each) for name, each in command.commands.items()}
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return _with_quiet(import_module(f"mrmc.launcher.commands.{cmd_name}").command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except (MrmcError, OSError, MemoryError, RuntimeError) as error:
            if ctx.params["debug"] or (isinstance(error, RuntimeError) and str(error) != NO_THREAD):
                raise
            click.echo(f"Error: {_message(error)}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(
    cls=Commands, params=[QUIET], context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(__version__, prog_name="mrmc")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def cli(debug: bool) -> None:
    """Cluster metagenome reads, on a laptop or on Hadoop."""
    logging.getLogger("mrmc").handlers = [logging.StreamHandler()]


@with_room_for_calls
def main() -> None:
    # Importing numba makes many objects and no garbage; collecting less often saves a tenth of a short run.
    gc.set_threshold(200_000)
    # OpenBLAS's idle threads would spin for a tenth of a second, on cores that we need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # A plain `kill` cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    command_line.set(["mrmc", *sys.argv[1:]])
    try:
        cli(obj={"owns_process": True})
    except SystemExit as stop:
        sys.stdout.flush()
        sys.stderr.flush()
        # Neither wait for a kernel that is still running nor unload LLVM piece by piece.
        os._exit(int(stop.code or 0))


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use a larger machine, or a smaller input."
    if isinstance(error, RuntimeError):
        return "The system allows no more threads. Lower --threads, or raise `ulimit -v` or `ulimit -u`."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
