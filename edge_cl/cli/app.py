"""The table of commands. Their modules import heavy things only when a command runs, so that all start quickly."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from edge_cl.cli import ask, evaluate, labels, look, manage, serve, take_back, teach, watch
from edge_cl.cli.bench import bench
from edge_cl.cli.compare import compare
from edge_cl.cli.doctor import doctor
from edge_cl.cli.export import export
from edge_cl.cli.options import Home

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"edge-cl {version('edge-cl')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    home: Home = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Teach a small device from pictures, sounds, sentences and sensor rows, one sample at a time."""
    if home is not None:
        os.environ["EDGE_CL_HOME"] = str(home)


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(command)


_add("Teach and ask", teach.learn, ask.predict, teach.feedback, ask.rank, ask.embed)
_add("Look", look.status, look.list_, look.history, evaluate.evaluate, compare)
_add("Take back", take_back.undo, take_back.retract, take_back.snapshot, look.snapshots)
_add("Take back", take_back.delete_snapshot, take_back.rollback, take_back.resume)
_add("Labels", labels.rename, labels.protect, labels.unprotect, labels.forget, labels.unlearn)
_add("Manage", manage.create, manage.configure, manage.delete, manage.backup, manage.restore, manage.pull)
_add("This board", export, doctor, bench)
_add("Run", serve.serve, watch.watch)
