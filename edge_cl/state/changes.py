"""The steps from one state to the next."""

from typing import Literal, NamedTuple

from edge_cl.types import Embedding, Grid, Label

ChangeKind = Literal["lesson", "rename", "protect", "unprotect", "unlearn", "unknown", "merge_labels", "withdraw"]


class Change(NamedTuple):
    """One step that can be taken back.

    A lesson has an `id` and one embedding, and `unlearn` has several. `unknown` is a lesson with no label. `rename`
    and `merge_labels` lead to a `new` name. `withdraw` takes the lesson `id` out of the head. Each change carries the
    two settings that shape learning, so that it is applied again just as it was the first time.

    `imported`   the lesson came in a batch
    `opens`      it began an import, or came after a long pause
    `corrects`   it was given because an answer was wrong or unsure
    `edits`      it is half of a relabelling, which is no drift. A withdrawal's `new` is then the id of the next
                 label, "" if that does not exist yet, or None for unknown
    `label_id`   finds the label, even if a rename before this change has been taken back
    `call`       the same for withdrawals that are applied together
    `cut`        its picture is a part of a frame, whose whole grid is `frame`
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
    edits: bool = False
    label_id: str | None = None
    call: int | None = None
    frame: Grid | None = None
    cut: bool = False
