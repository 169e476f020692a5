"""Reads the text files, news feeds and movements that the page is given. Nothing is stored, and nothing is fetched."""

import io
import re
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any

from fastapi import APIRouter, Request

from edge_cl import limits
from edge_cl.charsets import decode_text
from edge_cl.errors import InputError
from edge_cl.kinds import motion
from edge_cl.server.requests import read_body
from edge_cl.server.responses import Json
from edge_cl.server.schemas import TAKES_FILE
from edge_cl.server.service import Service

_HEADLINE_CHARACTERS = 500
_SOURCE_CHARACTERS = 40
# The first bytes hold a NUL after each letter in UTF-16, and may start with a byte order mark.
_MARKUP = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s]*<(\?xml|!|rss|feed|rdf:|html|opml)", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_ADDRESS = re.compile(r"(https?|feed)://\S+|www\.\S+", re.IGNORECASE)
_DRAWN_READINGS = 20_000
_DRAWN_CHANNELS = 3
_BLOCKS = {"br", "div", "img", "li", "p"}


@dataclass(frozen=True, slots=True)
class Headline:
    """`source` is the feed's title, and `link` a web address."""

    text: str
    source: str | None = None
    link: str | None = None


@dataclass(frozen=True, slots=True)
class Movement:
    """A recording of this many `readings`, thinned to be drawn: `rows` of its first channels, at their `places`.

    Those are seconds if it `is_timed` by a clock column, and else count readings.
    """

    readings: int
    is_timed: bool
    places: list[float]
    rows: list[list[float]]


def read_movement(content: bytes) -> Movement:
    """A table of motion, as a learner would read it."""
    places: list[float] = []
    rows: list[list[float]] = []
    readings, stride, is_timed = 0, 1, False
    for readings, (seconds, values) in enumerate(motion.stream(content), 1):
        is_timed = is_timed or seconds is not None
        if values is None or (readings - 1) % stride or (is_timed and seconds is None):
            continue
        places.append(readings - 1 if seconds is None else seconds)
        rows.append(values[:_DRAWN_CHANNELS])
        if len(rows) > _DRAWN_READINGS:
            places, rows, stride = places[::2], rows[::2], 2 * stride
    return Movement(readings, is_timed, places, rows)


def read_lines(content: bytes) -> list[str]:
    """The lines of a text file that are not empty."""
    if content.startswith((b"{\\rtf", b"%PDF")) or "\0" in (text := decode_text(content, "It")):
        raise InputError("It is not plain text. Save it as a .txt file first.")
    return [line for each in text.splitlines() if (line := each.strip())]


def read_headlines(content: bytes) -> list[Headline]:
    """The headlines of an RSS or Atom feed, or of a text with one a line."""
    if not _MARKUP.match(content[:1000].replace(b"\0", b"")):
        lines = read_lines(content)
        headlines = [Headline(_tidy(line, _HEADLINE_CHARACTERS)) for line in lines if not _ADDRESS.fullmatch(line)]
        if lines and not headlines:
            raise InputError("That is an address, and this device fetches nothing. Save the feed, and open that file.")
    else:
        import feedparser

        # Given bytes or text, feedparser would open the file or address that they name.
        feed = feedparser.parse(io.BytesIO(content.lstrip()), sanitize_html=False, resolve_relative_uris=False)
        if not feed.version and not feed.entries:
            raise InputError("This is a web page or another file, not a feed. Save what the site's RSS link gives.")
        source = _tidy(_words(feed.feed, "title"), _SOURCE_CHARACTERS) or None
        headlines = [
            Headline(
                _tidy(_words(entry, "title") or _words(entry, "summary"), _HEADLINE_CHARACTERS), source, _link(entry)
            )
            for entry in feed.entries
        ]
    if not (headlines := [headline for headline in headlines if headline.text]):
        raise InputError("No headlines were found. Give an RSS or Atom file, or one headline a line.")
    return headlines


def add_routes(router: APIRouter, service: Service) -> None:
    """Add the routes under /v1/read."""

    @router.post("/v1/read/lines", tags=["Server"], response_model=list[str], openapi_extra=TAKES_FILE)
    async def lines(request: Request) -> Json:
        """Give the lines of the text file in the body, whatever its encoding."""
        return Json(await service.run(read_lines, await read_body(request, limits.DOCUMENT_BYTES)))

    @router.post("/v1/read/headlines", tags=["Server"], response_model=list[Headline], openapi_extra=TAKES_FILE)
    async def headlines(request: Request) -> Json:
        """Give the headlines of the RSS, Atom or text file in the body."""
        return Json(await service.run(read_headlines, await read_body(request, limits.DOCUMENT_BYTES)))

    @router.post("/v1/read/motion", tags=["Server"], response_model=Movement, openapi_extra=TAKES_FILE)
    async def movement(request: Request) -> Json:
        """Give the table of motion in the body, thinned to be drawn."""
        return Json(await service.run(read_movement, await read_body(request, limits.DOCUMENT_BYTES)))


def _words(part: Any, field: str) -> str:
    detail = part.get(f"{field}_detail", {})
    if "html" not in detail.get("type", ""):
        return str(detail.get("value", "")).strip()
    reader = _Text()
    reader.feed(detail["value"])
    reader.close()
    return "".join(reader.pieces).strip()


def _link(entry: Any) -> str | None:
    link = str(entry.get("link", ""))
    return link if link.lower().startswith(("http://", "https://")) else None


def _tidy(text: str, most: int) -> str:
    text = " ".join(_CONTROLS.sub("", text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _BLOCKS:
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
