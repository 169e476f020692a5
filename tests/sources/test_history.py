"""The spans of labels, doubt and outages."""

import csv
import itertools
import time

from edge_cl import limits
from edge_cl.sources.history import Entry, History, as_csv, read_spans
from tests.sources.scenes import CLOSED, OPEN, STRANGE, side_by_side


def test_labels_doubt_outages_and_restarts_follow_each_other_without_gaps(rig):
    rig().show(CLOSED, *[OPEN] * 3, *[STRANGE] * 3)
    rig.watch.lose("It is unplugged.")
    rig().show(CLOSED)
    spans = rig.spans()
    told = [span.label or span.problem or span.state for span in spans]
    assert told == ["closed", "open", "unsure", "It is unplugged.", "off", "closed"]
    assert [span.end for span in spans] == [span.start for span in spans[1:]] + [None]
    assert rig.spans(since=spans[1].start, until=spans[1].end) == spans[1:2]
    assert rig.spans(limit=2) == spans[-2:]


def test_each_region_has_its_own_spans_which_end_when_it_is_removed(rig):
    lot = rig(regions={"a": [0, 0, 0.5, 1], "b": [0.5, 0, 1, 1]})
    lot.show(side_by_side(OPEN, OPEN), *[side_by_side(OPEN, CLOSED)] * 3)
    lot.teacher.set_layout({"regions": {"a": [0, 0, 0.5, 1]}})
    found = [(span.region, span.label, span.end is None) for span in lot.spans()]
    assert found == [("a", "open", True), ("b", "open", False), ("b", "closed", False)]


def test_after_a_crash_the_last_label_ends_when_the_watch_was_last_alive(tmp_path, monkeypatch):
    history = History(tmp_path / "file")
    for now in 1_000, 1_400, 1_500, 9_000:
        monkeypatch.setattr(time, "time", lambda now=now: now)
        if now < 9_000:
            history.record({None: Entry("label", "open")})
    assert [span.end for span in read_spans(tmp_path / "file").spans] == [1_400]
    History(tmp_path / "file")
    assert [(span.start, span.state) for span in read_spans(tmp_path / "file").spans] == [
        (1_000, "label"),
        (1_400, "off"),
    ]


def test_a_restless_region_pushes_out_only_its_own_past_and_the_file_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STATES_PER_REGION", 10)
    history = History(tmp_path / "file")
    for label in itertools.islice(itertools.cycle("ab"), 50):
        history.record({"calm": Entry("label", "a"), "restless": Entry("label", label)})
    assert [len(read_spans(tmp_path / "file", region=name).spans) for name in ("calm", "restless")] == [1, 10]
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_a_forgotten_label_leaves_the_history_also_if_the_watch_was_off(rig):
    rig().show(OPEN, *[CLOSED] * 3)
    rig.change("rename", "open", "ajar")
    assert rig.spans()[0].label == "open"
    rig.learner.forget("ajar")
    assert [span.label for span in rig().spans()][:2] == ["(forgotten)", "closed"]
    assert not any(b"labelopen" in file.read_bytes() for file in rig.folder.glob(".door.watch*"))


def test_a_damaged_history_does_not_stop_the_watch(rig, caplog):
    (rig.folder / ".door.watch").write_bytes(b"no database" * 500)
    assert rig().show(OPEN, *[CLOSED] * 3).label == "closed"
    assert caplog.text.count("cannot be written") == 1


def test_users_text_stays_text_in_the_csv(tmp_path):
    History(tmp_path / "file").record({'a,"b"': Entry("label", "=1+1")})
    [row] = csv.DictReader(as_csv(read_spans(tmp_path / "file").spans).splitlines())
    assert (row["region"], row["label"], row["end"]) == ('a,"b"', "'=1+1", "")
