"""`edge-cl watch`."""

import logging
import signal
import time
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_cl.cli import options as o
from edge_cl.cli.learners import AnyLearner, Place
from edge_cl.cli.output import note, show
from edge_cl.cli.teach import describe_alarm
from edge_cl.errors import InputError

if TYPE_CHECKING:
    from edge_cl.sources.config import Config
    from edge_cl.sources.state import WatchState

_SOURCES = "picamera, usb, microphone, an http:// or rtsp:// address, a video or sound file, or a folder."


def watch(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The learner; it is created if new.")] = None,
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help=_SOURCES)] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Watch all that this TOML file names.")] = None,
    fps: Annotated[float | None, typer.Option(help="Frames a second; 2 unless given.")] = None,
    crop: Annotated[str | None, typer.Option(metavar="L,T,R,B", help="The part that counts, from 0 to 1.")] = None,
    debounce: Annotated[float | None, typer.Option(help="Seconds that a new label must last; 1 unless given.")] = None,
    mqtt: Annotated[str | None, typer.Option(metavar="URL", help="A broker: mqtt://user:password@host.")] = None,
    backbone: o.Backbone = None,
    home: o.Home = None,
    as_json: o.Json = False,
) -> None:
    """Feed a learner from a camera, microphone or folder, and print each change of its label, until Ctrl-C.

    To see the frames, draw a crop and teach in the browser, use `edge-cl serve --watch FILE` instead.
    """
    from edge_cl.home import Home
    from edge_cl.sources.station import Station

    given = {"source": source, "fps": fps, "crop": crop and crop.split(","), "debounce": debounce, "backbone": backbone}
    chosen = _configuration(name, {key: value for key, value in given.items() if value is not None}, config, mqtt)
    printer = _Printer(as_json)
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        station = Station(chosen, _OwnLearners(home, cleanup), Home(home).folder)
        for one in station.watches.values():
            station.prepare(one)
        station.listen(printer.tell)
        _show_log()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(station.stop)
        station.start()
        while not (station.finished or printer.cut_off):
            time.sleep(0.5)
        if station.failed:
            raise typer.Exit(1)


def _configuration(name: str | None, given: dict[str, Any], file: Path | None, mqtt: str | None) -> "Config":
    from edge_cl.sources.config import check_config, read_config

    if file is not None and name is None and not given and not mqtt:
        return read_config(file)
    if file is not None or name is None or "source" not in given:
        raise InputError("Give either a learner and its source, as in `edge-cl watch door usb`, or only --config FILE.")
    return check_config({"watch": {name: given}, "mqtt": {"url": mqtt} if mqtt else None}, "the command", Path())


def _show_log() -> None:
    logger = logging.getLogger("edge_cl.sources")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())


class _OwnLearners:
    """Keeps each learner open, or its connection to the server, until the command ends."""

    def __init__(self, home: Path | None, cleanup: ExitStack) -> None:
        self._home, self._cleanup = home, cleanup
        self._open: dict[str, AnyLearner] = {}

    def ensure(self, name: str, backbone: str) -> None:
        if name not in self._open:
            place = Place(name, self._home)
            self._open[name] = place.open() if place.exists() else place.create({"backbone": backbone})
            self._cleanup.callback(self._open[name].close)

    def borrow(self, name: str) -> AbstractContextManager[AnyLearner]:
        return nullcontext(self._open[name])

    def changed(self, name: str, verb: str, result: object) -> None:
        if alarm := getattr(result, "alarm", None):
            note(describe_alarm(name, alarm))


class _Printer:
    def __init__(self, as_json: bool) -> None:
        self.cut_off = False
        self._as_json = as_json
        self._last: dict[str, tuple[str | None, str | None]] = {}

    def tell(self, state: "WatchState") -> None:
        from edge_cl.sources.state import CONNECTING

        now = state.problem, state.label
        if now == self._last.get(state.name, (CONNECTING, None)):
            return
        self._last[state.name] = now
        confidence = state.answer.confidence if state.answer and state.label is not None else None
        if state.problem:
            verdict = f"unavailable. {state.problem}"
        elif confidence is not None:
            verdict = f"{state.label} ({confidence:.0%})"
        else:
            verdict = "nothing known is heard" if state.kind == "sound" else "not sure"
        result = {"name": state.name, "time": time.time(), "available": state.available, "problem": state.problem}
        try:
            line = f"{time.strftime('%H:%M:%S')} {state.name}: {verdict}"
            show(result | {"label": state.label, "confidence": confidence}, self._as_json, line)
        except BrokenPipeError:
            self.cut_off = True
