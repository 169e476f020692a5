"""`merge`, `share`, and the commands of `fleet`."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click import Argument, FloatRange, IntRange, Option

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place
from edge_cl.cli.output import count, note, show, table
from edge_cl.errors import InputError, quote
from edge_cl.fleet import programs
from edge_cl.home import Home, check_name

_BOARD = Argument(["board"])
_SHOWN_LABELS = 10


@o.command(
    o.NAME,
    Argument(["other"]),
    Option(["--cautious"], is_flag=True, help="Leave out what contradicts this learner or makes it worse."),
    *o.COMMON,
)
def merge(name: str, other: str, cautious: bool, as_json: bool) -> None:
    """Add what another learner knows. OTHER is its name, its file, a backup, or a file from `share`."""
    place = Place(name)
    with place.open() as learner, ExitStack() as stack:
        source: Any = Path(other)
        if other in place.home.names():  # Its file cannot be read while a server holds it.
            source = learner if other == place.name else stack.enter_context(Place(other).open())
        merged = learner.merge(source, cautious=cautious)
    way_back = [f"To take it back: edge-cl rollback {name} {merged.snapshot}"] if merged.snapshot else []
    show(merged, as_json, *_describe_merge(asdict(merged)), *way_back)


@o.command(o.NAME, o.FILE, *o.COMMON)
def share(name: str, file: Path, as_json: bool) -> None:
    """Write what a learner knows to a file for `merge`, without its samples and history."""
    with Place(name).open() as learner:
        learner.share(file)
    size = file.stat().st_size
    show({"file": file, "bytes": size}, as_json, f"Wrote what {name} knows to {file} ({size:,} bytes).")


@o.command(o.JSON)
def demo(as_json: bool) -> None:
    """Run a link and three boards on this machine for one round, and clear them away."""
    from edge_cl.fleet.demo import run_demo

    programs.install(note)
    result = run_demo(note)
    rows = [(board, ", ".join(result["before"][board]), ", ".join(after)) for board, after in result["after"].items()]
    show(result, as_json, *_describe_round(result["round"]), "", *table(["board", "was taught", "knows"], rows))


@o.command(
    Option(["--address"], default="127.0.0.1", help="The name or IPv4 address by which boards reach this machine."),
    Option(["--port"], type=IntRange(1, 65535), default=8471, show_default=True),
    o.HOME,
)
def link(address: str, port: int) -> None:
    """Run the fleet's SuperLink until Ctrl-C. Without --address, only this machine can reach it."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", address) or address == "0.0.0.0":
        raise InputError(f"--address is {quote(address)}. Give what boards call this machine, such as hub.local.")
    programs.link(_prepared(), address, port).become()


@o.command(_BOARD, o.FILE, *o.COMMON)
def invite(board: str, file: Path, as_json: bool) -> None:
    """On the link: admit a board, and write the secret file that its node needs."""
    board, folder = check_name(board), _prepared()
    with open(file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
        try:
            json.dump(programs.control(folder, "invite", board), output)
        except BaseException:
            file.unlink()
            raise
    show({"file": file}, as_json, f"Move {file} to {board}, and run there: edge-cl fleet node {file.name} LEARNER")


@o.command(_BOARD, *o.COMMON)
def remove(board: str, as_json: bool) -> None:
    """On the link: shut a board out. What it has shared stays with the others."""
    programs.control(_prepared(), "remove", check_name(board))
    show({}, as_json, f"{board} is no longer in the fleet.")


@o.command(*o.COMMON)
def boards(as_json: bool) -> None:
    """On the link: list the boards, and whether each is online."""
    online = programs.control(_prepared(), "boards")
    show(online, as_json, *table(["board", "online"], [(name, "yes" if on else "no") for name, on in online.items()]))


@o.command(Argument(["invitation"], type=o.PATH), Argument(["names"], nargs=-1, required=True), o.HOME)
def node(invitation: Path, names: tuple[str, ...]) -> None:
    """On a board: share these learners, and no others, until Ctrl-C."""
    places = [Place(name) for name in names]
    for place in places:
        place.require()
    program = programs.node(Home().folder, invitation, [place.name for place in places])
    programs.install(note)
    program.become()


@o.command(
    o.NAME,
    Option(["--timeout"], type=FloatRange(1, 86_400), default=300, help="Seconds that boards get for each answer."),
    *o.COMMON,
    name="round",
)
def run_round(name: str, timeout: float, as_json: bool) -> None:
    """On the link: gather what the boards' learner NAME knows, merge it, and hand it back."""
    reports = programs.control(_prepared(), "round", check_name(name), timeout)
    show(reports, as_json, *_describe_round(reports))


@o.command(Argument(["folder"], type=o.PATH), o.FILE, o.JSON)
def combine(folder: Path, file: Path, as_json: bool) -> None:
    """Merge a folder of files from `share` into one, as a round does."""
    from edge_cl.fleet.combining import combine_files

    files = sorted(filter(Path.is_file, folder.iterdir()))
    reports = {name: asdict(report) for name, report in combine_files(files, file).items()}
    show(reports, as_json, *_describe_round(reports))


fleet = click.Group(
    "fleet",
    [demo, link, invite, remove, boards, node, run_round, combine],
    help="Let several boards share what they learn.",
)


def _prepared() -> Path:
    programs.install(note)
    return Home().folder


def _describe_round(reports: Mapping[str, Any]) -> Iterator[str]:
    if not reports:
        yield "No board took part."
    for board, report in reports.items():
        said = [report["problem"]] if report["problem"] else []
        if report.get("held_back"):
            said.append(f"Others contradict its {_listed(report['held_back'])}, which nobody was given.")
        if "merged" in report:
            said.extend(_describe_merge(report["merged"]))
        yield f"{board}: {' '.join(said) or 'Its knowledge went in.'}"


def _describe_merge(merged: Mapping[str, Any]) -> Iterator[str]:
    if merged["lessons"]:
        new = f", with the new labels {_listed(merged['new_labels'])}" if merged["new_labels"] else ""
        yield f"Took in {count(merged['lessons'], 'lesson')}{new}."
    elif not merged["refused"]:
        yield "Nothing was new."
    if merged["refused"]:
        yield f"Left out {count(merged['refused'], 'lesson')}."
    for one in merged["disagreements"]:
        fate = "taken in" if one["taken"] else "left out"
        yield f"{one['share']:.0%} of their {quote(one['theirs'])} is {quote(one['ours'])} here ({fate})."


def _listed(labels: list[str]) -> str:
    more = f" and {len(labels) - _SHOWN_LABELS:,} more" if len(labels) > _SHOWN_LABELS else ""
    return ", ".join(map(quote, labels[:_SHOWN_LABELS])) + more
