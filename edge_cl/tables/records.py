"""What the readers of tables are told, what they give, and what columns are usually called."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from edge_cl import limits
from edge_cl.errors import InputError, quote
from edge_cl.naming import flatten, folded, words
from edge_cl.results import Choice

JSON_SUFFIXES = ".jsonl", ".ndjson", ".json"
TABLE_SUFFIXES = ".csv", ".tsv", *JSON_SUFFIXES

TEXT_NAMES = "text", "sentence", "utterance", "message", "question", "query", "headline", "review", "title", "comment"
LABEL_NAMES = "label", "labels", "class", "intent", "target"
"""Such a column holds the labels wherever it stands."""
LIKELY_LABELS = *LABEL_NAMES, "category", "topic", "tag", "sentiment"
_LABEL_WORDS = {*LIKELY_LABELS, "choice", "activity", "gesture", "kategorie", "klasse", "classe", "categoria"}
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval", "holdout"}


def suggests_labels(name: str) -> bool:
    """Whether a column is called "category", "Intent Name" or the like."""
    named = set(words(name)) - {"name", "text", "n", "id"}
    return len(named) == 1 and named <= _LABEL_WORDS


class UnclearError(InputError):
    """Data can be read in several ways. The `cause` names no option, and one of the `choices` may settle it."""

    def __init__(self, cause: str, remedy: str = "", choices: Iterable[Choice] = ()) -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause, self.choices = cause, list(choices)


@dataclass(frozen=True, slots=True, kw_only=True)
class TableOptions:
    """What is None is inferred from the table. What is `known` is a learner's own."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_line: int | None = None
    label_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    ignore_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    known_labels: Sequence[str] = ()
    known_columns: Sequence[str] = ()
    known_left_out: Sequence[str] = ()


class Record(NamedTuple):
    """One row, at a line or item `number`. Cells are text, or any JSON value."""

    number: int
    cells: dict[str, object]
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """The first records, to judge the columns by, and the `rest`.

    `form` says in words how it is read. One that is not `named` has no header, and its columns are numbered from 1.
    One with no `separator` is JSON or a log.
    """

    name: str
    form: str
    head: list[Record]
    rest: Iterator[Record]
    named: bool = True
    separator: str | None = None
    unit: str = "line"

    @property
    def columns(self) -> list[str]:
        names = list(dict.fromkeys(name for record in self.head for name in record.cells))
        if len(names) > limits.DIMENSIONS + 1:
            raise InputError(f"{self.name} has {len(names):,} columns. Put each sample in a row of its own.")
        return names

    def records(self) -> Iterator[Record]:
        """All of them, once."""
        return chain(self.head, self.rest)

    def origin(self, record: Record) -> str:
        return f"{self.name} {self.unit} {record.number}"

    def find(self, wanted: str) -> str:
        """The column that an option names, or gives the number of."""
        columns = self.columns
        by_number = {str(number): name for number, name in enumerate(columns, 1)}
        if (found := (by_number | {folded(name): name for name in columns}).get(folded(wanted))) is None:
            raise InputError(
                f"{self.name} has no column {quote(wanted)}. It has {quote(columns, 200)}; "
                "give one of those, or its number from 1."
            )
        return wanted if wanted in columns else found

    def changed(self, change: Callable[[dict[str, object]], dict[str, object]]) -> "Table":
        def apply(record: Record) -> Record:
            return record._replace(cells=change(record.cells))

        return replace(self, head=list(map(apply, self.head)), rest=map(apply, self.rest))

    def spread(self, columns: Container[str]) -> "Table":
        """Make each list in these columns, such as [x, y, z], as many columns."""
        return self.changed(
            lambda cells: dict(chain.from_iterable(flatten(cells[name], name, name in columns) for name in cells))
        )
