"""A result folder on a remote file system: like a local one, it appears whole and replaces only an earlier result."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrmc.errors import MrmcError, SetupError
from mrmc.launcher.pig.client import MissingError
from mrmc.launcher.pig.parameters import literal_location
from mrmc.launcher.pig.session import Session
from mrmc.output.folder import RUN_RECORD


@contextmanager
def remote_result(session: Session, location: str, force: bool) -> Iterator[tuple[str, Path]]:
    """Yield a hidden draft location to STORE under, and a local folder whose files join it; write run.json there.

    The record's `stored` names the draft's folders.
    """
    target = literal_location(location).rstrip("/")
    parent, _, name = target.rpartition("/")
    if "://" not in parent:
        raise SetupError(f"{location} is the top of a file system. Name a folder in it.")
    _check_replaceable(session, target, force)
    # Moved under its own name into `parent`, a folder cannot land inside a result that another run has just put there.
    room, extras = f"{parent}/.{name}-draft-{os.urandom(6).hex()}", session.folder / "result"
    draft, earlier, is_set_aside = f"{room}/new-{name}/{name}", f"{room}/{name}", False
    extras.mkdir()
    try:
        yield draft, extras
        session.client.fs("-put", *(path.as_uri() for path in extras.iterdir()), draft)
        if is_set_aside := _check_replaceable(session, target, force):
            session.client.fs("-mv", target, room)
        session.client.fs("-mv", draft, f"{parent}/")
        is_set_aside = False
    finally:
        if is_set_aside:
            try:
                session.client.fs("-mv", earlier, f"{parent}/")
            except MissingError:
                pass
            except MrmcError as error:
                raise SetupError(f"The earlier result is in {earlier}, and could not be put back. {error}") from error
        session.remove(room)


def _check_replaceable(session: Session, target: str, force: bool) -> bool:
    """Whether `target` exists. Raises unless a result may take its place."""
    try:
        names = {path.rpartition("/")[2] for path in session.client.files_at(target)}
    except MissingError:
        return False
    try:
        record = json.loads(session.client.fs("-cat", f"{target}/{RUN_RECORD}")) if RUN_RECORD in names else {}
        written = {*record["files"], *record["stored"]} if record["program"] == "mrmc" else set()
    except (ValueError, KeyError, TypeError):
        written = set()
    if names - written:
        raise SetupError(f"{target} exists and is not just an mrmc result. Name another folder.")
    if names and not force:
        raise SetupError(f"{target} holds an earlier result. Add --force to replace it, or name another folder.")
    return True
