"""The steps from one state to the next."""

from typing import Literal, NamedTuple

from edge_cl.types import Embedding, Label

ChangeKind = Literal["lesson", "rename", "protect", "unprotect", "unlearn"]


class Change(NamedTuple):
    """One step that can be taken back.

    A lesson has an `id` and one embedding, `unlearn` has several, and `rename` has a `new` name. Each change
    carries the two settings that shape learning, so that it is applied again just as it was the first time.
    A lesson that is `imported` came in a batch; one that `opens` began an import, or came after a long pause.
    """

    kind: ChangeKind
    label: Label
    max_decay: float
    sequential: bool
    embeddings: tuple[Embedding, ...] = ()
    id: str | None = None
    new: str | None = None
    imported: bool = False
    opens: bool = False
