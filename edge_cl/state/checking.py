"""How well a state knows its labels, from answers about each lesson that are given without it."""

from collections.abc import Iterator

import numpy as np

from edge_cl.errors import quote
from edge_cl.heads.memory import FadeMemory
from edge_cl.results import Check, Confusion
from edge_cl.state.state import State

ENOUGH = 3  # Lessons a label that differ from one another.
WEAK, POOR = 0.8, 0.6  # An accuracy or recall that deserves advice, and a recall that deserves a warning.
CONFUSED = 0.1  # The least share of a label's lessons that is reported as a confusion.
SUSPECT_ODDS = 3.0  # A lesson looks mislabelled if another label is this much likelier than its own.
OVERRULED = 0.15  # The share of lessons that later ones may overrule before it is more than a few slips.
LISTED, SUSPECTS, NAMED = 10, 50, 3
WHICH_SIDE = (
    "If the later lessons are wrong, undo them or go back to a snapshot. "
    "Only if they are right, remove the earlier ones, which are the suspects."
)


def check(state: State) -> Check:
    names, head = state.labels.names, state.reader()
    if not state.lessons:
        return Check(advice=["Teach a few samples of each label."])
    if not isinstance(head, FadeMemory):
        note = "This head keeps no lessons to check. Its accuracy is that of guessing each lesson before learning it."
        return Check(state.tally.accuracy, dict.fromkeys(names), advice=[note])
    slots = head.slots
    distinct = slots.holdings()[slots.newest()[0]].sum(axis=0).round()
    thin = [name for name, count in zip(names, distinct, strict=True) if count < ENOUGH]
    if len(names) == 1:
        alone = "With one label it tells usual from unusual. Teach it all that is usual, in every light and setting."
        return Check(None, dict.fromkeys(names), advice=[*_advise_on_thin(thin), alone])

    rows, chances = head.leave_one_out()
    # A lesson is held to the label that it was taught with, even if later ones have overruled it.
    rows, chances = rows[slots.origins[rows] >= 0], chances[slots.origins[rows] >= 0]
    taught, guessed = slots.origins[rows], chances.argmax(axis=1)
    totals = np.bincount(taught, minlength=len(names))
    hits = np.bincount(taught, taught == guessed, len(names))
    recalls = {
        name: float(hit / total) if total else None for name, hit, total in zip(names, hits, totals, strict=True)
    }
    known = [recall for recall in recalls.values() if recall is not None]
    accuracy = float(np.mean(known)) if len(known) > 1 else None

    pairs, counts = np.unique(np.c_[taught, guessed][taught != guessed], axis=0, return_counts=True)
    confusions = [
        Confusion(names[label], names[other], float(count / totals[label]))
        for (label, other), count in zip(pairs, counts, strict=True)
        if count >= CONFUSED * totals[label]
    ]
    confusions = sorted(confusions, key=lambda confusion: -confusion.share)[:LISTED]
    odds = chances.max(axis=1) / (chances[np.arange(len(rows)), taught] + 1e-300)
    order = (-odds).argsort(kind="stable")
    suspects = [name for name in slots.ids[rows[order][odds[order] >= SUSPECT_ODDS]].tolist() if name][:SUSPECTS]

    if (overruled := int((slots.values[rows, taught] < 0.5).sum())) >= max(OVERRULED * len(rows), ENOUGH):
        # The suspects are then the earlier lessons, but only the owner knows which side is wrong.
        warning = f"Later lessons contradict {overruled} earlier ones, and it now follows the later."
        return Check(accuracy, recalls, confusions, suspects, [WHICH_SIDE], warning)
    poor = [name for name, total in zip(names, totals, strict=True) if total >= ENOUGH and (recalls[name] or 0) < POOR]
    advice = [*_advise_on_thin(thin), *_advise(confusions, recalls, len(suspects), bool(head.model.grid.fixed))]
    return Check(accuracy, recalls, confusions, suspects, advice, _warning(accuracy, poor))


def _warning(accuracy: float | None, poor: list[str]) -> str | None:
    if accuracy is not None and accuracy < WEAK:
        return (
            f"It cannot tell its labels apart well yet: its best guess would be right about {accuracy:.0%} of the time."
        )
    if poor:
        return f"It cannot tell {_listed(poor)} from the other labels yet."
    return None


def _advise_on_thin(thin: list[str]) -> Iterator[str]:
    if thin:
        yield f"Teach more of {_listed(thin)}: each label needs at least {ENOUGH} samples that differ from one another."


def _advise(confusions: list[Confusion], recalls: dict[str, float | None], suspects: int, fixed: bool) -> Iterator[str]:
    weak = [confusion for confusion in confusions if (recalls[confusion.label] or 0) < WEAK]
    # A confusion both ways is one piece of advice.
    for pair in list({frozenset((c.label, c.taken_for)): c for c in reversed(weak)}.values())[::-1][:NAMED]:
        yield f"Teach more of {quote(pair.label)} and {quote(pair.taken_for)}, which it mixes up."
    if suspects:
        yield f"Look at the {'lesson that seems' if suspects == 1 else f'{suspects} lessons that seem'} mislabelled."
    yield "Teach each label in another light too." if fixed else "Correct it whenever it is wrong or not sure."


def _listed(names: list[str]) -> str:
    shown = [quote(name) for name in names[:NAMED]] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
