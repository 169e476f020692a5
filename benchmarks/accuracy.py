"""How well the default head learns. Name some parts, or none for all. docs/benchmarks.md has the results."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import data, specialists, teaching
from benchmarks.ablation import one_strength
from benchmarks.data import Embeddings
from benchmarks.peers import PEERS
from benchmarks.report import Row, show
from benchmarks.scenarios import NAMES, TUNING_SETS, EdgeCL, accuracy, streams

FAMILIES = {"fade": "FADE", "means": "Class means", "knn": "Nearest neighbours", "lda": "LDA"}
TABLES = ("elec2", "weather", "outdoor", "rialto", "keystroke")


def scenarios(options: argparse.Namespace) -> None:
    names, seeds = (NAMES[:1], (1,)) if options.quick else (NAMES, specialists.SEEDS)
    scores: dict[str, dict[str, list[float]]] = {}

    def rows() -> Iterator[Row]:
        for source in TUNING_SETS:
            runs = [streams(data.embeddings(source), seed) for seed in seeds]
            tuned = [[specialists.kept(source, seed, name) for seed in seeds] for name in names]
            ours = [float(np.mean([accuracy(EdgeCL(), run[name]) for run in runs])) for name in names]
            best = [float(np.mean([max(result.values()) for result in cell])) for cell in tuned]
            scores[source] = {
                title: [float(np.mean([result.get(family, np.nan) for result in cell])) for cell in tuned]
                for family, title in FAMILIES.items()
            } | {"fade-memory": ours}
            margins.extend(np.subtract(ours, best))
            yield source, *ours
            yield "against the best", *(f"{margin:+.1f}" for margin in margins[-len(names) :])

    margins: list[float] = []
    show("Against the best tuned specialist", ("", *names), rows())
    print(f"\nmean {np.mean(margins):+.2f}, worst {np.min(margins):+.2f}")
    if options.plot:
        plot(names, scores, options.plot)


def plot(names: tuple[str, ...], scores: dict[str, dict[str, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.4), layout="constrained")
    for axes, (source, models) in zip(figure.subplots(1, len(scores), sharey=True), scores.items(), strict=True):
        for (model, values), marker in zip(models.items(), "s^xdo", strict=True):
            style = {"color": "black"} if model == "fade-memory" else {"alpha": 0.7}
            axes.plot(values, names, marker, label=model, **style)
        axes.set(title=source, xlabel="accuracy, %", ylim=(len(names) - 0.5, -0.5))
        axes.grid(axis="y", alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=100)


def held_out(options: argparse.Namespace) -> None:
    """Short streams of sets whose accuracy chose no constant. The specialists are tuned on the spot."""

    def margins(source: Embeddings, classes: int) -> list[str]:
        seeds, size = ((1,), (4, 8)) if options.quick else (specialists.SEEDS, (classes, 40))
        runs = (streams(source, seed, *size).values() for seed in seeds)
        cells = [[accuracy(EdgeCL(), run) - max(specialists.tuned(run).values()) for run in cut] for cut in runs]
        return [f"{margin:+.1f}" for margin in (*np.mean(cells, axis=0), np.mean(cells))]

    def rows() -> Iterator[Row]:
        pixels, y = data.emnist()
        x, is_test = pixels.astype(np.float32), np.arange(len(y)) % 4 == 0
        yield "EMNIST pixels", *margins(Embeddings(x[~is_test], y[~is_test], x[is_test], y[is_test]), 15)
        if not options.quick:
            yield "office_caltech10, resnet18", *margins(teaching.recorded("office_caltech10", "resnet18"), 10)

    show("Held out, against the best tuned specialist", ("", *NAMES, "mean"), rows())


def peers(options: argparse.Namespace) -> None:
    """Few classes, as River's softmax takes milliseconds for each."""
    classes, each = (4, 6) if options.quick else (10, 30)
    runs = streams(data.embeddings("cifar100-dinov2"), 4, classes, each)
    names = ("few",) if options.quick else ("few", "sorted", "shuffled", "rare", "late-swap", "permuted")
    rows: Iterator[Row] = (
        (name, accuracy(EdgeCL(), runs[name]), *(accuracy(make(classes), runs[name]) for make in PEERS.values()))
        for name in names
    )
    show("Beside other libraries", ("", "fade-memory", *PEERS), rows)


