"""`edge-cl watch`."""

import json
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Argument, Option

from edge_cl.cli import options as o
from edge_cl.cli.learners import Place, connect
from edge_cl.cli.output import note, show
from edge_cl.cli.sources import SOURCE_OPTIONS, source_values
from edge_cl.cli.wording import describe_alarm
from edge_cl.errors import EdgeCLError, InputError
from edge_cl.home import Home, RunningServer
from edge_cl.sources.state import CONNECTING, PartState, WatchState

if TYPE_CHECKING:
    from edge_cl.sources.config import Config
    from edge_cl.sources.learners import WatchedLearner


@o.command(
    Argument(["name"], required=False),
    Argument(["source"], required=False),
    Option(["--config"], type=o.PATH, metavar="FILE", help="Watch all that this TOML file names."),
    *SOURCE_OPTIONS,
    *o.COMMON,
)
def watch(name: str | None, config: Path | None, as_json: bool, **given: Any) -> None:
    """Feed a learner from a camera, microphone or folder, and print each change of its answer, until Ctrl-C.

    SOURCE is picamera, usb, microphone, an http://, rtsp:// or mqtt:// address, a video or sound file, or a folder.
    The learner is created if it is new.

    To see the frames, draw regions and teach in the browser, use `edge-cl serve` and `edge-cl add-source` instead.
    """
    from edge_cl.sources.station import Station, require_libraries

    chosen, printer, folder = _configuration(name, config, given), _Printer(as_json), Home()
    require_libraries(chosen)
    folder.create()
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        station = Station(_OwnLearners(cleanup), folder.folder, printer.tell)
        _show_log()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ExitStack() as running:
            running.callback(station.stop)
            station.configure(chosen)
            posts = station.posts.values()
            for post in posts:
                post.watch.open()
            if server := folder.server():
                threading.Thread(
                    target=_hear_server, args=[server, station.hear, list(chosen.watch)], daemon=True
                ).start()
            station.start()
            while not (all(post.is_over for post in posts) or printer.cut_off):
                time.sleep(0.5)
        if any(post.feed and post.feed.failed for post in posts):
            sys.exit(1)


def _configuration(name: str | None, file: Path | None, given: dict[str, Any]) -> "Config":
    from edge_cl.sources.config import check_config, read_config

    if file is not None and name is None and all(value in (None, ()) for value in given.values()):
        return read_config(file)
    if file is not None or name is None or given["source"] is None:
        raise InputError("Give either a learner and its source, as in `edge-cl watch door usb`, or only --config FILE.")
    return check_config(source_values(name, **given), "the command", Path())


def _show_log() -> None:
    logger = logging.getLogger("edge_cl.sources")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())
    logger.propagate = False


def _hear_server(server: RunningServer, hear: Callable[[str, str], None], names: list[str]) -> None:
    """Pass on the changes that others make to the learners. Around a gap, anything may have changed."""
    while True:
        with suppress(EdgeCLError), connect(server) as connection:
            for line in connection.lines("/v1/events"):
                event = json.loads(line.removeprefix(b"data:")) if line.startswith(b"data:") else {}
                if event.get("type") in ("changed", "ready"):
                    for name in [event["learner"]] if "learner" in event else names:
                        hear(name, event.get("verb", "configure"))
        for name in names:
            hear(name, "configure")
        time.sleep(2)


class _OwnLearners:
    """Keeps each learner open, or its connection to the server, until the command ends."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._open: dict[str, WatchedLearner] = {}

    def exists(self, name: str) -> bool:
        return Place(name).exists()

    def ensure(self, name: str, settings: Mapping[str, Any]) -> None:
        from edge_cl.learner import Learner
        from edge_cl.sources.learners import LocalLearner, WatchedLearner

        if name not in self._open:
            place = Place(name)
            learner = place.open() if place.exists() else place.create(dict(settings))
            self._cleanup.callback(learner.close)
            self._open[name] = LocalLearner(learner) if isinstance(learner, Learner) else WatchedLearner(learner)

    def delete(self, name: str) -> None:
        self._open.pop(name).verbs.close()
        Place(name).delete()

    def borrow(self, name: str) -> AbstractContextManager["WatchedLearner"]:
        return nullcontext(self._open[name])

    def changed(self, name: str, verb: str, result: object = None) -> None:
        if alarm := getattr(result, "alarm", None):
            note(describe_alarm(name, alarm))


class _Printer:
    def __init__(self, as_json: bool) -> None:
        self.cut_off = False
        self._as_json = as_json
        self._last: dict[tuple[str, str | None], tuple[object, ...]] = {}
        self._lock = threading.Lock()

    def tell(self, state: WatchState) -> None:
        """One line for an outage, and else one for each part whose answer has changed."""
        parts: dict[str | None, PartState] = {None: state, **{one.name: one for one in state.regions}}
        with self._lock:
            for region, part in parts.items():
                now = state.problem, part.label, part.value, part.state == "unusual", part.blocked
                before = self._last.get((state.name, region), (CONNECTING, None, None, False, False))
                self._last[state.name, region] = now
                is_told = region is None if state.problem else region in state.parts
                if is_told and now != before:
                    self._print(state, region, part)

    def _print(self, state: WatchState, region: str | None, part: PartState) -> None:
        confidence = part.answer.confidence if part.answer and part.label is not None else None
        result = {"name": state.name, "time": time.time(), "available": state.available, "problem": state.problem}
        result |= {"region": region, "label": part.label, "confidence": confidence, "state": part.state}
        result |= {"value": part.value, "low": part.low, "high": part.high, "unusual": part.unusual}
        place = f"{state.name}, {region}" if region else state.name
        try:
            show(result, self._as_json, f"{time.strftime('%H:%M:%S')} {place}: {_in_words(state, part, confidence)}")
        except BrokenPipeError:
            self.cut_off = True


def _in_words(state: WatchState, part: PartState, confidence: float | None) -> str:
    if state.problem:
        return f"unavailable. {state.problem}"
    if part.blocked:
        return "out of view"
    if confidence is not None:
        return f"{part.label} ({confidence:.0%})"
    if part.value is not None:
        amount = f"{part.value:.12g} {state.unit or ''}".rstrip()
        return amount if part.low is None else f"{amount} ({part.low:.12g} to {part.high:.12g})"
    if part.state == "unusual":
        return "unusual"
    return "nothing known is heard" if state.kind == "sound" else "not sure"
