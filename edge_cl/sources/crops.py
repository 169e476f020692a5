"""A crop that was drawn in the page is kept beside the learner, until the configured one is edited."""

import json
import os
from pathlib import Path

from edge_cl.errors import StorageError
from edge_cl.sources.config import Crop

_VERSION = 1


class CropFile:
    """The crop of one watch."""

    def __init__(self, folder: Path, name: str, configured: Crop | None) -> None:
        self._path = folder / f".{name}.crop"
        self._configured = configured

    def load(self) -> Crop | None:
        try:
            kept = json.loads(self._path.read_bytes())
            if kept["version"] == _VERSION and kept["configured"] == _plain(self._configured):
                return kept["drawn"] and Crop.model_validate(kept["drawn"])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError):
            # Going on with the whole frame would give wrong labels without a word.
            raise StorageError(
                f"The crop in {self._path} cannot be read. Delete that file, and draw it again."
            ) from None
        return self._configured

    def save(self, crop: Crop | None) -> None:
        draft = self._path.with_suffix(".draft")
        try:
            with draft.open("w") as file:
                json.dump({"version": _VERSION, "configured": _plain(self._configured), "drawn": _plain(crop)}, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            raise StorageError(f"The crop cannot be saved: {error.strerror}. Check the free space.") from error


def _plain(crop: Crop | None) -> dict[str, float] | None:
    return crop.model_dump() if crop else None
