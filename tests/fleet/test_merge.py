import io
import shutil

import numpy as np
import pytest

from edge_cl import InputError, Learner, StateError
from edge_cl.learner import Prepared
from edge_cl.results import Disagreement
from edge_cl.views import picture_views
from tests.support import clusters


def lessons(labels, count=10, seed=0, spread=0.3, names=None):
    x, y = clusters(6 * count, 6, spread=spread, seed=seed)
    return [
        (sample, (names or "abcdef")[label]) for sample, label in zip(x, y, strict=True) if "abcdef"[label] in labels
    ]


def taught(pairs=(), path=None, backbone="embedding", **settings):
    learner = Learner(path, backbone, **settings)
    learner.learn_many(pairs, snapshot=False)
    return learner


def scores(learner):
    return [learner.predict(sample).scores for sample, _ in lessons("abcdef", 2, seed=99)]


def knows(learner, labels):
    return all(learner.predict(sample).best == label for sample, label in lessons(labels, seed=98))


def test_labels_join_by_name_and_the_merge_can_be_rolled_back(tmp_path):
    taught(lessons("dcb", seed=1)[::-1], tmp_path / "other.db").close()
    with taught(lessons("ab"), tmp_path / "one.db") as one:
        before, merged = scores(one), one.merge(tmp_path / "other.db")
        after = scores(one)
    assert (merged.lessons, merged.new_labels, merged.disagreements) == (30, ["d", "c"], [])
    with Learner(tmp_path / "one.db") as one:
        assert one.labels == {"a": 10, "b": 20, "c": 10, "d": 10}
        assert knows(one, "abcd")
        assert scores(one) == after
        one.rollback(merged.snapshot)
        assert scores(one) == before
        assert one.merge(tmp_path / "other.db").lessons == 30


@pytest.mark.parametrize("slots", [16, 512])
def test_only_what_is_new_is_added_also_when_it_comes_back_round(slots):
    one, two, three = (taught(lessons("abc", 20, seed), head_options={"slots": slots}) for seed in range(3))
    one.merge(two)
    before, snapshots = scores(one), one.snapshots
    assert one.merge(two).lessons == one.merge(one).lessons == 0
    assert (scores(one), one.snapshots) == (before, snapshots)

    two.learn_many(lessons("ad", 3, seed=5))
    assert one.merge(two).labels == {"a": 3, "d": 3}
    assert three.merge(one).lessons == 126
    assert two.merge(three).lessons == 120
    assert one.merge(two).lessons == 60
    assert one.labels == two.labels == three.labels == {"a": 63, "b": 60, "c": 60, "d": 3}
    assert knows(one, "abcd")


def test_the_new_lesson_is_the_one_that_is_taken():
    one, other = taught(head_options={"slots": 32}), taught(lessons("ab", 100), head_options={"slots": 32})
    one.merge(other)
    odd = lessons("f")[0][0]
    other.learn(odd, "a")
    other.learn_many(lessons("b", 5, seed=1))
    one.merge(other)
    assert one.predict(odd).label == "a"


def test_a_correction_travels():
    pairs = lessons("ab")
    one, other = taught(), taught(pairs)
    one.merge(other)
    other.learn(pairs[0][0], "b")
    one.merge(other)
    assert one.predict(pairs[0][0]).label == other.predict(pairs[0][0]).label == "b"


@pytest.mark.parametrize("author_first", [True, False])
def test_a_relabelled_lesson_travels_and_its_old_label_does_not_come_back(author_first):
    author, other, sample = taught(lessons("ab")), taught(lessons("ab", seed=1)), lessons("b", seed=2)[0][0]
    slip = author.learn(sample, "a").id
    other.merge(author)
    author.relabel([slip], "b")
    for one, two in [(author, other), (other, author)][:: 1 if author_first else -1]:
        one.merge(two)
    assert author.predict(sample).label == other.predict(sample).label == "b"


