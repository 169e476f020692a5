"""What the app asks of Home Assistant's Supervisor."""

import re
from typing import Any

import httpx

from edge_cl.errors import NotFoundError, quote
from edge_cl.server.responses import RefusedError

# Home Assistant gives a camera 10 seconds for a picture.
_TIMEOUT_SECONDS = 15
_PREVIEW = "?width=480&height=270"
_CAMERA = re.compile(r"camera\.[a-z0-9_]{1,248}")
_PICTURE_TYPE = re.compile(r"image/(jpe?g|png|gif|webp)")


class Supervisor:
    """Its token changes at every start of the app, and so is never stored."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url.rstrip("/"), token
        self._http = httpx.Client(
            base_url=self._url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=_TIMEOUT_SECONDS,
            trust_env=False,
        )

    def close(self) -> None:
        self._http.close()

    def broker(self) -> dict[str, Any] | None:
        """The broker that another app provides, as a configuration's `[mqtt]`, or None while there is none."""
        try:
            found = self._get("/services/mqtt").json()["data"]
        except RefusedError:
            return None
        url = f"{'mqtts' if found.get('ssl') else 'mqtt'}://{found['host']}:{found['port']}"
        return {"url": url, "username": found.get("username"), "password": found.get("password")}

    def cameras(self) -> list[dict[str, Any]]:
        """The state of each camera entity."""
        return [state for state in self._get("/core/api/states").json() if _CAMERA.fullmatch(state["entity_id"])]

    def source(self, entity: str) -> dict[str, Any]:
        """The keys of a watch that reads this camera."""
        return {"source": self._url + _stills(entity), "token": self._token, "timeout": _TIMEOUT_SECONDS}

    def preview(self, entity: str) -> tuple[bytes, str | None]:
        """A small picture, and its media type if a browser may safely be told it."""
        answer = self._get(_stills(entity) + _PREVIEW, camera=entity)
        media_type = _PICTURE_TYPE.match(answer.headers.get("content-type", ""))
        return answer.content, media_type[0] if media_type else None

    def _get(self, path: str, camera: str | None = None) -> httpx.Response:
        try:
            answer = self._http.get(path)
            if camera and answer.status_code == httpx.codes.NOT_FOUND:
                raise no_such_camera(camera)
            return answer.raise_for_status()
        except httpx.HTTPError:
            who = f"The camera {camera}" if camera else "Home Assistant"
            raise RefusedError(503, f"{who} does not answer. It may be off, or still starting.") from None


def no_such_camera(entity: str) -> NotFoundError:
    return NotFoundError(f"Home Assistant has no camera {quote(entity)}. GET /v1/cameras lists them.")


def _stills(entity: str) -> str:
    """The token opens all of Home Assistant's API, so nothing but an entity's id may get into a path."""
    if not _CAMERA.fullmatch(entity):
        raise no_such_camera(entity)
    return f"/core/api/camera_proxy/{entity}"
