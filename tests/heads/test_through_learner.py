import pytest

from edge_cl import InputError, Learner
from edge_cl.heads.registry import HEADS
from tests.support import clusters

LABELS = {"classify": ["a", "b", "c"], "rank": [True, False, True], "regress": [1e-9, 5e-9, -2e-9]}


def lessons(backbone, task):
    """In the table, a column and a category turn up late."""
    x, y = clusters(20, dimension=4)
    rows = [
        {"u": u, "v": 1e6 * v, "room": f"r{index // 8}"} | ({"late": w} if index > 13 else {})
        for index, (u, v, w, _) in enumerate(x.tolist())
    ]
    return [(sample, LABELS[task][label]) for sample, label in zip(rows if backbone == "table" else x, y, strict=True)]


@pytest.mark.parametrize("backbone", [pytest.param("embedding", marks=pytest.mark.slow), "table"])
@pytest.mark.parametrize(("head", "task"), HEADS)
def test_undo_rollback_and_reopening_give_the_answers_of_that_moment(tmp_path, head, task, backbone):
    stream, answers = lessons(backbone, task), []

    def answer(learner):
        return learner.predict(stream[0][0], remember=False)

    sequential = HEADS[head, task].reads_order
    with Learner(tmp_path / "l.db", backbone=backbone, task=task, head=head, sequential=sequential) as learner:
        for index, lesson in enumerate(stream):
            learner.learn(*lesson)
            answers.append(answer(learner))
            if index == 5:
                learner.snapshot("early")
        assert answers[5] != answers[11] != answers[19]
        learner.undo(8)
        assert answer(learner) == answers[11]
    with Learner(tmp_path / "l.db") as learner:
        assert answer(learner) == answers[11]
        learner.rollback("early")
        assert answer(learner) == answers[5]
        learner.learn_many(stream[6:])
        assert answer(learner) == answers[19]


@pytest.mark.parametrize(
    ("head", "option", "value"),
    [("fade", "step", 0), ("fade-adam", "meta_step", -1), ("fade-idbd", "log_decay", 0.5), ("ridge", "ridge", 0)],
)
def test_an_option_out_of_range_is_named(head, option, value):
    with pytest.raises(InputError, match=f"'{option}'.*from"):
        Learner(backbone="embedding", head=head, head_options={option: value})