def max_decay(options: argparse.Namespace) -> None:
    runs = streams(data.embeddings("banking77-minilm"), 1, *((4, 8) if options.quick else (50, 60)))

    def rows() -> Iterator[Row]:
        for cap in 0, 0.01, 1:
            models = {name: EdgeCL(max_decay=cap) for name in ("late-swap", "rare")}
            scores = [accuracy(model, runs[name]) for name, model in models.items()]
            yield str(cap), *scores, f"{max(model.learner.status().forgetting.peak for model in models.values()):.4f}"

    show("With a cap on decay", ("max_decay", "late-swap", "rare", "largest decay applied"), rows())


def whole_sets(options: argparse.Namespace) -> None:
    def rows() -> Iterator[Row]:
        banking = data.embeddings("banking77-minilm")
        yield "Banking77, 5 lessons a label", *teaching.whole_set(banking, 5)
        if options.quick:
            return
        yield "Banking77", *teaching.whole_set(banking)
        yield "Banking77, shuffled", *teaching.whole_set(banking, shuffled=True)
        for name in "esc10", "fsdd":
            yield from (
                (f"{name}, {backbone}", *teaching.photos(name, backbone)) for backbone in ("sound", "whisper-tiny")
            )
        for backbone in "mobilenet-v3", "dinov2-small", "resnet18":
            yield f"trashnet, {backbone}, 30 a label", *teaching.photos("trashnet", backbone, 30)
            yield f"trashnet, {backbone}", *teaching.photos("trashnet", backbone)

    show("Whole sets, label by label", ("", "accuracy", "mean confidence"), rows())


def tables(options: argparse.Namespace) -> None:
    rows = ((name, *teaching.table(name)) for name in (TABLES[-1:] if options.quick else TABLES))
    show("Tables, test-then-train", ("", "fade-memory", "last label"), rows)


def imbalance(options: argparse.Namespace) -> None:
    def rows() -> Iterator[Row]:
        banking = data.embeddings("banking77-minilm")
        yield "ten labels' loss to an eleventh", teaching.eleventh_label(banking, 1 if options.quick else 5)
        if not options.quick:
            recalls = teaching.lopsided(teaching.recorded("trashnet", "dinov2-small"))
            yield from zip(("recall after 5 lessons", "recall after 300"), recalls, strict=True)

    show("Few lessons, then many", ("", "%"), rows())


def suspects(options: argparse.Namespace) -> None:
    found = [teaching.suspects(data.embeddings("banking77-minilm"), seed) for seed in range(1 if options.quick else 10)]
    show("Mislabelled lessons found, of 15", ("mean", "least"), [(float(np.mean(found)), min(found))])


def corrections(options: argparse.Namespace) -> None:
    stuck = teaching.corrections(data.embeddings("cifar100-dinov2"), 3 if options.quick else 200)
    show("Corrections that hold", ("same sample", "cosine 0.995", "cosine 0.96"), [stuck.tolist()])


def protection(options: argparse.Namespace) -> None:
    def rows() -> Iterator[Row]:
        sources = {"Banking77": (data.embeddings("banking77-minilm"), 20)}
        if not options.quick:
            for name, labels in ("office_caltech10", 7), ("trashnet", 4):
                sources[name] = teaching.recorded(name, "dinov2-small"), labels
        for name, (source, labels) in sources.items():
            for state in ("protected",) if options.quick else ("protected", "unprotected"):
                yield name, state, *teaching.renaming(source, labels, state == "protected", 1 if options.quick else 3)

    show("200 lessons rename a label", ("", "", "recall lost", "follows", "honest lessons refused"), rows())


def unlearning(options: argparse.Namespace) -> None:
    def rows() -> Iterator[Row]:
        topics, count = teaching.Topics(data.embeddings("banking77-minilm")), 2 if options.quick else 10
        yield "by popularity", *topics.unlearn(count)
        for lessons in (5,) if options.quick else (5, 100):
            with one_strength(lessons)():
                yield f"{lessons} lessons for all", *topics.unlearn(count)

    show("Unlearning a topic", ("strength", "rare topics leak", "popular topics leak", "others lose"), rows())


EXPERIMENTS: dict[str, Callable[[argparse.Namespace], None]] = {
    part.__name__.replace("_", "-"): part
    for part in (
        scenarios, held_out, peers, max_decay, whole_sets, tables,
        imbalance, suspects, corrections, protection, unlearning,
    )
}  # fmt: skip


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(EXPERIMENTS))
    parser.add_argument("--quick", action="store_true", help="a short form that checks the code, not the figures")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the scenarios")
    options = parser.parse_args(arguments)
    if unheard_of := set(options.parts) - set(EXPERIMENTS):
        parser.error(f"no part {min(unheard_of)!r}; choose from {', '.join(EXPERIMENTS)}")
    for name in options.parts or EXPERIMENTS:
        EXPERIMENTS[name](options)


if __name__ == "__main__":
    main()
