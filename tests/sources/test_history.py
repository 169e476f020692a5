"""The spans of labels, numbers, doubt and outages."""

import csv
import itertools
import sqlite3
import time
from contextlib import closing
from io import StringIO

import pytest

from edge_cl import limits, watchfile
from edge_cl.sources.history import Entry, History
from edge_cl.sources.timeline import Total, write_csv
from tests.sources.scenes import CLOSED, OPEN, STRANGE, overview, side_by_side


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Records entries at a time, in a history whose labels are named as their ids."""
    history = History(tmp_path / "door.db")

    def record(now, entries, **how):
        monkeypatch.setattr(time, "time", lambda: now)
        history.name({one.label: one.label for one in entries.values() if one.label}, {}, False)
        history.record(entries, **how)

    yield record
    history.close()


def held_by(folder, text):
    return [file.name for file in folder.iterdir() if text.encode() in file.read_bytes()]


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


def test_totals_cover_the_whole_period_however_few_spans_are_asked_for(record, tmp_path):
    for now in range(0, 1_000, 100):
        record(now, {"": Entry("label", "open")})
        record(now + 10, {"": Entry("label", "closed")})
    record(1_000, {"": Entry("unsure")})
    found = overview(tmp_path, limit=3, since=105, until=950, label="open")
    assert found.totals == [Total(None, "label", "closed", 760, 9), Total(None, "label", "open", 85, 9)]
    assert ([span.start for span in found.spans], found.more, found.count) == ([700, 800, 900], True, 9)
    assert found.oldest == 0
    assert not overview(tmp_path, limit=1, state="unsure").more


def test_a_line_of_numbers_is_thinned_without_losing_its_peak_or_its_gap(record, tmp_path):
    for now in range(1_000):
        value = 90 if now == 120 else now / 100
        entry = Entry("unsure") if 500 <= now < 700 else Entry("number", value=value, low=value - 1, high=value + 1)
        record(now, {"": entry}, number_seconds=5)
    found = overview(tmp_path, points=10)
    [line] = found.series
    assert found.count == 800 / 5 + 1
    assert len(line.points) <= 10
    assert max(high or 0 for *_, high in line.points) == 91
    assert [moment for moment, value, *_ in line.points if value is None] == [500]
    assert line.points[-1][:2] == (995, 9.95)


@pytest.mark.parametrize("lasted", [44, 600, 20_000])
def test_a_crash_takes_little_of_the_last_span_and_marks_of_life_are_few(record, tmp_path, monkeypatch, lasted):
    marks = set()
    with closing(watchfile.connect(tmp_path / ".door.watch")) as file:
        for now in range(0, lasted + 1, 1 + lasted // 500):
            record(now, {"": Entry("label", "open")})
            marks |= set(file.execute("SELECT value FROM notes WHERE key = 'alive'"))
    assert len(marks) < 45 + lasted / 300
    assert overview(tmp_path).spans[0].end is None
    monkeypatch.setattr(time, "time", lambda: 1.2 * lasted + 15)
    [killed] = overview(tmp_path).spans
    assert lasted - min(lasted / 8, 350) <= killed.end <= lasted
    History(tmp_path / "door.db").close()
    assert [(span.start, span.state) for span in overview(tmp_path).spans] == [(0, "label"), (killed.end, "off")]


def test_a_restless_region_pushes_out_only_its_own_past_and_the_file_is_private(record, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STATES_PER_REGION", 5)
    monkeypatch.setattr(limits, "STATES", 20)
    for now, label in zip(range(50), itertools.cycle("ab")):
        record(now, {"calm": Entry("label", "a"), "restless": Entry("label", label)})
    assert [overview(tmp_path, region=name).count for name in ("calm", "restless")] == [1, 10]
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_a_write_that_comes_after_forget_cannot_bring_the_name_back(tmp_path):
    history = History(tmp_path / "door.db")
    history.name({"id": "Carol Miller"}, {}, False)
    watchfile.forget_labels(tmp_path / "door.db", ["id"], [])
    history.name({"id": "Carol Miller"}, {}, False)
    history.record({"": Entry("label", "id")})
    assert [span.label for span in overview(tmp_path).spans] == ["(forgotten)"]
    assert not held_by(tmp_path, "Carol Miller")
    history.close()


def test_the_released_file_opens_whole_and_its_labels_get_their_ids(tmp_path):
    rows = [
        ("", 1, 10.0, 20.0, "label", "open", None),
        ("", 2, 20.0, 30.0, "label", "Carol Miller", None),
        ("", 3, 30.0, 40.0, "label", "(forgotten)", None),
        ("", 4, 40.0, 50.0, "unavailable", None, "It is unplugged."),
        ("bay", 1, 50.0, 60.0, "label", "shut", None),
    ]
    with closing(sqlite3.connect(tmp_path / ".door.watch")) as released, released:
        released.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
            CREATE TABLE spans (
                region TEXT NOT NULL, number INTEGER NOT NULL, start REAL NOT NULL, stop REAL,
                state TEXT NOT NULL, label TEXT, problem TEXT, PRIMARY KEY (region, number)
            ) WITHOUT ROWID;
        """)
        released.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    spans = overview(tmp_path).spans
    found = [(one.region or "", one.start, one.end, one.state, one.label, one.problem) for one in spans]
    assert found == [(region, *rest) for region, _, *rest in rows]

    learner = tmp_path / "door.db"
    watchfile.set_names(learner, {"a": "open", "b": "closed"}, {"bay": "bay"}, former={"shut": "b"})
    watchfile.set_names(learner, {"a": "ajar", "b": "closed"}, {"bay": "left"})
    watchfile.forget_labels(learner, [], ["Carol Miller"])
    spans = overview(tmp_path).spans
    assert [span.label for span in spans] == ["ajar", "(forgotten)", "(forgotten)", None, "closed"]
    assert spans[-1].region == "left"
    assert not held_by(tmp_path, "Carol Miller")


def test_a_damaged_history_does_not_stop_the_watch_nor_outlast_forget(rig, caplog):
    (rig.folder / ".door.watch").write_bytes(b"no database" * 500)
    assert rig().show(OPEN, *[CLOSED] * 3).label == "closed"
    assert caplog.text.count("cannot be written") == 1
    watchfile.forget_labels(rig.folder / "door.db", [], ["open"])
    assert not held_by(rig.folder, "no database")


def test_users_text_stays_text_in_the_csv(record, tmp_path):
    record(1_000, {'a,"b"': Entry("label", "=1+1"), "dial": Entry("number", value=-1.5)})
    write_csv(file := StringIO(), overview(tmp_path).spans, with_numbers=True)
    label, number = csv.DictReader(file.getvalue().splitlines())
    assert (label["region"], label["label"], label["end"], number["value"]) == ('a,"b"', "'=1+1", "", "-1.5")
