"""The jobs of `benchmarks.jobs`, at default settings, beside logistic regression. See docs/benchmarks.md."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import vector_of
from benchmarks.jobs import JOBS, MOTION, Pairs
from benchmarks.report import Row, show
from edge_cl import Answer, Learner
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.learner import prepare

Figures = dict[str, float]
COLUMNS = (
    "best",
    "right",
    "wrong",
    "fooled",
    "auc",
    "gap",
    "check",
    "peer best",
    "peer right",
    "peer wrong",
    "peer fooled",
)
CEILINGS = ("wrong", "fooled", "gap")
GOALS: dict[str, Figures] = {
    "door": {"best": 97, "right": 95, "wrong": 2, "fooled": 2},
    "door-cropped": {"best": 97, "right": 90, "wrong": 2, "fooled": 2},
    "door-held": {"best": 95, "right": 90, "wrong": 3, "fooled": 2},
    "door-night": {"best": 95, "right": 80, "wrong": 3, "fooled": 2},
    "parking": {"best": 93, "right": 80, "wrong": 4},
    "digits": {"best": 66, "right": 45},
    "trash-3": {"best": 60, "right": 25},
    "trash-10": {"best": 70, "right": 50},
    "objects": {"best": 94, "right": 85, "wrong": 4, "fooled": 35},
    "tiles": {"auc": 85, "right": 90, "fooled": 45},
    "one-phrase": {"right": 88, "fooled": 20},
    "phrases": {"best": 99, "right": 90, "fooled": 8},
    "home-sounds": {"best": 95, "right": 80, "wrong": 4, "fooled": 35},
    "intents": {"best": 92, "right": 80, "wrong": 4, "fooled": 25},
    "requests-en": {"best": 89},
    "requests-de": {"best": 87},
    "requests-tr": {"best": 88},
    "requests-zh": {"best": 82},
    "gestures": {"best": 97, "right": 88},
    "gestures-later": {"best": 67, "gap": 25},
    "fan": {"best": 98, "right": 90},
    "fan-faults": {"auc": 98, "right": 90, "fooled": 10},
}
_prepared: dict[tuple[object, ...], Any] = {}


def misses(job: str, figures: Figures, slack: float = 0) -> list[str]:
    goals = {"wrong": 10, "gap": 10} | GOALS.get(job, {})
    short = {
        name: abs(figures[name]) - goal if name in CEILINGS else goal - figures[name] for name, goal in goals.items()
    }
    return [name for name, by in short.items() if round(by, 1) > slack]


def measure(job: str, **settings: str) -> Figures:
    """In percent. `still fooled` and `right lost` are after ten strangers that fooled it were taught as unknown."""
    backbone, rounds = JOBS[job]
    settings = {"backbone": backbone, "device": "desktop"} | settings
    found: dict[str, list[float]] = {}
    for lessons, questions in rounds():
        with Learner(**settings) as learner:
            lessons, questions = (
                [(_once(learner, s, settings), label) for s, label in p] for p in (lessons, questions)
            )
            for sample, label in lessons:
                learner.learn(sample, str(label))
            answers = [learner.predict(sample, remember=False) for sample, _ in questions]
            results = dict(_scores(answers, questions))
            results |= {f"peer {name}": hits for name, hits in _scores(_peer(lessons, questions, backbone), questions)}
            if (accuracy := learner.check().accuracy) is not None:
                results["check"] = [accuracy]
            results |= _after_unknown(learner, answers, questions)
        for name, values in results.items():
            found.setdefault(name, []).extend(values)
    return {name: 100 * float(np.mean(values)) for name, values in found.items() if values}


def _once(learner: Learner, sample: Any, settings: dict[str, str]) -> Any:
    key = *settings.values(), sample if isinstance(sample, str | Path) else hash(sample.tobytes())
    if key not in _prepared:
        _prepared[key] = prepare(learner, sample)._replace(sample=None)
    return _prepared[key]


def _scores(answers: list[Answer], questions: Pairs) -> Iterator[tuple[str, list[float]]]:
    pairs = list(zip(answers, (label for _, label in questions), strict=False))
    known, strangers = (
        [(a, str(label)) for a, label in pairs if label is not None],
        [a for a, label in pairs if label is None],
    )
    yield "best", [answer.best == label for answer, label in known]
    yield "right", [answer.label == label for answer, label in known]
    yield "wrong", [answer.label not in (None, label) for answer, label in known]
    yield "gap", [answer.confidence - (answer.best == label) for answer, label in known]
    yield "fooled", [answer.label is not None for answer in strangers]
    if strangers:
        leads = np.subtract.outer([a.familiarity or 0.0 for a, _ in known], [a.familiarity or 0.0 for a in strangers])
        yield "auc", [np.sign(leads).mean() / 2 + 0.5]


def _peer(lessons: Pairs, questions: Pairs, backbone: str) -> list[Answer]:
    """On the same vectors, refitted on all lessons, and answering from the same confidence. It needs two labels."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if len({label for _, label in lessons}) < 2:
        return []
    x, asked = ([vector_of(sample.embedding) for sample, _ in pairs] for pairs in (lessons, questions))
    steps = (
        [StandardScaler(), LogisticRegression(max_iter=500)]
        if backbone == MOTION
        else [LogisticRegression(C=100, max_iter=500)]
    )
    model = make_pipeline(*steps).fit(x, [str(label) for _, label in lessons])
    guesses = zip(model.predict(asked), model.predict_proba(asked).max(axis=1), strict=True)
    return [Answer(best if sure >= EMBEDDINGS.least_confidence else None, best, sure) for best, sure in guesses]


def _after_unknown(learner: Learner, answers: list[Answer], questions: Pairs) -> dict[str, list[float]]:
    fooled = [
        sample for (sample, label), answer in zip(questions, answers, strict=True) if label is None and answer.label
    ]
    order = np.random.default_rng(0).permutation(len(fooled))
    if len(fooled) <= 10:
        return {}
    for index in order[:10]:
        learner.learn_unknown(fooled[index])
    ask: Callable[[Any], object] = lambda sample: learner.predict(sample, remember=False).label  # noqa: E731
    known = [(s, str(label), a.label) for (s, label), a in zip(questions, answers, strict=True) if label is not None]
    return {
        "still fooled": [ask(fooled[index]) is not None for index in order[10:]],
        "right lost": [(before == label) - (ask(sample) == label) for sample, label, before in known],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--backbone", help="another picture backbone")
    parser.add_argument("--device", help="another profile, as for TFLite")
    options = parser.parse_args()
    settings = {name: value for name in ("backbone", "device") if (value := getattr(options, name))}
    results: dict[str, Figures] = {}

    def rows() -> Iterator[Row]:
        for job in options.jobs or JOBS:
            figures = results[job] = measure(job, **settings)
            yield job, *(figures.get(name, "") for name in COLUMNS), ", ".join(misses(job, figures))

    show("Everyday jobs", ("", *COLUMNS, "misses"), rows())
    after = [(job, f["still fooled"], f["right lost"]) for job, f in results.items() if "still fooled" in f]
    show("After ten lessons of unknown", ("", "still fooled", "right lost"), after)


if __name__ == "__main__":
    main()
