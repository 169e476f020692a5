"""How well a state knows its labels, from answers about each lesson that are given without it."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from edge_cl.errors import quote
from edge_cl.heads.base import COVERAGE, Trial
from edge_cl.results import Check, Confusion
from edge_cl.state.state import State
from edge_cl.state.tally import HORIZON, difference

ENOUGH = 3  # Lessons a label that differ from one another.
WEAK, POOR = 0.8, 0.6  # An accuracy or recall that deserves advice, and a recall that deserves a warning.
CONFUSED = 0.1  # The least share of a label's lessons that is reported as a confusion.
SUSPECT_ODDS = 3.0  # A lesson looks mislabelled if another label is this much likelier than its own.
OVERRULED = 0.15  # The share of lessons that later ones may overrule before it is more than a few slips.
VAGUE = 0.25  # An accuracy whose range is wider than this says little.
SUSPECT_ERRORS = 6.0  # A number looks mistyped if it is off by this many median errors, and by more than a guess.
DEVIATIONS = NormalDist().inv_cdf((1 + COVERAGE) / 2)
LISTED, SUSPECTS, NAMED = 10, 50, 3
WHICH_SIDE = (
    "If the later lessons are wrong, undo them or go back to a snapshot. "
    "Only if they are right, remove the earlier ones, which are the suspects."
)


def check(state: State) -> Check:
    head, regress = state.reader(), state.settings.task == "regress"
    if head is None or not state.lessons:
        return Check(advice=["Teach a few samples " + ("with their numbers." if regress else "of each label.")])
    if head.keeps_lessons and len(state.labels) == 1:
        thin = _thin(state.labels.names, head.leave_one_out())
        alone = "With one label it tells usual from unusual. Teach it all that is usual, in every light and setting."
        return Check(None, dict.fromkeys(state.labels.names), advice=[*_advise_on_thin(thin), alone])
    if (trial := head.leave_one_out()) is None:
        return _from_tally(state)
    return _of_numbers(trial, state.settings.period) if regress else _of_labels(trial, state.labels.names)


def share_range(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval for a share of so many trials.

    >>> [round(end, 2) for end in share_range(1.0, 6)]
    [0.69, 1.0]
    """
    extra = DEVIATIONS**2
    middle = (count * share + extra / 2) / (count + extra)
    reach = DEVIATIONS * math.sqrt(count * share * (1 - share) + extra / 4) / (count + extra)
    return min(max(middle - reach, 0.0), share), max(min(middle + reach, 1.0), share)


def error_range(error: float, count: int) -> tuple[float, float]:
    """For the mean of so many absolute errors, each of which is taken to vary by as much as its mean."""
    factor = math.exp(DEVIATIONS / math.sqrt(count))
    return error / factor, error * factor


def _from_tally(state: State) -> Check:
    tally, labels = state.tally, dict.fromkeys(state.labels.names)
    note, count = "These figures are from guessing each lesson before learning it.", min(tally.lessons - 1, HORIZON)
    if tally.error is not None:
        low, high = error_range(tally.error, count)
        return Check(advice=[*_advise_on_few(count < 3 * ENOUGH), note], low=low, high=high, error=tally.error)
    if tally.accuracy is None:
        return Check(None, labels, advice=[*_advise_on_few(True)])
    low, high = share_range(tally.accuracy, count)
    return Check(tally.accuracy, labels, advice=[*_advise_on_few(high - low > VAGUE), note], low=low, high=high)


def _of_numbers(trial: Trial, period: float | None) -> Check:
    count = len(trial.taught)
    if count < ENOUGH:
        return Check(advice=[*_advise_on_few(True)])
    errors = np.abs(difference(trial.answers[:, 0], trial.taught, period))
    error, order = float(errors.mean()), (-errors).argsort(kind="stable")
    # What always answering one number would be off by, at best.
    constant = min(float(np.abs(difference(trial.taught, one, period)).mean()) for one in trial.taught)
    far = order[errors[order] > max(SUSPECT_ERRORS * np.median(errors), constant, 1e-9 * np.abs(trial.taught).max())]
    suspects = [trial.ids[row] for row in far.tolist() if trial.ids[row]][:SUSPECTS]
    warning = None
    if not constant:
        warning = "All its lessons have the same number, so it can answer no other."
    elif error > WEAK * constant:
        warning = "It cannot read its number yet: always giving the same one would do about as well."
    advice = [*_advise_on_few(count < 3 * ENOUGH), *_advise_on_suspects(len(suspects))]
    advice.append("Teach the whole range of numbers, in every light, and correct it whenever it is off.")
    low, high = error_range(error, count)
    return Check(None, {}, [], suspects, advice, warning, low, high, error)


