import pytest

from edge_cl import Learner
from edge_cl.store import timeline


@pytest.fixture
def path(tmp_path):
    return tmp_path / "learner.db"


@pytest.fixture
def often(tmp_path):
    """A device profile that checkpoints often, so that short streams cross many checkpoints."""
    profile = tmp_path / "often.toml"
    profile.write_text("checkpoint_interval = 10\nslots = 64\n")
    return profile


@pytest.fixture
def learner():
    with Learner(backbone="embedding") as opened:
        yield opened


@pytest.fixture(params=["recent", "old"])
def age(request, monkeypatch):
    """Runs a test twice. The second time, calling this puts all that a learner was taught beyond the log's reach."""

    def grow_old(learner):
        if request.param == "old":
            with monkeypatch.context() as patch, learner._timeline.transaction():
                patch.setattr(timeline.Timeline, "window", 0)
                learner._timeline.raise_floor(learner._timeline.events.last)
                learner._timeline.save()
                learner._timeline.save()
                learner._timeline.sweep()
            assert not learner._timeline.recent(1) or learner.snapshots

    return grow_old
