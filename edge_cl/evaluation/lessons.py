"""A user's data, embedded once, and the ways to order and split it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from edge_cl import limits
from edge_cl.backbones.base import Backbone
from edge_cl.datasets.items import Item
from edge_cl.errors import InputError
from edge_cl.heads.columns import Columns
from edge_cl.types import Embedding, Label

Order = Literal["own", "shuffled", "by-label"]
FOLDS = 4


class Example(NamedTuple):
    """A labelled embedding, to be taught or asked."""

    embedding: Embedding
    label: Label
    group: str = ""


class Unusable(NamedTuple):
    """An item that was left out."""

    origin: str
    reason: str


def embed_items(
    items: Iterable[Item], backbone: Backbone, group_of: Callable[[Item], str] | None = None
) -> tuple[list[Example], list[Unusable]]:
    """Embed what a learner would accept, and list the rest."""
    examples: list[Example] = []
    unusable, columns = [], Columns()
    for item in items:
        try:
            if item.problem or item.label is None:
                raise InputError(item.problem or "It has no label.")
            group = group_of(item) if group_of else ""
            embedding = backbone.embed(item.sample)
            if isinstance(embedding, dict | list):
                columns.learn(embedding)
            elif examples and (size := _size(embedding)) != (first := _size(examples[0].embedding)):
                raise InputError(f"It gives {size} numbers, but the first gives {first}.")
            examples.append(Example(embedding, item.label, group))
        except InputError as error:
            unusable.append(Unusable(item.origin, str(error)))
    return examples, unusable


def _size(embedding: Embedding) -> int:
    """The length of a vector, of the one beside a grid, or of features."""
    return len(embedding[0] if isinstance(embedding, tuple) else embedding)


def count_labels(examples: Sequence[Example]) -> dict[Label, int]:
    """The examples of each class, in order of arrival."""
    counts = Counter(example.label for example in examples)
    if len(counts) > limits.LABELS:
        raise InputError(
            f"The data has {len(counts):,} different labels, and a learner takes {limits.LABELS:,}. "
            "Check --label-column, or give --task regress if they are amounts."
        )
    return dict(counts)


def ordered(examples: Sequence[Example], order: Order, seed: int = 0) -> list[Example]:
    """Label by label keeps the order within each label, and labels in their order of arrival."""
    if order == "shuffled":
        return [examples[index] for index in np.random.default_rng(seed).permutation(len(examples))]
    if order == "by-label":
        places = {label: place for place, label in enumerate(dict.fromkeys(example.label for example in examples))}
        return sorted(examples, key=lambda example: places[example.label])
    return list(examples)


def split(examples: Sequence[Example], fold: int = FOLDS - 1) -> tuple[list[Example], list[Example]]:
    """Those to teach, and every fourth of each class, or of all amounts, to hold out. Order is kept."""
    seen: Counter[Label | None] = Counter()
    taught: list[Example] = []
    held_out: list[Example] = []
    for example in examples:
        stratum = None if isinstance(example.label, float) else example.label
        (held_out if seen[stratum] % FOLDS == fold else taught).append(example)
        seen[stratum] += 1
    return taught, held_out


def thinned(examples: Sequence[Example], most: int) -> list[Example]:
    """At most that many, evenly spread."""
    kept = min(most, len(examples))
    return [examples[index * len(examples) // kept] for index in range(kept)]
