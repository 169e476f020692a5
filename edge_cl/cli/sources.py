"""`edge-cl add-source`, `remove-source` and `timeline`."""

import re
import sys
import time
import tomllib
from collections.abc import Callable
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import Any

import click
from click import Argument, Option

from edge_cl.cli import options as o
from edge_cl.cli.learners import connect
from edge_cl.cli.output import note, show, show_json
from edge_cl.errors import InputError, NotFoundError, StateError, quote
from edge_cl.home import Home, check_name
from edge_cl.sources.added import AddedSources
from edge_cl.sources.state import CONNECTING

SOURCE_OPTIONS = (
    Option(["--fps"], type=float, help="Frames a second; 2 unless given."),
    Option(["--crop"], metavar="L,T,R,B", help="The part that counts, from 0 to 1."),
    Option(["--debounce"], type=float, help="Seconds that a new label must last; 1 unless given."),
    Option(["--username"], help="For the camera. Its password is asked for."),
    Option(["--set", "keys"], multiple=True, metavar="KEY=VALUE", help="Any key of a watch's table, such as hold=30."),
    Option(["--mqtt"], metavar="URL", help="A broker: mqtt://user@host. Its password is asked for."),
    Option(["--task"], help="regress, to read a number; classify unless given."),
    Option(["--unit"], help="Of that number, such as bar."),
    o.BACKBONE,
)
_TEXT_KEYS = ("username", "password", "token", "backbone", "certificate", "unit", "usual")
_WAIT_SECONDS = 20


def source_values(name: str, keys: tuple[str, ...], mqtt: str | None, **given: Any) -> dict[str, Any]:
    """The options, as the tables of a configuration file."""
    watch = {key: value for key, value in given.items() if value is not None}
    for pair in keys:
        key, _, value = pair.partition("=")
        try:
            watch[key] = value if key in _TEXT_KEYS else tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            watch[key] = value
    if isinstance(watch.get("crop"), str):
        watch["crop"] = o.read_box("--crop", watch["crop"])
    if "username" in watch and "password" not in watch:
        watch["password"] = _ask_secret("The source's password")
    return {"watch": {name: watch}} | ({"mqtt": _broker(mqtt)} if mqtt else {})


@o.command(o.NAME, Argument(["source"]), *SOURCE_OPTIONS, *o.COMMON, name="add-source")
def add_source(name: str, as_json: bool, **given: Any) -> None:
    """Have the server watch a source, from now on and at every start.

    SOURCE is picamera, usb, microphone, an http://, rtsp:// or mqtt:// address, a video or sound file, or a folder.
    The learner NAME is created if it is new. A source that was added under that name is replaced. A broker that is
    given once serves all sources, until `--mqtt none`.
    """
    from edge_cl.sources.config import check_config
    from edge_cl.sources.station import require_libraries

    name, folder = check_name(name), Home()
    values = source_values(name, **given)
    require_libraries(check_config(values, "the command", Path()))
    folder.create()
    with AddedSources(folder).editing() as added:
        is_replaced = name in added.setdefault("watch", {})
        if not is_replaced:
            _refuse_if_listed(folder, name)
        added.update(values | {"watch": added["watch"] | values["watch"]})
    if not folder.server():
        return show({"name": name, "watch": None}, as_json, f"{name} will be watched once `edge-cl serve` runs.")
    time.sleep(2 if is_replaced else 0)  # until then, the server tells of the source that this one replaces
    state = _await(folder, name, _is_connected_or_failed)
    if state and state["available"]:
        line = f"{name} is being watched. Teach it on the page, under Watch."
    else:
        line = f"{name} has been added, but is not available yet. {state['problem'] if state else 'See the log.'}"
    if link := state and state["mqtt"]:
        line += " " + (link["problem"] or f"Its MQTT topics are below {link['topic']}.")
    return show({"name": name, "watch": state}, as_json, line)


@o.command(o.NAME, *o.COMMON, name="remove-source")
def remove_source(name: str, as_json: bool) -> None:
    """Stop watching a source that was added. Its learner and its history stay."""
    name, folder = check_name(name), Home()
    folder.create()
    with AddedSources(folder).editing() as added:
        if added.setdefault("watch", {}).pop(name, None) is None:
            _refuse_if_listed(folder, name)
            raise NotFoundError(f"No source was added as {quote(name)}. There are {quote(list(added['watch']), 200)}.")
    if _await(folder, name, lambda state: state is None):
        note(f"The server still watches {name}. If its --watch file names it too, take it out there.")
    show({"name": name}, as_json, f"Removed the source of {name}.")


@o.command(
    o.NAME,
    Option(["--since"], metavar="TIME", help="Such as 2026-05-01, '2026-05-01 18:00', or 24h or 7d for that long ago."),
    Option(["--until"], metavar="TIME"),
    Option(["--region"], help="Only this region."),
    Option(["--totals"], is_flag=True, help="Print how long each state lasted, in place of the spans."),
    *o.COMMON,
)
def timeline(name: str, since: str | None, until: str | None, region: str | None, totals: bool, as_json: bool) -> None:
    """Print what a watch has seen, as CSV: each span of a label or a number, of doubt, or of an outage."""
    from edge_cl import watchfile
    from edge_cl.sources.timeline import Choice, reading, write_csv, write_totals

    learner = Home().path(name)
    if not watchfile.path_of(learner).exists():
        raise NotFoundError(f"{quote(name)} has never been watched here. `edge-cl add-source` begins that.")
    if region is not None:
        with reading(learner, Choice(region=region)) as ever:
            if not list(ever.spans(1)):
                raise NotFoundError(f"{quote(name)} has no history of a region {quote(region)}. See `edge-cl status`.")
    with reading(learner, Choice(_moment("--since", since), _moment("--until", until), region)) as found:
        if as_json:
            show_json(found.totals() if totals else list(found.spans()))
            return
        file = StringIO()  # not to a pager, which would keep `forget` from the file for as long as it is open
        if totals:
            write_totals(file, found.totals())
        else:
            write_csv(file, found.spans(), found.has_numbers())
    click.echo(file.getvalue().encode(), nl=False)


def _broker(url: str) -> dict[str, str] | None:
    if re.fullmatch(r"(\w+://)?[^:@/]+@[^@]+", url):
        return {"url": url, "password": _ask_secret("The broker's password")}
    return None if url == "none" else {"url": url}


def _ask_secret(prompt: str) -> str:
    if sys.stdin.isatty():
        return click.prompt(prompt, default="", show_default=False, hide_input=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")


def _is_connected_or_failed(state: dict[str, Any] | None) -> bool:
    return state is not None and CONNECTING not in (state["problem"], state["mqtt"] and state["mqtt"]["problem"])


def _moment(option: str, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if seconds := {"m": 60, "h": 3600, "d": 86_400}.get(text[-1:]):
            return time.time() - seconds * float(text[:-1])
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{option} is {quote(text)}, but must be a time such as 2026-05-01, 24h or 7d.") from None


def _refuse_if_listed(home: Home, name: str) -> None:
    if _state(home, name):
        raise StateError(f"{quote(name)} is in the file of `serve --watch`. Edit that; the server follows it at once.")


def _state(home: Home, name: str) -> dict[str, Any] | None:
    if (server := home.server()) is None:
        return None
    with connect(server) as connection:
        return next((one for one in connection.ask("GET", "/v1/watches")["watches"] if one["name"] == name), None)


def _await(home: Home, name: str, condition: Callable[[dict[str, Any] | None], bool]) -> dict[str, Any] | None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not condition(state := _state(home, name)) and time.monotonic() < deadline:
        time.sleep(0.25)
    return state
