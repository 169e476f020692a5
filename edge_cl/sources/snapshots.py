"""A camera that answers HTTP with a still picture, or with an MJPEG stream."""

import re
import time
from threading import Event
from urllib.parse import urlsplit

import httpx

from edge_cl import limits
from edge_cl.sources.base import Samples, SourceError, beats
from edge_cl.sources.config import WatchConfig


def snapshots(config: WatchConfig, stop: Event) -> Samples:
    """Fetch one picture at each beat, over one connection if the camera keeps it open."""
    address = urlsplit(config.place)
    login = config.login(address)
    url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    verify = config.verify_tls and address.scheme == "https"  # loading the authorities takes a Pi a second
    # No proxy and no redirect: nothing is to be asked but the camera that the user named.
    with httpx.Client(timeout=config.timeout, verify=verify, trust_env=False) as client:
        try:
            request = client.build_request("GET", url, headers={"Cache-Control": "no-cache"})
            for _ in beats(config.fps, stop):
                yield _fetch(client, request, login, time.monotonic() + config.timeout)
        except httpx.TimeoutException:
            raise SourceError(f"The camera has not answered for {config.timeout:g} seconds.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise SourceError("The camera's certificate is not trusted. Set verify_tls = false for it.") from None
            raise SourceError("The camera cannot be reached. Check that it is on, and its address.") from None


def _fetch(client: httpx.Client, request: httpx.Request, login: tuple[str, str] | None, deadline: float) -> bytes:
    response = client.send(request, stream=True)
    try:
        if response.status_code == 401 and login and client.auth is None:
            digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
            client.auth = httpx.DigestAuth(*login) if digest else httpx.BasicAuth(*login)
            response.close()
            response = client.send(request, stream=True)
        if response.status_code in (401, 403):
            raise SourceError("The camera refuses the login. Check the user name and password.")
        if response.status_code != 200:
            raise SourceError(f"The camera answers with HTTP status {response.status_code}. Check its address.")
        return _picture(response, deadline)
    finally:
        response.close()


def _picture(response: httpx.Response, deadline: float) -> bytes:
    """The body, or the first part of one that never ends."""
    boundary = re.match(r'multipart/.*boundary="?-*([^";]+)', response.headers.get("Content-Type", ""), re.IGNORECASE)
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        start = body.find(b"\xff\xd8") if boundary else -1
        if boundary and start >= 0 and (end := body.find(b"--" + boundary[1].encode(), start)) >= 0:
            return bytes(body[start:end])
        if len(body) > limits.FILE_BYTES or time.monotonic() > deadline:
            raise SourceError("The camera's answer does not end. Use its address for still pictures.")
    return bytes(body)
