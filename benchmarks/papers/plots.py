"""Draw the plots of docs/papers.md from the results that the experiments' full runs left in `.cache/papers`."""

import json
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.data import ROOT
from benchmarks.papers import attention, emnist, teacher, tracking
from benchmarks.papers.common import RESULTS

PICTURES = ROOT / "docs" / "images"


def results(experiment: str) -> dict[str, Any]:
    paths = sorted(RESULTS.glob(f"{experiment}.*.json"))
    if not paths:
        raise SystemExit(f"There are no results of {experiment} in {RESULTS}. Run the experiment in full first.")
    return {path.stem.removeprefix(f"{experiment}."): json.loads(path.read_text()) for path in paths}


def curves(axes: Axes, experiment: str, period: int, smoothed: int) -> None:
    """Each point is the mean of `smoothed` periods."""
    for method, curve in results(experiment).items():
        means = np.reshape(curve[: len(curve) // smoothed * smoothed], (-1, smoothed)).mean(axis=1)
        axes.plot(period * smoothed * np.arange(1, len(means) + 1) / 1000, means, label=method)
    axes.set(xlabel="thousands of steps")


def draw_decay(axes: Axes) -> None:
    decays = np.array(results("tracking-decay")["noise-0"])
    axes.plot(tracking.BLOCK * np.arange(1, len(decays) + 1) / 1000, decays, label=["relevant", "irrelevant"])
    axes.set(title="Linear tracking: FADE's decay", xlabel="thousands of steps", ylabel="mean λ", ylim=(0, 1))


def draw_teacher(axes: Axes) -> None:
    curves(axes, "teacher", teacher.FAST_PERIOD, 90)
    axes.set(title="Teacher and student", ylabel="mean squared error", ylim=(0, None))


def draw_emnist(axes: Axes, how: str) -> None:
    curves(axes, f"emnist-{how}", emnist.PERIOD, 5)
    axes.set(title=f"EMNIST, {how} permuted", ylabel="accuracy", ylim=(0, 1))


def draw_experts(axes: Axes) -> None:
    for head, accuracies in results("experts").items():
        axes.plot(range(1, len(accuracies) + 1), accuracies, label=head)
    axes.set(title="CIFAR-100 in ten tasks", xlabel="tasks learned", ylabel="accuracy on those tasks", ylim=(0, 1))


def draw_attention(axes: Axes) -> None:
    for prompt, errors in results("attention")["errors"].items():
        expected, simulated = np.transpose(errors)
        [line] = axes.loglog(attention.SAMPLES, expected, label=prompt)
        axes.loglog(attention.SAMPLES, simulated, "o", color=line.get_color(), markersize=4)
    axes.set(title="Formula (lines) and simulation (dots)", xlabel="samples a task, M", ylabel="squared error")


def main() -> None:
    pages = {
        "fade": (draw_decay, draw_teacher),
        "emnist": (lambda axes: draw_emnist(axes, "fully"), lambda axes: draw_emnist(axes, "partly")),
        "experts": (draw_experts,),
        "attention": (draw_attention,),
    }
    PICTURES.mkdir(exist_ok=True)
    for name, drawings in pages.items():
        figure = Figure((5 * len(drawings), 3.3), layout="constrained")
        for draw, axes in zip(drawings, figure.subplots(1, len(drawings), squeeze=False)[0], strict=True):
            draw(axes)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False, fontsize=8, ncols=2)
        figure.savefig(PICTURES / f"papers-{name}.png", dpi=90)


if __name__ == "__main__":
    main()
