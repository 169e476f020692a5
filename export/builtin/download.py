"""Fetches a model's published files, and checks them."""

import hashlib
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from tqdm import tqdm

_PATIENCE_SECONDS = 8
_PAUSES_SECONDS = 1, 2, 4, 8
_LONGEST_PAUSE_SECONDS = 300  # the hub counts requests over five minutes


class DownloadError(Exception):
    """Says what went wrong, in words for the user."""


def download(recipe: Mapping[str, Any], cache: Path, progress: Callable[[int], None]) -> dict[str, Path]:
    """Return each file's path in `cache`. `progress` is told how many bytes have arrived, of all files together."""
    for partial in cache.glob(f"models--{recipe['repository'].replace('/', '--')}/blobs/*.incomplete"):
        partial.unlink()  # left by a killed download, which the hub client would neither resume nor remove
    paths: dict[str, Path] = {}
    for file, checksum in recipe["files"].items():
        done = sum(path.stat().st_size for path in paths.values())
        cached = try_to_load_from_cache(recipe["repository"], file, cache, recipe["revision"])
        if isinstance(cached, str) and _checksum(cached) == checksum:
            paths[file] = Path(cached)
            continue
        if isinstance(cached, str):
            Path(cached).resolve().unlink()
        paths[file] = _fetch(recipe["repository"], recipe["revision"], file, cache, _bar(done, progress))
        if _checksum(paths[file]) != checksum:
            paths[file].resolve().unlink()
            raise DownloadError(
                f"{file} arrived with the wrong checksum, so it was thrown away. "
                "Check for a proxy or login page in the way, and try again."
            )
    return paths


def _fetch(repository: str, revision: str, file: str, cache: Path, bar: type[tqdm]) -> Path:
    pauses, address = list(_PAUSES_SECONDS), hf_hub_url(repository, file, revision=revision)
    while True:
        try:
            # The download itself would go on retrying for half a minute on a board with no network.
            get_hf_file_metadata(address, token=False, timeout=_PATIENCE_SECONDS)
            options = {"revision": revision, "cache_dir": cache, "token": False, "tqdm_class": bar}
            return Path(hf_hub_download(repository, file, **options))  # type: ignore[call-overload]
        except Exception as error:  # the hub's HTTP library, and so its errors, differ from version to version
            asked = _pause_asked(error)
            if pauses and asked is not None and asked <= _LONGEST_PAUSE_SECONDS:
                time.sleep(max(asked, pauses.pop(0)))
                continue
            reason = next(iter(str(error).splitlines()), type(error).__name__)
            raise DownloadError(
                f"{repository} could not be downloaded from Hugging Face ({reason[:200]}). "
                f"{'Check the network' if asked is None else 'Try again later'}, "
                f"or run `edge-cl pull` on another machine and copy the model's folder into {cache.parent}."
            ) from error


def _pause_asked(error: BaseException) -> int | None:
    """The seconds that a busy or failing server asks us to wait. None if waiting would not help."""
    response = getattr(error, "response", None)
    if response is None:
        return _pause_asked(error.__cause__) if error.__cause__ else None
    if response.status_code != HTTPStatus.TOO_MANY_REQUESTS and response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        return None
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


def _bar(start: int, progress: Callable[[int], None]) -> type[tqdm]:
    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True, initial=initial)

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(start + int(self.n))

    return Bar


def _checksum(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
