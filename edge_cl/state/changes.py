"""The steps from one state to the next."""

from typing import Literal, NamedTuple

from edge_cl.types import Embedding, Label

ChangeKind = Literal["lesson", "rename", "protect", "unprotect", "unlearn", "unknown", "merge_labels", "withdraw"]


class Change(NamedTuple):
    """One step that can be taken back.

    A lesson has an `id` and one embedding, `unlearn` has several, and `rename` has a `new` name. Each change
    carries the two settings that shape learning, so that it is applied again just as it was the first time.
    A lesson that is `imported` came in a batch; one that `opens` began an import, or came after a long pause.
    One that `corrects` was given because an answer was wrong or unsure. `unknown` is a lesson with no label, and
    `merge_labels` joins `label` to `new`. `withdraw` takes the lesson `id` out of the head, where the log cannot.
    """

    kind: ChangeKind
    label: Label | None
    max_decay: float
    sequential: bool
    embeddings: tuple[Embedding, ...] = ()
    id: str | None = None
    new: str | None = None
    imported: bool = False
    opens: bool = False
    corrects: bool = False
