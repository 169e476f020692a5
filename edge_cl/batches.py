"""The one loop of `learn_many`. A learner commits each batch, and a client sends each as a request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from edge_cl.errors import EdgeCLError, InputError, interrupted, stopped_after
from edge_cl.results import Imported, Skipped

T = TypeVar("T")
Given = TypeVar("Given")


class Batches(ABC, Generic[T]):
    """Gathers an import's items, each a lesson or what is wrong with it. `imported` is what has been kept so far."""

    def __init__(self, group: str | None) -> None:
        self.imported = Imported(0, [], None, [], group)

    @abstractmethod
    def share(self, item: T | InputError) -> float:
        """How much of a batch the item takes up."""

    @abstractmethod
    def teach(self, batch: list[tuple[int, T | InputError]]) -> None:
        """Teach items, given with their places in the import. Whatever happens, bring `imported` up to date."""

    def finish(self) -> None:
        """After the last batch of an import that was not interrupted."""

    def run(self, items: Iterable[T | InputError]) -> Imported:
        """Whatever ends the import early has `imported`, and says how to go on."""
        try:
            self._teach_all(items)
            self.finish()
        except EdgeCLError as error:
            raise interrupted(error, self.imported) from error
        except BaseException as error:
            vars(error)["imported"] = self.imported
            error.add_note(stopped_after(self.imported))
            raise
        return self.imported

    def _teach_all(self, items: Iterable[T | InputError]) -> None:
        waiting, filled = list[tuple[int, T | InputError]](), 0.0

        def flush() -> None:
            nonlocal waiting, filled
            batch, waiting, filled = waiting, [], 0.0  # A batch is never taught twice, whatever happens.
            if batch:
                self.teach(batch)

        try:
            for index, item in enumerate(items):
                if filled + (share := self.share(item)) > 1:
                    flush()
                waiting.append((index, item))
                if (filled := filled + share) >= 1:
                    flush()
        finally:  # What was read before an interruption is kept.
            flush()


def attempts(items: Iterable[Given], read: Callable[[Given], T]) -> Iterator[T | InputError]:
    """Each item as it is read, or what is wrong with it."""
    for item in items:
        try:
            yield read(item)
        except InputError as error:
            yield error


def continued(total: Imported, part: Imported, places: Sequence[int], unread: Iterable[Skipped]) -> Imported:
    """The outcome of an import that has gone on with the items at `places`, among which others were `unread`.

    If that `part` stopped early, the unread items past that point are not counted, so that the rest can be sent again.
    It reports one alarm at most.
    """
    reached = part.lessons + len(part.skipped)
    skipped = [item for item in unread if reached >= len(places) or item.index < places[reached]]
    skipped += [replace(item, index=places[item.index]) for item in part.skipped]
    return Imported(
        lessons=total.lessons + part.lessons,
        skipped=total.skipped + sorted(skipped, key=lambda item: item.index),
        snapshot=total.snapshot or part.snapshot,
        alarms=part.alarms or total.alarms,
        group=total.group or part.group,
        advice=total.advice or part.advice,
    )
