"""The names behind the numbers that a head knows its labels by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from edge_cl import limits
from edge_cl.errors import NotFoundError, StateError, quote
from edge_cl.state.changes import Change


@dataclass
class LabelRecord:
    """A rename keeps the `id`. `joined` has the ids of the labels that have become part of this one.

    It is `interrupted` once its first unbroken run of lessons has ended.
    """

    name: str
    id: str
    lessons: int = 0
    protected: bool = False
    interrupted: bool = False
    joined: list[str] = field(default_factory=list)


class Labels:
    """Labels in order of arrival. `last` is the number of the one taught last, by an import if `importing`."""

    def __init__(self, records: Iterable[LabelRecord] = (), last: int | None = None, importing: bool = False) -> None:
        self._records = list(records)
        self.last, self.importing = last, importing
        self._index()

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[LabelRecord]:
        return iter(self._records)

    def __getitem__(self, number: int) -> LabelRecord:
        return self._records[number]

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def number(self, name: str) -> int:
        """The number of a label that exists."""
        if name not in self._numbers:
            known = ", ".join(map(quote, self.names[:10])) + (", …" if len(self) > 10 else "")
            hint = f"The labels are {known}." if known else "Teach it first."
            raise NotFoundError(f"There is no label {quote(name)}. {hint}")
        return self._numbers[name]

    def with_id(self, label_id: str | None) -> LabelRecord | None:
        return self._by_id.get(label_id or "")

    def names_by_id(self) -> dict[str, str]:
        return {label_id: record.name for label_id, record in self._by_id.items()}

    def names_of(self, ids: Iterable[str]) -> list[str]:
        """Of those that exist, each once."""
        return list(dict.fromkeys(record.name for record in map(self.with_id, ids) if record))

    def number_or_next(self, name: str) -> int:
        """The number that a lesson of this label would have."""
        if name not in self._numbers and len(self) >= limits.LABELS:
            raise StateError(
                f"The label {quote(name)} would be one more than the {limits.LABELS:,} that a learner can hold. "
                "Forget one or use a second learner; if the labels are measurements, use the task 'regress'."
            )
        return self._numbers.get(name, len(self))

    def count_lesson(self, name: str, lesson: Change) -> LabelRecord:
        """A run ends with another label, with its import, or with a pause."""
        if name not in self._numbers:
            self._records.append(LabelRecord(name, lesson.label_id or name))
            self._index()
        elif lesson.label_id and lesson.label_id not in self._by_id:  # A rename that freed the name was taken back.
            self._records[self._numbers[name]].joined.append(lesson.label_id)
            self._index()
        number = self._numbers[name]
        if self.last is not None and (self.last != number or lesson.opens or self.importing > lesson.imported):
            self._records[self.last].interrupted = True
        self.last, self.importing = number, lesson.imported
        self._records[number].lessons += 1
        return self._records[number]

    def rename(self, old: str, new: str) -> None:
        number = self.number(old)
        if new in self._numbers:
            raise StateError(f"There is already a label {quote(new)}. Choose another name, or join the two labels.")
        self._records[number].name = new
        self._index()

    def join(self, old: int, new: int) -> None:
        self._records[new].lessons += self._records[old].lessons
        self._records[new].joined += [self._records[old].id, *self._records[old].joined]
        self.remove(old)

    def withdraw(self, number: int, lessons: int) -> None:
        self._records[number].lessons -= lessons

    def protect(self, number: int, protected: bool) -> None:
        self._records[number].protected = protected
        self._index()

    def remove(self, number: int) -> None:
        if self.last is not None:
            self._records[self.last].interrupted = True
        del self._records[number]
        self.last = None
        self._index()

    def _index(self) -> None:
        self.names = [record.name for record in self._records]
        self.protected = [record.name for record in self._records if record.protected]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._by_id = {id: record for record in self._records for id in (record.id, *record.joined)}
