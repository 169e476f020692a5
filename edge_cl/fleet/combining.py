"""The link's part of a round: many boards' files become one. Only a few are in memory at a time."""

import copy
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from edge_cl.errors import InputError, StateError
from edge_cl.heads.registry import DEFAULT_HEADS, head_class
from edge_cl.merging.disputes import confusions
from edge_cl.merging.knowledge import Knowledge, extract, pack_knowledge, unpack_knowledge
from edge_cl.merging.merge import Merging, require_same_model, unseen
from edge_cl.settings import Settings
from edge_cl.state.state import State
from edge_cl.store.files import replacing_shared

REACH = 2  # Each board is compared with this many on either side, in a ring.
SAMPLED = 8
MUTUAL = 0.5  # Two labels are in dispute if each board reads at least this share of the other's as its own.


@dataclass
class Report:
    """With a `problem`, nothing of the board went in. `held_back` are its labels that were outvoted."""

    problem: str | None = None
    held_back: list[str] = field(default_factory=list)


def combine_files(files: Sequence[Path], result: Path) -> dict[str, Report]:
    """Write the merged knowledge, and report on each file by its name."""
    reports, model, size, taught = _survey(files)
    for file, labels in _outvoted(taught).items():
        reports[file].held_back = sorted(labels)
    state = _empty(size)
    for file in taught:
        theirs = _read(file)
        try:
            if unseen(state, theirs):
                merging = Merging(copy.deepcopy(state), theirs)
                merging.leave_out([n for n, name in enumerate(theirs.labels) if name in reports[file].held_back])
                state = merging.state if merging.take() else state
        except StateError as error:
            reports[file].problem = str(error)
    with replacing_shared(result) as draft:
        draft.write_bytes(pack_knowledge(extract(state, model)))
    return {file.name: report for file, report in reports.items()}


def _survey(files: Sequence[Path]) -> tuple[dict[Path, Report], str, int, list[Path]]:
    """The usual backbone, the largest pool, and the files with lessons that fit, those with like labels together."""
    reports, about = {file: Report() for file in files}, {}
    for file in files:
        try:
            one = _read(file)
            # An untaught board has no say in the backbone, unless all are untaught.
            about[file] = one.model, one.size, 0 if one.columns else one.pool.keys.shape[1], sorted(one.labels)
        except InputError as error:
            reports[file].problem = str(error)
    if not about:
        raise InputError("There is no file from `edge-cl share` to combine.")
    taught = [file for file in about if about[file][3]]
    usual = Counter((about[file][0], about[file][2]) for file in taught or about).most_common(1)[0][0]
    for file, (model, *_) in about.items():
        try:
            require_same_model(usual[0], model)
        except StateError as error:
            reports[file].problem = str(error)
    fitting = [file for file in taught if not reports[file].problem]
    fitting.sort(key=lambda file: (about[file][2] != usual[1], about[file][3]))
    return reports, usual[0], max(about[file][1] for file in fitting or about), fitting


def _outvoted(files: Sequence[Path]) -> dict[Path, set[str]]:
    """A label is held back unless the boards that bear it out, its own included, outweigh those that dispute it.

    A board weighs less, the more others it is in dispute with. So one that contradicts two loses to each of them.
    """
    board = lru_cache(2 * REACH + 1)(_board)
    ring = range(len(files))
    pairs = sorted(
        {(min(a, b), max(a, b)) for a in ring for step in range(REACH) if (b := (a + step + 1) % len(ring)) != a}
    )
    votes: dict[tuple[Path, str], list[tuple[Path, bool]]] = defaultdict(list)
    disputes: Counter[Path] = Counter()
    for one, other in ((files[a], files[b]) for a, b in pairs):
        disputed = _disputed(board(one), board(other))
        for label in disputed | (board(one)[1].labels.keys() & board(other)[1].labels.keys()):
            for file, voter in ((one, other), (other, one)):
                if label in board(file)[1].labels:
                    votes[file, label].append((voter, label not in disputed))
        disputes.update([one, other] if disputed else [])
    outvoted = defaultdict(set)
    for (file, label), cast in votes.items():
        if sum((1 if agrees else -1) / (1 + disputes[voter]) for voter, agrees in [(file, True), *cast]) < 1e-9:
            outvoted[file].add(label)
    return outvoted


def _disputed(one: tuple[State, Knowledge], other: tuple[State, Knowledge]) -> set[str]:
    """Two names for the same things are no dispute, unless one of the boards uses both and so tells them apart."""
    if not (forth := _misread(one[0], other[1])):
        return set()
    back, labels = _misread(other[0], one[1]), (one[1].labels, other[1].labels)
    pairs = [{theirs, ours} for theirs, ours in forth if (ours, theirs) in back]
    return set().union(*(pair for pair in pairs if any(pair <= known.keys() for known in labels)))


def _misread(state: State, theirs: Knowledge) -> set[tuple[str, str]]:
    """Their labels that the state mostly reads as another, with that other.

    Of a strange place's samples it may be unsure, or take them all for one label. So a mere guess counts only if their
    own slots of the guessed label read as something else.
    """
    try:
        merging = Merging(copy.deepcopy(state) if theirs.columns else state, theirs)
    except StateError:  # It is reported when it is merged.
        return set()
    names, numbered = list(theirs.labels), confusions(merging.head, merging.pool, SAMPLED)
    read = {(names[label], state.labels[own].name): one for (label, own), one in numbered.items()}
    borne_out = {label for (label, own), one in read.items() if label == own and one.guessed >= MUTUAL}
    return {
        (label, own)
        for (label, own), one in read.items()
        if label != own and (one.surely if own in borne_out else one.guessed) >= MUTUAL
    }


def _board(file: Path) -> tuple[State, Knowledge]:
    knowledge = _read(file)
    merging = Merging(_empty(knowledge.size), knowledge)
    merging.take()
    merging.head.refit()
    return merging.state, knowledge


def _read(file: Path) -> Knowledge:
    return unpack_knowledge(file.read_bytes())


def _empty(size: int) -> State:
    head = head_class(DEFAULT_HEADS["classify"], "classify")
    return State(Settings("embedding", "classify", head.name, head.default_max_decay, {"slots": size}))
