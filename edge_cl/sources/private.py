"""Small files in the home folder that only their user may read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from edge_cl.errors import StorageError


class PrivateFile:
    """A JSON object that several processes may edit. `remedy` is what to do if it is damaged."""

    def __init__(self, path: Path, remedy: str) -> None:
        self.path, self._remedy = path, remedy

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError):
            raise StorageError(f"{self.path} cannot be read. {self._remedy}", path=self.path) from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            yield (values := self.read())
            if values != self.read():
                write_private(self.path, json.dumps(values, indent=2))


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, so that neither a reader nor a power cut finds half of it."""
    from edge_cl.store.files import replacing

    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
