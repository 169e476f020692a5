"""The jobs of `benchmarks.jobs`, at default settings, beside logistic regression. See docs/benchmarks.md."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.jobs import FAULTY, JOBS, MOTION, Pairs, Rounds
from benchmarks.report import Row, show
from edge_cl import Answer, Learner
from edge_cl.heads.memory.constants import EMBEDDINGS
from edge_cl.state.tally import difference

Figures = dict[str, float]
LABELS = (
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
NUMBERS = "error", "covered", "right", "fooled", "check"
CEILINGS = "wrong", "fooled", "gap", "error"
GOALS: dict[str, Figures] = {
    "door": {"best": 99, "right": 95, "wrong": 1, "fooled": 1},
    "door-cropped": {"best": 99, "right": 92, "wrong": 1, "fooled": 1},
    "door-held": {"best": 99, "right": 92, "wrong": 1, "fooled": 1},
    "door-night": {"best": 99, "right": 92, "wrong": 1, "fooled": 1},
    "door-moved": {"best": 97, "right": 85, "wrong": 2},
    "door-blank": {"right": 95, "fooled": 0},
    "parking": {"best": 94, "right": 80, "wrong": 3},
    "weather": {"best": 73, "right": 40},
    "cat-flap": {"best": 85, "right": 68, "wrong": 7},
    "digits": {"best": 80, "right": 54, "wrong": 6},
    "trash-3": {"best": 56},
    "trash-10": {"best": 70, "right": 40, "wrong": 7},
    "trash-others": {"right": 60, "fooled": 10},
    "objects": {"best": 95, "right": 85, "wrong": 3, "fooled": 33},
    "tiles": {"auc": 82, "right": 88, "fooled": 48},
    "tiles-shown": {"right": 86, "fooled": 48},
    "solar": {"auc": 94, "right": 88, "fooled": 18},
    "solar-shown": {"right": 86, "fooled": 18},
    "dial": {"error": 20, "covered": 85, "right": 90, "fooled": 0},
    "dial-round": {"error": 12, "covered": 85, "right": 90, "fooled": 0},
    "crowd": {"error": 70, "covered": 85, "right": 90, "fooled": 0},
    "one-phrase": {"right": 86, "fooled": 18},
    "phrases": {"best": 99, "right": 90, "fooled": 8},
    "home-sounds": {"best": 97, "right": 82, "wrong": 3, "fooled": 30},
    "events": {"best": 87, "right": 70, "fooled": 56},
    **{f"motors-{seconds}s": {"best": 98, "right": 80, "fooled": 15} for seconds in (0.5, 1, 5)},
    "intents": {"best": 91, "right": 80, "wrong": 4, "fooled": 22},
    "nonsense": {"best": 95, "right": 82, "fooled": 12},
    "requests-en": {"best": 91, "right": 74},
    "requests-de": {"best": 89, "right": 70},
    "requests-tr": {"best": 93, "right": 75},
    "requests-zh": {"best": 90, "right": 75},
    "gestures": {"best": 97, "right": 88},
    "gestures-later": {"best": 67, "gap": 20},
    "gestures-few": {"best": 80, "right": 42, "gap": 15},
    "fan": {"best": 98, "right": 90},
    "fan-faults": {"auc": 98, "right": 90, "fooled": 10},
}


def misses(job: str, figures: Figures, slack: float = 0) -> list[str]:
    goals = {name: goal for name, goal in ({"wrong": 10, "gap": 10} | GOALS.get(job, {})).items() if name in figures}
    short = {
        name: abs(figures[name]) - goal if name in CEILINGS else goal - figures[name] for name, goal in goals.items()
    }
    return [name for name, by in short.items() if round(by, 1) > slack]


def measure(job: str, rounds: Rounds | None = None, thorough: bool = True, **given: str) -> Figures:
    """In percent, of the job's own `rounds` unless others are given. If `thorough`, also the peer's and `check`'s.

    `still fooled` and `right lost` are after ten strangers that fooled it were taught as unknown. A number's `error` is
    a share of that of the lessons' mean.
    """
    backbone, own_rounds, settings = JOBS[job]
    found: dict[str, list[float]] = {}
    for lessons, questions in rounds or own_rounds():
        with Learner(**{"backbone": backbone, "device": "desktop", **settings, **given}) as learner:
            taught = []
            for sample, label in lessons:
                taught.append((learner.prepare(sample), label))
                learner.learn(*taught[-1])
            asked = [(learner.prepare(sample), label) for sample, label in questions]
            answers = [learner.predict(sample, remember=False) for sample, _ in asked]
            if settings.get("task") == "regress":
                results = dict(_number_scores(learner, answers, taught, asked))
            else:
                results = dict(_scores(answers, asked))
                if thorough:
                    results |= {f"peer {name}": hits for name, hits in _scores(_peer(taught, asked, backbone), asked)}
                    results["check"] = [] if (accuracy := learner.check().accuracy) is None else [accuracy]
                    results |= _after_unknown(learner, answers, asked)
        for name, values in results.items():
            found.setdefault(name, []).extend(values)
    return {name: 100 * float(np.mean(values)) for name, values in found.items() if values}


def _number_scores(
    learner: Learner, answers: list[Answer], lessons: Pairs, questions: Pairs
) -> Iterator[tuple[str, list[float]]]:
    period, mean = learner.status().period, np.mean([value for _, value in lessons])
    pairs: list[tuple[Any, Any]] = list(zip(answers, (value for _, value in questions), strict=True))
    known = [(answer, value) for answer, value in pairs if value is not None]
    plain = np.mean([abs(difference(mean, value, period)) for _, value in known])
    yield "error", [abs(difference(answer.value, value, period)) / plain for answer, value in known]
    yield "covered", [abs(difference(a.value, value, period)) <= a.high - a.value for a, value in known]
    yield "right", [answer.doubt is None for answer, _ in known]
    yield "fooled", [answer.doubt is None for answer, value in pairs if value is None]
    yield "check", [learner.check().error / plain]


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
    yield "fooled", [answer.label not in (None, FAULTY) for answer in strangers]
    if strangers:
        leads = np.subtract.outer([a.familiarity or 0.0 for a, _ in known], [a.familiarity or 0.0 for a in strangers])
        yield "auc", [np.sign(leads).mean() / 2 + 0.5]


def _peer(lessons: Pairs, questions: Pairs, backbone: str) -> list[Answer]:
    """On the same vectors, refitted on all lessons, and answering from the same confidence. It needs two labels."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if len({label for _, label in lessons} - {FAULTY}) < 2:
        return []
    embed = Learner(backbone=backbone).embed
    x, asked = ([embed(sample) for sample, _ in pairs] for pairs in (lessons, questions))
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

    def rows(jobs: list[str], columns: tuple[str, ...]) -> Iterator[Row]:
        for job in jobs:
            figures = results[job] = measure(job, **settings)
            yield job, *(figures.get(name, "") for name in columns), ", ".join(misses(job, figures))

    jobs = options.jobs or list(JOBS)
    of_numbers = [job for job in jobs if JOBS[job].settings]
    show("Everyday jobs", ("", *LABELS, "misses"), rows([job for job in jobs if job not in of_numbers], LABELS))
    show("Numbers", ("", *NUMBERS, "misses"), rows(of_numbers, NUMBERS))
    after = [(job, f["still fooled"], f["right lost"]) for job, f in results.items() if "still fooled" in f]
    show("After ten lessons of unknown", ("", "still fooled", "right lost"), after)


if __name__ == "__main__":
    main()
