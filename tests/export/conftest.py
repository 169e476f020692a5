import json

import numpy as np
import pytest
from PIL import Image

from edge_cl.cli import main


@pytest.fixture
def export(capsys, tmp_path):
    """Run `edge-cl export MODEL FOLDER OPTIONS --json`, and give what it printed: the result or the error."""

    def run(model, *options, folder=tmp_path / "out" / "model"):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(["export", str(model), str(folder), *map(str, options), "--json"])
        result = json.loads(capsys.readouterr().out)
        assert (ended.value.code == 0) == ("error" not in result)
        return result

    return run


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Twelve pictures of coloured patches, with the clutter of a real folder."""
    folder = tmp_path_factory.mktemp("photos")
    for index, patches in enumerate(np.random.default_rng(0).integers(0, 256, (12, 2, 3, 3), np.uint8)):
        Image.fromarray(patches).resize((60, 40), Image.Resampling.BILINEAR).save(folder / f"{index}.png")
    (folder / "cut short.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    (folder / "notes.txt").write_text("taken on Monday")
    return folder
