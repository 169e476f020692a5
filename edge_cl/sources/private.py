"""Small files in the home folder that only their user may read."""

import os
import tempfile
from pathlib import Path

from edge_cl.store.files import cannot


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, so that neither a reader nor a power cut finds half of it."""
    try:
        handle, draft = tempfile.mkstemp(".draft", ".", path.parent)
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(handle)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise cannot("write", path, error) from error
