"""`evaluate`: how well a learner does on labelled samples that it is not taught."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from edge_cl.cli import options as o
from edge_cl.cli.importing import SKIPPED_STATUS, Skips
from edge_cl.cli.learners import AnyLearner, Place
from edge_cl.cli.output import count, note, show, table, track
from edge_cl.cli.samples import gather, with_notes
from edge_cl.datasets.items import Data
from edge_cl.errors import InputError, StateError, quote
from edge_cl.importing import reading_for
from edge_cl.regions import Layout
from edge_cl.results import Answer

Answered = Iterator[tuple[Any, Answer]]
Scored = tuple[dict[str, Any], list[str]]

_LABELS_SHOWN = 20
_CONFUSIONS_SHOWN = 5


@o.command(
    o.NAME,
    o.PATHS,
    o.label_option("The right label of every sample."),
    o.REGION,
    o.STRICT,
    o.EXACT_LABELS,
    *o.LABELLED_TABLES,
    *o.COMMON,
)
def evaluate(name: str, strict: bool, as_json: bool, **given: Any) -> None:
    """Score a learner on labelled samples. It learns nothing from them."""
    place, skips = Place(name), Skips()
    with place.open() as learner:
        status = learner.status()
        if not status.lessons:
            raise StateError(f"{name} has had no lessons yet. Teach it first.")
        if status.regions:
            Layout(status.crop, status.regions).box(given["region"])  # one label cannot be right for all regions
        data = gather(given, reading_for(given, status))
        place.load_backbone(learner)
        answers = _ask(learner, data, skips, given["region"])
        result, lines = _score_numbers(answers) if status.task == "regress" else _score_labels(answers)
    if status.task == "classify" and (untaught := [label for label in result["labels"] if label not in status.labels]):
        note(f"{name} was never taught {quote(untaught, 200)}, so those samples count as wrong.")
    show({**result, "skipped": skips.listed}, as_json, *lines)
    if strict and skips.total:
        sys.exit(SKIPPED_STATUS)


def _ask(learner: AnyLearner, data: Data, skips: Skips, region: str | None) -> Answered:
    """Each right label with the learner's answer; at least one."""
    answered = False
    for item in track(with_notes(data), "Evaluating", data.total):
        try:
            if item.problem:
                raise InputError(item.problem)
            answer = learner.predict(item.sample, remember=False, region=region)
            if answer.best is None and answer.value is None:
                raise InputError(answer.reason)
        except InputError as error:
            skips.add(item.origin, str(error))
        else:
            answered = True
            yield item.label, answer
    if not answered:
        raise skips.failure("evaluated")


def _score_labels(answers: Answered) -> Scored:
    pairs: Counter[tuple[Any, Any]] = Counter()
    samples: Counter[Any] = Counter()
    unsure = 0
    for label, answer in answers:
        pairs[label, answer.best] += 1
        samples[label] += 1
        unsure += answer.label is None
    total, right = samples.total(), sum(pairs[label, label] for label in samples)
    recall = {label: pairs[label, label] / number for label, number in samples.items()}
    confusions = [(label, best, number) for (label, best), number in pairs.most_common() if label != best]
    result = {
        "samples": total,
        "accuracy": right / total,
        "balanced_accuracy": sum(recall.values()) / len(recall),
        "unknown": unsure / total,
        "labels": {label: {"samples": samples[label], "recall": recall[label]} for label in samples},
        "confusions": [{"label": label, "best": best, "samples": number} for label, best, number in confusions],
    }

    weakest = sorted(samples, key=recall.__getitem__)[:_LABELS_SHOWN]
    title = "Label" if len(weakest) == len(samples) else f"Weakest {len(weakest)} of {len(samples)} labels"
    lines = [
        f"Accuracy {right / total:.1%}: {right:,} of {count(total, 'sample')}. Not sure of {unsure / total:.1%}.",
        "",
    ]
    lines += table((title, "Samples", "Recall"), ((label, samples[label], f"{recall[label]:.1%}") for label in weakest))
    if confusions:
        lines += ["", *table(("Label", "Taken for", "Samples"), confusions[:_CONFUSIONS_SHOWN])]
    return result, lines


def _score_numbers(answers: Answered) -> Scored:
    import numpy as np

    truths, values = np.array([(label, answer.value) for label, answer in answers]).T
    error, spread = float(np.abs(values - truths).mean()), float(np.abs(truths - truths.mean()).mean())
    root = float(np.sqrt(np.square(values - truths).mean()))
    result = {"samples": len(truths), "accuracy": None, "error": error, "rms_error": root, "error_of_mean": spread}
    return result, [
        f"Mean absolute error {error:.4g} over {count(len(truths), 'sample')} (root mean square {root:.4g}).",
        f"Always answering their mean would give {spread:.4g}.",
    ]
