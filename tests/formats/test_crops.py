"""In format 1 a watch cut the pictures itself, by a crop that was configured or drawn."""

import json
from contextlib import closing

import pytest

from edge_cl import Learner, backbones
from edge_cl.regions import check_box
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.watch import Watch
from tests.formats.test_formats import edit, extract
from tests.sources.scenes import Lender, Pixels

LEFT, RIGHT, TOP = (check_box("It", box) for box in ([0, 0, 0.5, 1], [0.5, 0, 1, 1], [0, 0, 1, 0.5]))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setitem(backbones._PLAIN, "embedding", Pixels())
    path = extract(1, "fade-memory-classify-embedding", tmp_path)[0].rename(tmp_path / "door.db")
    edit(path, f"UPDATE meta SET value = '{json.dumps(Pixels().identity)}' WHERE key = 'identity'")
    return path


def watched(path, **keys):
    """The crop that a watch reads, and whether it or the learner says that the lessons do not fit that."""
    config = WatchConfig(source="http://camera/", **keys)
    with Learner(path) as learner, closing(Watch("door", config, Lender(door=learner), path.parent)) as watch:
        watch.open()
        is_stale = any("crop" in advice for advice in learner.status().advice)
        assert bool(watch.state.notice) == is_stale
        return watch.state.crop, is_stale


def test_the_lessons_fit_the_configured_crop_until_that_is_edited(path):
    assert watched(path, crop=LEFT) == watched(path, crop=LEFT) == (LEFT, False)
    assert watched(path, crop=RIGHT) == (RIGHT, True)


def test_a_crop_that_is_configured_later_does_not_fit(path):
    assert watched(path) == (None, False)
    assert watched(path, crop=LEFT) == (LEFT, True)


@pytest.mark.parametrize(("drawn", "configured", "read"), [(RIGHT, LEFT, RIGHT), (None, LEFT, None), (RIGHT, TOP, TOP)])
def test_a_drawn_crop_holds_unless_the_configured_one_was_edited_since(path, drawn, configured, read):
    path.with_name(".door.crop").write_text(json.dumps({"version": 1, "configured": LEFT, "drawn": drawn}))
    assert watched(path, crop=configured)[0] == read
