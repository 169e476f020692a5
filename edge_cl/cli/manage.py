"""`create`, `configure`, `delete`, `backup`, `restore` and `pull`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place, given_settings
from edge_cl.cli.look import settings_of
from edge_cl.cli.output import confirm, count, downloading, show, table
from edge_cl.errors import StateError


@o.taking(o.FIXED_SETTINGS, o.SETTINGS)
def create(
    context: typer.Context,
    name: o.Name,
    backbone: Annotated[str, typer.Option(help="A built-in backbone, or the path of a model folder.")],
    task: o.Task = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Create a learner without a lesson, say to rank a feed before the first vote."""
    place = Place(name, home)
    if place.exists():
        raise StateError(f"There is already a learner {name}. Choose another name, or use `edge-cl configure`.")
    with place.create(given_settings(context.params)) as learner:
        status = learner.status()
    show(status, as_json, f"Created {name}.", *table((), settings_of(status)))


@o.taking(o.SETTINGS)
def configure(
    context: typer.Context,
    name: o.Name,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Change a learner's settings, and show them."""
    with Place(name, home).open() as learner:
        if settings := given_settings(context.params):
            learner.configure(**settings)
        status = learner.status()
    show(status, as_json, *table((), settings_of(status)))


def delete(name: o.Name, yes: o.Yes = False, home: o.Home = None, as_json: o.Json = False) -> None:
    """Delete a learner, with its snapshots."""
    place = Place(name, home)
    place.require()
    confirm(f"Delete {name} and all that it has learned?", yes)
    place.delete()
    show({}, as_json, f"Deleted {name}.")


def backup(
    name: o.Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write; in a folder, it is NAME.backup.")],
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Write a learner to one portable file, also while the server runs."""
    place = Place(name, home)
    target = file / f"{place.name}.backup" if file.is_dir() else file
    if target.resolve().parent == place.home.folder.resolve() and target.suffix == ".db" and target.exists():
        raise StateError(f"{target} is a learner. Write the backup somewhere else.")
    with place.open() as learner:
        learner.backup(target)
    size = target.stat().st_size
    show({"path": target, "bytes": size}, as_json, f"Wrote {name} to {target} ({size / 1e6:.1f} MB).")


def restore(
    name: o.Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that backup wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the learner of that name.")] = False,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Make a learner from a backup."""
    place = Place(name, home)
    if place.exists() and not replace:
        raise StateError(f"There is already a learner {name}. Choose another name, or overwrite it with --replace.")
    place.restore(file, replace)
    with place.open() as learner:
        status = learner.status()
    show(status, as_json, f"Restored {name} with {count(status.lessons, 'lesson')}.")


def pull(
    backbones: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BACKBONE]...", help="Else this board's backbones for pictures, text and sound."),
    ] = None,
    device: o.Device = None,
    as_json: o.Json = False,
) -> None:
    """Download and build backbones now, so that all else works offline."""
    from edge_cl.backbones import pull as pull_backbone
    from edge_cl.devices import load_profile

    profile = load_profile(device or "auto")
    folders = {}
    for backbone in backbones or [profile.backbone_for(kind) for kind in ("picture", "text", "sound")]:
        with downloading() as report:
            folders[backbone] = pull_backbone(backbone, profile, report, here=device is None)
    result = [{"backbone": backbone, "folder": folder} for backbone, folder in folders.items()]
    show(result, as_json, *(f"{backbone} is ready in {folder}." for backbone, folder in folders.items()))
