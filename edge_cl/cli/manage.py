"""`create`, `configure`, `delete`, `backup`, `restore`, `freeze` and `pull`."""

from pathlib import Path
from typing import Any

from click import Argument, Option

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place, given_settings
from edge_cl.cli.output import confirm, count, downloading, note, show, table
from edge_cl.cli.wording import settings_of
from edge_cl.errors import StateError
from edge_cl.regions import Layout, effect


@o.command(o.NAME, Option(["--backbone"], required=True, help=o.BACKBONE.help), o.TASK, *o.HEAD, *o.SETTINGS, *o.COMMON)
def create(name: str, as_json: bool, **given: Any) -> None:
    """Create a learner without a lesson, say to rank a feed before the first vote."""
    place = Place(name)
    if place.exists():
        raise StateError(f"There is already a learner {name}. Choose another name, or use `edge-cl configure`.")
    with place.create(given_settings(given)) as learner:
        status = learner.status()
    show(status, as_json, f"Created {name}.", *table((), settings_of(status)))


@o.command(o.NAME, *o.SETTINGS, *o.COMMON)
def configure(name: str, as_json: bool, **given: Any) -> None:
    """Change a learner's settings, and show them."""
    with Place(name).open() as learner:
        before = learner.status()
        if settings := given_settings(given):
            learner.configure(**settings)
        status = learner.status()
    old, new = (Layout(one.crop, one.regions) for one in (before, status))
    if (change := effect(old, new, status.lessons, status.keep_samples)).changed:
        note(change.message)
    show(status, as_json, *table((), settings_of(status)))


@o.command(o.NAME, o.YES, *o.COMMON)
def delete(name: str, yes: bool, as_json: bool) -> None:
    """Delete a learner, with its snapshots."""
    place = Place(name)
    place.require()
    confirm(f"Delete {name} and all that it has learned?", yes)
    place.delete()
    show({}, as_json, f"Deleted {name}.")


@o.command(o.NAME, o.FILE, *o.COMMON)
def backup(name: str, file: Path, as_json: bool) -> None:
    """Write a learner to one portable file, also while the server runs. In a folder, it is NAME.backup."""
    place = Place(name)
    target = file / f"{place.name}.backup" if file.is_dir() else file
    if target.resolve().parent == place.home.folder.resolve() and target.suffix == ".db" and target.exists():
        raise StateError(f"{target} is a learner. Write the backup somewhere else.")
    with place.open() as learner:
        learner.backup(target)
    size = target.stat().st_size
    show({"path": target, "bytes": size}, as_json, f"Wrote {name} to {target} ({size / 1e6:.1f} MB).")


@o.command(
    o.NAME,
    o.FILE,
    Option(["--replace"], is_flag=True, help="Overwrite the learner of that name."),
    *o.COMMON,
)
def restore(name: str, file: Path, replace: bool, as_json: bool) -> None:
    """Make a learner from a backup."""
    place = Place(name)
    if place.exists() and not replace:
        raise StateError(f"There is already a learner {name}. Choose another name, or overwrite it with --replace.")
    place.restore(file, replace)
    with place.open() as learner:
        status = learner.status()
    show(status, as_json, f"Restored {name} with {count(status.lessons, 'lesson')}.")


@o.command(
    o.NAME,
    o.FILE,
    Option(["--frigate"], is_flag=True, help="FILE is a folder, for the two files of Frigate's custom classification."),
    Option(["--labelmap"], is_flag=True, help="Also write the labels to labelmap.txt beside it."),
    *o.COMMON,
)
def freeze(name: str, file: Path, frigate: bool, labelmap: bool, as_json: bool) -> None:
    """Write the learner as it stands to one .onnx or .tflite file, which runs without edge-cl."""
    place = Place(name)
    with place.open() as learner:
        place.load_backbone(learner)
        frozen = learner.freeze(file, frigate=frigate, labelmap=labelmap)
    wrote = f"Wrote {name} to {file} ({frozen.bytes / 1e6:.1f} MB). It takes {frozen.input}."
    show(frozen, as_json, wrote, *frozen.notes)


@o.command(Argument(["backbones"], nargs=-1), o.DEVICE, o.JSON)
def pull(backbones: tuple[str, ...], device: str | None, as_json: bool) -> None:
    """Download and build backbones now, so that all else works offline. Without names, this board's defaults."""
    from edge_cl.backbones import pull as pull_backbone
    from edge_cl.devices import load_profile

    profile = load_profile(device or "auto")
    folders = {}
    for backbone in backbones or [profile.backbone_for(kind) for kind in ("picture", "text", "sound")]:
        with downloading() as report:
            folders[backbone] = pull_backbone(backbone, profile, report, here=device is None)
    result = [{"backbone": backbone, "folder": folder} for backbone, folder in folders.items()]
    show(result, as_json, *(f"{backbone} is ready in {folder}." for backbone, folder in folders.items()))
