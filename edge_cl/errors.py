"""Every error that edge-cl raises on purpose. A message says what arrived, what was expected and what to do."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_cl.results import Imported


class EdgeCLError(Exception):
    """The base of all of them. One that ended an import has what was `imported`, and the bare `cause_text`.

    `path` is the file or folder that the message names, if any, as a `Path`.
    """

    imported: "Imported | None" = None
    cause_text: str | None = None

    def __init__(self, *message: object, path: Any = None) -> None:
        super().__init__(*message)
        self.path = path

    @property
    def brief(self) -> str:
        """The message for others than the device's owner: it names the file, but not where that is."""
        return str(self).replace(str(self.path), self.path.name) if self.path and self.path.name else str(self)


class InputError(EdgeCLError):
    """A sample, label or setting cannot be used. Nothing has changed."""


class StateError(EdgeCLError):
    """The learner cannot do this as it stands. Nothing has changed."""


class BackboneError(EdgeCLError):
    """A backbone cannot be fetched, built, loaded or run."""


class BlankSampleError(InputError):
    """The sample holds nothing, as from a muted microphone. It cannot be taught, and its answer is unknown."""


class NotFoundError(StateError):
    """No such learner, label, snapshot, lesson or answer."""


class LockedError(StateError):
    """The learner's file is held by someone else."""


class HeldError(StateError):
    """Lessons are on hold after a drift alarm."""


class StorageError(StateError):
    """The disk is full or failing, or the file is damaged."""


def interrupted(cause: EdgeCLError, imported: "Imported") -> EdgeCLError:
    """The same error, saying how much of an import was taught before it."""
    text = cause.cause_text or str(cause)
    error = type(cause)(f"{stopped_after(imported)} {text}" if imported.lessons else text, path=cause.path)
    error.imported, error.cause_text = imported, text
    return error


def stopped_after(imported: "Imported") -> str:
    items = imported.lessons + len(imported.skipped)
    return f"The import stopped after {imported.lessons:,} lessons; to go on, leave out its first {items:,} items."


def quote(value: object, width: int = 60) -> str:
    """Show a user's value inside a message: short, on one line, and always encodable."""
    try:
        text = repr(value[: width + 1] if isinstance(value, str | bytes) else value)
    except (ValueError, RecursionError):  # Python refuses to write out a huge number, or a deep nest of lists.
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= width else text[: width - 1] + "…"
