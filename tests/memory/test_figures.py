"""The default head on public data, through `Learner`, and the benchmarks' short forms."""

import numpy as np
import pytest

from benchmarks import ablation, accuracy, everyday, scenarios, specialists, speed, teaching
from benchmarks.data import embeddings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("data")]


@pytest.fixture(scope="module")
def banking(data):
    return embeddings("banking77-minilm")


@pytest.mark.parametrize(("name", "least"), [("few", -1), ("rare", 1.5), ("mixed-sorted", -1.5), ("late-swap", 1.5)])
def test_it_keeps_up_with_the_best_tuned_specialist(banking, name, least):
    score = scenarios.accuracy(scenarios.EdgeCL(), scenarios.streams(banking, 1)[name])
    assert score - max(specialists.kept("banking77-minilm", 1, name).values()) >= least


def test_the_kept_results_are_those_of_the_specialists(banking):
    tuned = specialists.tuned(scenarios.streams(banking, 1)["few"])
    assert tuned == pytest.approx(specialists.kept("banking77-minilm", 1, "few"), abs=0.25)


def test_banking77_label_by_label_ends_near_shuffled(banking):
    (in_order, _), (shuffled, confidence) = teaching.whole_set(banking), teaching.whole_set(banking, shuffled=True)
    assert shuffled >= 92
    assert in_order >= 90.5
    assert confidence == pytest.approx(shuffled, abs=4)


def test_an_eleventh_label_costs_the_ten_little(banking):
    assert teaching.eleventh_label(banking, seeds=3) <= 2


def test_mislabelled_lessons_are_among_the_first_suspects(banking):
    assert teaching.suspects(banking, seed=0) >= 12


@pytest.mark.parametrize(
    "job",
    [
        "door",
        "door-held",
        "digits",
        "trash-others",
        "tiles",
        "solar-shown",
        "dial-round",
        "intents",
        "nonsense",
        "fan-faults",
    ],
)
def test_everyday_jobs_are_done_well(job):
    """Int8 embeddings differ a little between processors, which moves a figure by a point or two."""
    figures = everyday.measure(job)
    assert not everyday.misses(job, figures, slack=3)
    if "check" in figures and job != "solar-shown":
        assert abs(figures["check"] - figures.get("best", figures.get("error"))) <= 10


def test_ten_lessons_of_unknown_keep_most_other_phrases_out():
    figures = everyday.measure("one-phrase")
    assert figures["still fooled"] <= 50
    assert figures["right lost"] <= 5


def test_corrections_stick():
    assert np.min(teaching.corrections(embeddings("cifar100-dinov2"), 100)[:2]) >= 99


def test_typing_rhythm_is_followed():
    assert teaching.table("keystroke")[0] >= 92.9


def test_unlearning_removes_rare_and_popular_topics_alike(banking):
    rare, popular, others = teaching.Topics(banking).unlearn(6)
    assert max(rare, popular) <= 15
    assert others <= 2


@pytest.mark.parametrize(
    ("benchmark", "last_table"), [(accuracy, "Unlearning a topic"), (ablation, "few lessons"), (speed, "Vowpal Wabbit")]
)
def test_a_benchmark_runs_to_its_end(benchmark, last_table, capsys):
    pytest.importorskip("vowpalwabbit")
    benchmark.main(["--quick"])
    printed = capsys.readouterr().out
    assert last_table in printed
    assert "nan" not in printed
