import numpy as np
import pytest
from PIL import Image

from benchmarks import embed


@pytest.mark.slow
def test_the_embedding_files_have_the_documented_form(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "DATA", tmp_path)
    (tmp_path / "banking77").mkdir()
    for part in ("train", "test"):
        (tmp_path / "banking77" / f"{part}.csv").write_text('text,category\n"Well, it is red",red\nIt is blue,blue\n')
        for colour in ("red", "blue"):
            (tmp_path / "cifar100" / part / colour).mkdir(parents=True)
            Image.new("RGB", (32, 32), colour).save(tmp_path / "cifar100" / part / colour / "0.png")
    for name, source in embed.SETS.items():
        embed.make(tmp_path / f"{name}.npz", *source)
        with np.load(tmp_path / f"{name}.npz") as made:
            assert made["names"].tolist() == ["blue", "red"]
            assert made["x"].shape == (2, 384)
            assert made["y"][(made["test_x"] @ made["x"].T).argmax(axis=1)].tolist() == made["test_y"].tolist()
