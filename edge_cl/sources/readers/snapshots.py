"""A camera that answers HTTP with a still picture, or with an MJPEG stream."""

import re
import ssl
import time
from collections.abc import Iterator
from contextlib import closing

import httpx

from edge_cl import limits
from edge_cl.kinds.files import sniff
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Demand, Items, LoginError, SourceError, Whole

_BOUNDARY = re.compile(r'multipart/.*boundary="?-*([^";]+)', re.IGNORECASE)
_LENGTH = re.compile(rb"content-length: *(\d{1,9})\s", re.IGNORECASE)
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_LOGIN_WORDS = re.compile(rb"log ?in|password|unauthori[sz]ed", re.IGNORECASE)
_MOST_REDIRECTS = 3


def snapshots(config: WatchConfig, demand: Demand) -> Items:
    """Fetch one picture at each beat, over one connection if the camera keeps it open. Drain a stream as it comes."""
    headers = {"Cache-Control": "no-cache"}
    if config.token:
        headers["Authorization"] = f"Bearer {config.token.get_secret_value()}"
    # No proxy, and redirects only within the camera: nothing is to be asked but the camera that the user named.
    with httpx.Client(timeout=config.timeout, verify=_tls(config), trust_env=False) as client:
        try:
            request = client.build_request("GET", config.url, headers=headers)
            for _ in demand.beats():
                with closing(_send(client, request, None if config.token else config.login)) as response:
                    for picture in _pictures(response, config.timeout):
                        yield Whole("picture", picture)
                        if demand.stop.is_set():
                            return
        except httpx.TimeoutException:
            raise SourceError(f"The camera has not answered for {config.timeout:g} seconds.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SourceError("The camera's certificate is not trusted. Set verify_tls = false for it.") from None
            if "SSL" in str(error) and config.verify_tls:
                raise SourceError("The camera offers no modern encryption. Set verify_tls = false for it.") from None
            raise SourceError("The camera cannot be reached. Check that it is on, and its address.") from None


def _tls(config: WatchConfig) -> ssl.SSLContext | bool:
    if config.verify_tls:
        return config.address.scheme == "https"  # loading the authorities takes a Pi a second
    # Whoever accepts any certificate loses nothing by the old ciphers, which are all that some cameras have.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def _send(client: httpx.Client, request: httpx.Request, login: tuple[str, str] | None) -> httpx.Response:
    """Answer the camera's challenge, and follow it to where it has moved its picture."""
    for _ in range(_MOST_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if response.status_code == 401 and login and client.auth is None:
            digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
            client.auth = httpx.DigestAuth(*login) if digest else httpx.BasicAuth(*login)
            response.close()
            response = client.send(request, stream=True)
        moved = response.next_request
        if moved is None or (moved.url.scheme, moved.url.netloc) != (request.url.scheme, request.url.netloc):
            break
        response.close()
        request = moved
    return response


def _pictures(response: httpx.Response, timeout: float) -> Iterator[bytes]:
    """The body, or each part of one that never ends."""
    _check_head(response)
    boundary = _BOUNDARY.match(response.headers.get("Content-Type", ""))
    body, deadline = bytearray(), time.monotonic() + timeout
    try:
        for chunk in response.iter_bytes():
            body += chunk
            while boundary and (picture := _take_part(body, b"--" + boundary[1].encode())):
                yield picture
                deadline = time.monotonic() + timeout
            if len(body) > limits.FILE_BYTES or time.monotonic() > deadline:
                raise SourceError("The camera's answer does not end. Use its address for still pictures.")
    except httpx.RemoteProtocolError:
        # Some cameras announce a few bytes more than their picture has.
        if boundary or not body.rstrip(b"\0\r\n").endswith(_JPEG_END):
            raise SourceError("The camera's answer breaks off early. Check its connection.") from None
    if not boundary:
        yield _checked(bytes(body))


def _check_head(response: httpx.Response) -> None:
    if response.status_code in (401, 403):
        raise LoginError
    if response.has_redirect_location:
        raise SourceError("The camera redirects to another address, or in a circle. Give the picture's own address.")
    if response.status_code != 200:
        remedy = "It may be off, or still starting." if response.is_server_error else "Check its address."
        raise SourceError(f"The camera answers with HTTP status {response.status_code}. {remedy}")
    if response.headers.get("X-Frigate-Offline", "").lower() == "true":
        raise SourceError("Frigate says that this camera is offline.")


def _checked(body: bytes) -> bytes:
    """Some cameras refuse with status 200 and a text. Asking on at full pace would get this device locked out."""
    if body.startswith(_JPEG_START) or sniff(body) == "picture":
        return body
    if _LOGIN_WORDS.search(body):
        raise LoginError
    raise SourceError("The camera answers, but with no picture. Check its address and login.")


def _take_part(body: bytearray, boundary: bytes) -> bytes | None:
    """Remove the first picture if it is complete. Its length tells that sooner than the next boundary does."""
    if (start := body.find(_JPEG_START)) < 0:
        return None
    length = _LENGTH.search(body[:start])
    end = start + int(length[1]) if length else body.find(boundary, start)
    if not start < end <= len(body):
        return None
    picture = bytes(body[start:end])
    del body[:end]
    return picture
