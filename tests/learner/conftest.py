import pytest

from edge_cl import Learner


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
