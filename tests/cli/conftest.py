import json
from dataclasses import dataclass

import pytest

from edge_cl.cli import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run a command in this process, and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        ran = Ran(stop.value.code or 0, *capsys.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, and give its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def compass(run, write):
    """A learner of vectors that knows north and east."""
    lessons = [{"vector": [0, 1, n / 20], "label": "north"} for n in range(3)]
    lessons += [{"vector": [1, 0, n / 20], "label": "east"} for n in range(3)]
    path = write("compass.jsonl", "".join(json.dumps(lesson) + "\n" for lesson in lessons))
    run("learn", "compass", path)
    return path