def test_copies_and_undone_lessons_go_their_own_ways(tmp_path):
    taught(lessons("ab"), tmp_path / "one.db").close()
    shutil.copy(tmp_path / "one.db", tmp_path / "copy.db")
    with Learner(tmp_path / "one.db") as one, Learner(tmp_path / "copy.db") as copy:
        one.learn(lessons("a", seed=1)[0][0], "a", id="1")
        copy.learn(lessons("a", seed=2)[0][0], "a", id="1")
        assert one.merge(copy).lessons == 1
        copy.undo()
        copy.learn(*lessons("a", seed=3)[0])
        assert one.merge(copy).lessons == 1


def test_a_renamed_label_does_not_come_back_and_a_forgotten_one_is_gone():
    one, other = taught(lessons("a")), taught(lessons("bc"))
    one.merge(other)
    one.rename("b", "bee")
    assert one.merge(other).lessons == 0
    one.forget("c")
    assert one.labels == {"a": 10, "bee": 10}
    assert one.merge(other).labels == {"c": 10}


def test_unknown_lessons_are_merged():
    one, other = taught(lessons("ab")), taught(lessons("ab", seed=1))
    for sample, _ in lessons("f", 3):
        other.learn_unknown(sample)
    assert one.merge(other).lessons == 23
    assert one.merge(other).lessons == 0
    assert "taught as unknown" in one.predict(lessons("f", seed=4)[0][0]).reason


def test_disagreements_are_reported_and_caution_leaves_them_out():
    swapped = taught(lessons("abc", seed=1, names="bacdef"))
    assert set(taught(lessons("ab")).merge(swapped).disagreements) == {
        Disagreement("a", "b", 1.0, True),
        Disagreement("b", "a", 1.0, True),
    }
    one = taught(lessons("ab"))
    merged = one.merge(swapped, cautious=True)
    assert (merged.labels, merged.refused) == ({"c": 10}, 20)
    assert [each.taken for each in merged.disagreements] == [False, False]
    assert knows(one, "abc")


def test_a_protected_label_is_not_taken_over():
    one, other = taught(lessons("ab")), taught(lessons("ac", 40, seed=1, names="xbcdef"))
    one.protect("a")
    merged = one.merge(other)
    assert (merged.labels, merged.refused) == ({"c": 40}, 40)
    assert [(each.ours, each.theirs, each.taken) for each in merged.disagreements] == [("a", "x", False)]
    assert knows(one, "abc")
    assert one.merge(other).lessons == 0
    one.unprotect("a")
    assert one.merge(other).labels == {"x": 40}


def test_what_a_protection_left_out_does_not_crowd_out_later_lessons():
    one, other = taught(lessons("ab")), taught(lessons("a", 3, seed=1, names="bbcdef") + lessons("b", seed=1))
    one.protect("a")
    assert one.merge(other).refused == 3
    other.learn_many(lessons("b", 2, seed=2))
    merged = one.merge(other)
    assert (merged.lessons, merged.refused) == (2, 0)


def test_frames_that_differ_in_one_cell_alone_are_merged():
    random = np.random.default_rng(0)
    scene, doors = random.normal(size=(4, 4, 16)), {label: random.normal(size=16) for label in ("open", "shut", "ajar")}

    def frames(*labels):
        for label in labels * 4:
            cells = scene + 0.2 * random.normal(size=scene.shape)
            cells[1, 2] += 3 * doors[label]
            grid = (127 * cells / np.linalg.norm(cells, axis=2, keepdims=True)).astype(np.int8)
            yield Prepared(picture_views(clusters(1, 1, seed=random.integers(2**31))[0][0], grid)), label

    one, other = taught(frames("open", "shut")), taught(frames("shut", "ajar"))
    assert one.merge(other, cautious=True).labels == {"shut": 4, "ajar": 4}
    assert all(one.predict(frame).best == label for frame, label in frames(*doors))


def test_motion_is_merged():
    def windows(label, speed, seed):
        noise = np.random.default_rng(seed).normal(0, 0.1, (5, 64, 3))
        return [(window, label) for window in np.sin(speed * np.arange(64))[:, None] + noise]

    one = taught(windows("slow", 0.2, 0), None, "motion")
    one.merge(taught(windows("fast", 1.5, 1), None, "motion"))
    assert all(one.predict(x).best == label for x, label in windows("slow", 0.2, 2) + windows("fast", 1.5, 3))


