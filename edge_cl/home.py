"""Internal: the home folder, the names of the learners in it, and the server that holds them."""

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edge_cl import limits
from edge_cl.errors import InputError, LockedError, StorageError, quote

if TYPE_CHECKING:
    from filelock import FileLock

SUFFIX = ".db"
_RECORD_VERSION = 1
# File systems allow 255 bytes, and a learner's side files add to its name.
_NAME_BYTES = 200


@dataclass(frozen=True, slots=True)
class RunningServer:
    """What a `Client` on this machine needs to reach the server."""

    url: str
    token: str | None = field(default=None, repr=False)
    certificate: str | None = None


def check_name(name: object) -> str:
    """Return a learner's name in its one spelling. It is safe in a file name, a URL and an MQTT topic."""
    if isinstance(name, str) and 0 < len(name) <= limits.NAME_CHARACTERS:
        name = unicodedata.normalize("NFC", name)
        allowed = all(letter in "-_." or unicodedata.category(letter)[0] in "LMN" for letter in name)
        if allowed and name[0].isalnum() and not name.endswith(SUFFIX) and len(name.encode()) <= _NAME_BYTES:
            return name
    raise InputError(
        f"{quote(name)} cannot name a learner. Use up to {limits.NAME_CHARACTERS} letters, digits, '-', '_' and '.', "
        f"beginning with a letter or digit, and leave out '{SUFFIX}'."
    )


class Home:
    """The folder of learners: the one given, else `EDGE_CL_HOME`, else the user's data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        chosen = folder or os.environ.get("EDGE_CL_HOME") or _data_folder()
        self.folder = Path(chosen).expanduser().absolute()
        self._record = self.folder / ".server.json"

    def create(self) -> None:
        """Make the folder unless it is there."""
        with self._reporting():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def path(self, name: str) -> Path:
        """The file of that learner, whether or not it exists."""
        return self.folder / (check_name(name) + SUFFIX)

    def names(self) -> list[str]:
        """The learners that are here, in alphabetical order."""
        with self._reporting():
            return sorted(file.stem for file in self.folder.glob(f"*{SUFFIX}") if self._is_learner(file))

    def server(self) -> RunningServer | None:
        """The server that is running on this folder, if any.

        A record counts only while its server holds a lock, which the system frees when the process dies.
        """
        with self._reporting():
            if not self._record.exists():
                return None
            with self._lock("gate"):
                try:
                    with self._lock("lock").acquire(timeout=0):
                        return None
                except TimeoutError:
                    record = json.loads(self._record.read_bytes())
        return RunningServer(record["url"], record["token"], record["certificate"])

    @contextmanager
    def serving(self, server: RunningServer) -> Iterator[None]:
        """Be this folder's one server, and let commands find it."""
        self.create()
        with ExitStack() as held:
            with self._reporting(), self._lock("gate"):
                try:
                    held.enter_context(self._lock("lock").acquire(timeout=0))
                except TimeoutError:
                    raise LockedError(
                        f"A server is already running on {self.folder}. Use it, stop it, or choose another --home."
                    ) from None
                self._record.unlink(missing_ok=True)
                self._record.touch(mode=0o600)
                self._record.write_text(json.dumps({"version": _RECORD_VERSION, **asdict(server)}))
            try:
                yield
            finally:
                with self._reporting(), self._lock("gate"):
                    self._record.unlink(missing_ok=True)
                    held.close()

    def _lock(self, role: str) -> "FileLock":
        from filelock import FileLock

        # The server holds "lock". Whoever tries it first passes "gate", so as not to be taken for a server.
        return FileLock(self.folder / f".server.{role}", mode=0o600)

    def _is_learner(self, file: Path) -> bool:
        try:
            return self.path(file.stem) == file and file.is_file()
        except InputError:
            return False

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"Cannot use the home folder {self.folder}: {error.strerror}. "
                "Check that it is a folder of this user's, on a disk with room, or choose another with --home.",
                path=self.folder,
            ) from error


def _data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("edge-cl", appauthor=False)
