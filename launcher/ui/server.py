"""The local server behind `mrmc ui`.

Every address starts with a secret, which keeps out other users of this machine and pages of other sites.
A cookie would not do: browsers send it to every port of 127.0.0.1.
"""

import logging
import secrets
import shutil
import signal
import socket
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Any

import click
import flask
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from mrmc.errors import SetupError, UsageError
from mrmc.launcher.ui import form
from mrmc.launcher.ui.runs import Run, command_line
from mrmc.output.folder import NO_ROOM

HERE = Path(__file__).parent
LOOPBACK = "127.0.0.1"
LARGEST_UPLOAD = 2 << 30
PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
# Results hold users' text, so nothing in them may run.
RESULT_POLICY = "sandbox; default-src 'none'; img-src data: 'self'; style-src 'unsafe-inline'; frame-ancestors 'self'"


def serve(port: int, keep: Path | None, browser: bool) -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    # Closing the terminal must not leave a run, or uploads, behind. Under nohup the signal stays ignored.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SetupError(f"Cannot use port {port}: {error.strerror}. Choose another, or leave out --port.") from error
    secret, runs = secrets.token_urlsafe(24), list[Run]()
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
    with listener, tempfile.TemporaryDirectory(prefix="mrmc-ui-") as scratch:
        app = make_app(secret, runs, Path(scratch), keep and keep.resolve())
        server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        click.echo(f"Open {address}\nKeep that address to yourself. Ctrl-C stops the page.")
        if browser:
            # Other users can read a browser's command line, so the secret travels in a private file.
            door = Path(scratch, "open.html")
            door.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            threading.Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
        try:
            server.serve_forever()
        finally:
            for run in runs:
                run.cancel()


def make_app(secret: str, runs: list[Run], scratch: Path, keep: Path | None) -> flask.Flask:
    app = flask.Flask(__name__, template_folder=HERE, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_UPLOAD
    pages, starting, request = flask.Blueprint("pages", __name__), threading.Lock(), flask.request

    def numbered(number: int) -> Run:
        return runs[number - 1] if 1 <= number <= len(runs) else flask.abort(404)

    @app.before_request
    def guard() -> None:
        is_local = request.host.partition(":")[0] in (LOOPBACK, "localhost")
        is_own = request.origin in (None, f"http://{request.host}")
        knows_secret = secrets.compare_digest(request.path.split("/")[1].encode(), secret.encode())
        if not (is_local and is_own and knows_secret):
            flask.abort(403, "Use the whole address that `mrmc ui` printed.")

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        policy = RESULT_POLICY if request.endpoint == "pages.result_file" else PAGE_POLICY
        response.headers["Content-Security-Policy"] = policy
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(UsageError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> flask.Response:
        code, text = (error.code, error.description) if isinstance(error, HTTPException) else (400, str(error))
        if code == 413:
            text = f"The page takes at most {LARGEST_UPLOAD >> 30} GB. Run the command shown here instead."
        elif isinstance(error, OSError) and error.errno in NO_ROOM:
            places = " or ".join(map(str, filter(None, [scratch.parent, keep])))
            code, text = 507, f"There is no room in {places}. Free some space, or start again with another TMPDIR."
        return flask.Response(text, code, mimetype="text/plain")

    @pages.get("/")
    def page() -> str:
        return flask.render_template("page.html", form=form, keep=keep)

    @pages.get("/<any('page.js', 'page.css'):name>")
    def asset(name: str) -> flask.Response:
        return flask.send_file(HERE / name)

    @pages.post("/command")
    def command() -> Any:
        return {"command": command_line(form.arguments(request.form, form.file_names(request.form.to_dict())))}

    @pages.get("/runs")
    def statuses() -> Any:
        return [run.status() for run in runs]

    @pages.post("/runs")
    def begin() -> Any:
        names = form.file_names({role: file.filename or "" for role, file in request.files.items()})
        if "table" not in names:
            raise UsageError("Choose a table, or paste one.")
        arguments = form.arguments(request.form, names)
        with starting:
            if any(run.state == "running" for run in runs):
                raise UsageError("A run is under way. Wait for it, or cancel it.")
            (keep or scratch).mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=f"run{len(runs) + 1}-", dir=keep or scratch))
            try:
                for role, name in names.items():
                    request.files[role].save(folder / name)
                runs.append(Run(folder, arguments))
            except OSError:
                shutil.rmtree(folder)
                raise
            return {"number": len(runs)}

    @pages.post("/runs/<int:number>/cancel")
    def cancel(number: int) -> Any:
        numbered(number).cancel()
        return {}

    @pages.get("/runs/<int:number>/result/<path:name>")
    def result_file(number: int, name: str) -> flask.Response:
        kind = "text/plain" if name.endswith((".tsv", ".log")) else None
        return flask.send_from_directory(numbered(number).result, name, mimetype=kind)

    @pages.get("/runs/<int:number>/result.zip")
    def archive(number: int) -> flask.Response:
        if (run := numbered(number)).state != "done":
            flask.abort(404)
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            packed = shutil.make_archive(f"{folder}/result", "zip", run.result.parent, run.result.name)
            return flask.send_file(packed, as_attachment=True)

    app.register_blueprint(pages, url_prefix=f"/{secret}")
    return app
