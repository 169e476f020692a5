"""A camera that answers HTTP with a still picture, or with an MJPEG stream."""

import re
import ssl
import time
from collections.abc import Iterator
from contextlib import closing

import httpx

from edge_cl import limits
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import Demand, Items, LoginError, SourceError, Whole

_BOUNDARY = re.compile(r'multipart/.*boundary="?-*([^";]+)', re.IGNORECASE)
_LENGTH = re.compile(rb"content-length: *(\d{1,9})\s", re.IGNORECASE)
_JPEG_START = b"\xff\xd8"


def snapshots(config: WatchConfig, demand: Demand) -> Items:
    """Fetch one picture at each beat, over one connection if the camera keeps it open. Drain a stream as it comes."""
    headers = {"Cache-Control": "no-cache"}
    if config.token:
        headers["Authorization"] = f"Bearer {config.token.get_secret_value()}"
    # No proxy and no redirect: nothing is to be asked but the camera that the user named.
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
    response = client.send(request, stream=True)
    if response.status_code == 401 and login and client.auth is None:
        digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
        client.auth = httpx.DigestAuth(*login) if digest else httpx.BasicAuth(*login)
        response.close()
        response = client.send(request, stream=True)
    return response


def _pictures(response: httpx.Response, timeout: float) -> Iterator[bytes]:
    """The body, or each part of one that never ends."""
    if response.status_code in (401, 403):
        raise LoginError
    if response.status_code != 200:
        raise SourceError(f"The camera answers with HTTP status {response.status_code}. Check its address.")
    boundary = _BOUNDARY.match(response.headers.get("Content-Type", ""))
    body, deadline = bytearray(), time.monotonic() + timeout
    for chunk in response.iter_bytes():
        body += chunk
        while boundary and (picture := _take_part(body, b"--" + boundary[1].encode())):
            yield picture
            deadline = time.monotonic() + timeout
        if len(body) > limits.FILE_BYTES or time.monotonic() > deadline:
            raise SourceError("The camera's answer does not end. Use its address for still pictures.")
    if not boundary:
        yield bytes(body)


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