def _of_labels(trial: Trial, names: list[str]) -> Check:
    taught, chances, guessed = trial.taught, trial.answers, trial.answers.argmax(axis=1)
    totals = np.bincount(taught, minlength=len(names))
    hits = np.bincount(taught, taught == guessed, len(names))
    recalls = {
        name: float(hit / total) if total else None for name, hit, total in zip(names, hits, totals, strict=True)
    }
    known = [recall for recall in recalls.values() if recall is not None]
    accuracy = low = high = None
    if len(known) > 1:
        # Each label counts the same, so a label of few lessons makes the mean as unsure as few lessons in all would.
        accuracy = float(np.mean(known))
        low, high = share_range(accuracy, len(known) ** 2 / float((1 / totals[totals > 0]).sum()))

    pairs, counts = np.unique(np.c_[taught, guessed][taught != guessed], axis=0, return_counts=True)
    confusions = [
        Confusion(names[label], names[other], float(count / totals[label]))
        for (label, other), count in zip(pairs, counts, strict=True)
        if count >= CONFUSED * totals[label]
    ]
    confusions = sorted(confusions, key=lambda confusion: -confusion.share)[:LISTED]
    odds = chances.max(axis=1) / (chances[np.arange(len(taught)), taught] + 1e-300)
    order = (-odds).argsort(kind="stable")
    odd = [row for row in order[odds[order] >= SUSPECT_ODDS].tolist() if trial.ids[row]][:SUSPECTS]
    resembles = {trial.ids[row]: names[guessed[row]] for row in odd}

    if (overruled := int(trial.overruled.sum())) >= max(OVERRULED * len(taught), ENOUGH):
        # The suspects are then the earlier lessons, but only the owner knows which side is wrong.
        advice = [WHICH_SIDE]
        warning: str | None = f"Later lessons contradict {overruled} earlier ones, and it now follows the later."
    else:
        poor = [name for name, n in zip(names, totals, strict=True) if n >= ENOUGH and (recalls[name] or 0) < POOR]
        vague = low is None or high is None or high - low > VAGUE
        advice = [
            *_advise_on_thin(_thin(names, trial)),
            *_advise_on_few(vague),
            *_advise(confusions, recalls, len(odd)),
        ]
        warning = _warning(accuracy, poor)
    return Check(accuracy, recalls, confusions, list(resembles), advice, warning, low, high, None, resembles)


def _thin(names: list[str], trial: Trial | None) -> list[str]:
    return [name for name, count in zip(names, trial.distinct, strict=True) if count < ENOUGH] if trial else []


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


def _advise_on_few(too_few: bool) -> Iterator[str]:
    if too_few:
        yield "It has too few lessons to know how good it is. Teach more, from different moments."


def _advise_on_suspects(suspects: int) -> Iterator[str]:
    if suspects:
        yield f"Look at the {'lesson that seems' if suspects == 1 else f'{suspects} lessons that seem'} mislabelled."


def _advise(confusions: list[Confusion], recalls: dict[str, float | None], suspects: int) -> Iterator[str]:
    weak = [confusion for confusion in confusions if (recalls[confusion.label] or 0) < WEAK]
    # A confusion both ways is one piece of advice.
    for pair in list({frozenset((c.label, c.taken_for)): c for c in reversed(weak)}.values())[::-1][:NAMED]:
        yield f"Teach more of {quote(pair.label)} and {quote(pair.taken_for)}, which it mixes up."
    yield from _advise_on_suspects(suspects)
    yield "Correct it whenever it is wrong or not sure."


def _listed(names: list[str]) -> str:
    shown = [quote(name) for name in names[:NAMED]] + [f"{len(names) - NAMED} more"] * (len(names) > NAMED)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