def rows(label, heat, room, columns, count=20):
    random = np.random.default_rng(heat)
    cells = [{"heat": heat + random.normal(), "hPa": 1013 + random.normal(), "room": room} for _ in range(count)]
    return [({name: row[name.strip().replace("Heat", "heat")] for name in columns}, label) for row in cells]


def test_columns_and_categories_join_by_name():
    one = taught(rows("cold", 5, "shed", ["heat", "room"]) + rows("warm", 20, "hall", ["heat", "room"]), None, "table")
    theirs = ["room", "hPa", "Heat "]
    one.merge(taught(rows("hot", 60, "hall", theirs) + rows("oven", 61, "kitchen", theirs), None, "table"))
    assert one.status().columns == ["heat", "room", "hPa"]
    for label, heat, room in [("cold", 5, "shed"), ("warm", 20, "hall"), ("hot", 60, "hall"), ("oven", 60, "kitchen")]:
        assert one.predict({"heat": heat, "hPa": 1013, "room": room}).label == label
    one.forget("hot")
    one.forget("oven")
    assert one.status().columns == ["heat", "room"]
    assert one.predict({"heat": 20, "room": "hall"}).label == "warm"


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (lambda: taught([([1, 0], "a")]), lambda: taught([([1, 0, 0], "a")]), "2 numbers, and the other's 3"),
        (taught, lambda: taught([([1.0], "a")], None, "table"), "different backbones"),
        (taught, lambda: taught([([1, 0], "a")], head="ridge"), "'ridge' cannot be merged"),
        (lambda: taught(task="rank"), taught, "task 'rank'"),
        (lambda: taught([({"x": 1}, "a")], None, "table"), lambda: taught([({"y": 1}, "a")], None, "table"), "common"),
        (lambda: taught([({"x": 1}, "a")], None, "table"), lambda: taught([({"x": "on"}, "a")], None, "table"), "text"),
    ],
)
def test_a_learner_that_does_not_fit_is_refused_with_the_cause(ours, theirs, cause):
    one = ours()
    before = one.status()
    with pytest.raises(StateError, match=cause):
        one.merge(theirs())
    assert (one.status(), one.snapshots) == (before, {})


def test_the_shared_file_has_no_sample_or_id(tmp_path):
    one = Learner(backbone="table", keep_samples=True)
    one.learn({"heat": 1, "room": "secret room"}, "a", id="secret id", origin="secret origin")
    one.share(tmp_path / "shared")
    assert b"secret" not in (tmp_path / "shared").read_bytes()
    assert taught(backbone="table").merge(tmp_path / "shared").labels == {"a": 1}


def test_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "shared"
    taught(lessons("ab")).share(path)
    whole, arrays, damaged = path.read_bytes(), dict(np.load(path)), [b"", b"text"]
    damaged += [whole[: len(whole) // 2], whole.replace(arrays["keys"][3].tobytes(), bytes(64))]
    for name in arrays.keys() - {"scatter", "widths"}:
        for wrong in (np.atleast_1d(arrays[name])[:1], np.full(arrays[name].shape, np.nan)):
            np.savez(packed := io.BytesIO(), **arrays | {name: wrong})
            damaged.append(packed.getvalue())
    np.savez(packed := io.BytesIO(), **arrays | {"widths": arrays["widths"] + 1})
    for content in [*damaged, packed.getvalue()]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            taught(lessons("c")).merge(path)


def test_channels_of_motion_join_by_name_and_other_units_are_refused():
    def window(shaken, order):
        wave = np.sin(np.arange(64))
        return {channel: (wave * (channel == shaken) + 0.01 * wave[::-1]).tolist() for channel in order}

    one = taught([(window("x", "xyz"), "along")], backbone="motion")
    one.merge(taught([(window("z", "zyx"), "up")], backbone="motion"))
    assert [one.predict(window(channel, "xyz")).best for channel in "xz"] == ["along", "up"]
    with pytest.raises(StateError, match="is in"):
        taught([({"heat": "20 °C"}, "a")], backbone="table").merge(taught([({"heat": "68 °F"}, "b")], backbone="table"))
