"""Work goes on in a child process, so that its parent can stop it at any moment, and say why it died.

Python acts on Ctrl-C only between calls, and one call to scipy, pandas or LLVM can hold the GIL for a minute.
"""

import ctypes
import os
import resource
import signal
from pathlib import Path

import click

from mrmc.errors import SetupError

PR_SET_PDEATHSIG = 1
# With less, libraries fail to load, and OpenBLAS can wait for its buffers for ever.
LEAST_ADDRESS_SPACE = 10**9
# What Ctrl-C, `kill` and closing the terminal send.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def supervise(output: str | Path | None = None) -> None:
    """Fork, and return only in the child. It may be killed outright, so a process that it starts must `die_with` it."""
    context = click.get_current_context()
    # Another program that calls our commands must not be forked.
    if not (context.obj or {}).get("owns_process"):
        return
    if 0 <= (allowed := resource.getrlimit(resource.RLIMIT_AS)[0]) < LEAST_ADDRESS_SPACE:
        raise SetupError(f"`ulimit -v` allows {allowed / 1e9:.2f} GB, and mrmc needs at least 1 GB. Raise it.")
    stops = {number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN}
    signal.signal(signal.SIGCHLD, lambda *_: None)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*stops, signal.SIGCHLD})
    parent = os.getpid()
    if not (child := os.fork()):
        _become_child(parent, stops, mask)
        return
    code = _wait(child, stops)
    if code >= 0:
        context.exit(code)
    if output:
        from mrmc.output.folder import remove_abandoned_draft

        remove_abandoned_draft(output)
    if -code in stops:
        raise KeyboardInterrupt
    if -code == signal.SIGKILL:
        raise SetupError("The run was killed, most likely for want of memory. Allow it more, or give a smaller input.")
    cause = signal.strsignal(-code)
    raise SetupError(f"The run died: {cause}. If its memory or time is limited, allow more; if not, this is a bug.")


def die_with(parent: int) -> None:
    """Have Linux kill this process when its parent ends."""
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _become_child(parent: int, stops: set[signal.Signals], mask: set[int | signal.Signals]) -> None:
    die_with(parent)
    for number in (*stops, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    # Our own threads share out the work. OpenBLAS would start one more for each core, whatever --threads says.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def _wait(child: int, stops: set[signal.Signals]) -> int:
    """The child's exit code, or minus the signal that ended the run."""
    while (number := signal.sigwait({*stops, signal.SIGCHLD})) == signal.SIGCHLD:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return -number
