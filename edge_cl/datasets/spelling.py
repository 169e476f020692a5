"""Labels as they are typed into files become the labels of a task."""

import re
from collections import Counter
from collections.abc import Iterable

from edge_cl import limits
from edge_cl.arguments import VOTES
from edge_cl.datasets.items import Item, Reading
from edge_cl.errors import InputError, quote
from edge_cl.naming import folded, spelling_key
from edge_cl.tables.cells import as_text, read_number
from edge_cl.types import Label

# Fewer than the marks for a missing number: "none" and "NA" make good labels.
_GAPS = {"", "n/a", "#n/a", "nan", "null", "?"}
_WHOLE = re.compile(r"([+-]?\d+)[.,]0{1,2}")


class Speller:
    """Gives "Open", " open" and "open." one spelling, and 1 and 1.0 too: the learner's, else the most common."""

    def __init__(self, reading: Reading, ahead: Iterable[str] = ()) -> None:
        self._reading, self._notes = reading, reading.findings.notes
        self._seen = set(reading.known_labels)
        self._known = frozenset(reading.known_labels)
        counts = Counter(map(_tidy, ahead))  # of equally common ones, the plainest wins, and then the first
        best_first = sorted(counts, key=lambda text: (-counts[text], text.casefold() != _key(text), text.isupper()))
        self._spellings = {_key(text): text for text in reversed([*reading.known_labels, *best_first])}
        if reading.label is not None:
            self.label(reading.label)

    def labelled(self, item: Item) -> Item:
        """The item with its label read, or with the one that all get."""
        try:
            return item if item.problem else item._replace(label=self.label(self._reading.label or item.label))
        except InputError as error:
            return item._replace(problem=str(error))

    def label(self, written: object) -> Label:
        """Read one label, or raise `InputError`."""
        if (text := as_text(written)) in self._known:
            return text
        if not text or (folded(text) in _GAPS and not self._reading.exact_labels and self._reading.label is None):
            remedy = " If that is a label, give --exact-labels." if self._reading.task == "classify" else ""
            raise InputError(f"The label is missing: {quote(text)}.{remedy}" if text else "The label is empty.")
        return self._spell(text) if self._reading.task == "classify" else self._typed(written)

    def _typed(self, written: object) -> Label:
        value: Label | None
        if self._reading.task == "rank":
            value, needed = VOTES.get(_key(as_text(written))), "true or false, or yes or no"
        else:
            value, needed = read_number(written, self._reading.decimal or "."), "a number"
        if value is None:
            raise InputError(f"The label is {quote(written)}, but this learner needs {needed}.")
        return value

    def _spell(self, text: str) -> str:
        if self._reading.exact_labels:
            return text
        text = _tidy(text)
        if len(self._spellings) < 2 * limits.LABELS:
            self._spellings.setdefault(_key(text), text)
        label = self._spellings.get(_key(text), text)
        if label != text and text not in self._seen and len(self._seen) < 2 * limits.LABELS:
            self._seen.add(text)
            self._notes.append(f"The label {quote(text)} is read as {quote(label)}; --exact-labels keeps them apart.")
        return label


def _tidy(text: str) -> str:
    text = " ".join(text.split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else re.sub(r"^([+-]?\d+),(\d{1,2})$", r"\1.\2", text)


def _key(text: str) -> str:
    return spelling_key(_tidy(folded(text)))
