"""The verbs that give or take a file, through `Client` and as curl sends them."""

from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest

from edge_cl import Client, InputError, Learner, StateError
from edge_cl.errors import NotFoundError
from tests.server.support import ok, picture, refused
from tests.support import clusters

CURL = {"Content-Type": "application/x-www-form-urlencoded"}


def taught(learner, labels):
    x, y = clusters(60)
    learner.learn_many((x[i], str(y[i])) for i in range(60) if y[i] in labels)
    return learner


def test_kept_samples_can_be_fetched_and_taught_to_a_new_learner(server, http, name):
    with Client(server.url, name, backbone="resnet18", keep_samples=True) as client:
        client.learn_many([(picture(0), "a", "one.jpg"), (picture(1), "b")], origin="a folder")
        newest, oldest = client.lessons()
        assert (oldest.origin, newest.origin) == ("one.jpg", "a folder")
        kept = client.sample(oldest.id)
        assert (kept.media_type, client.predict(kept.content).best) == ("image/jpeg", "a")
        with pytest.raises(NotFoundError):
            client.sample("never")

        assert client.reteach(f"{name}-new", backbone="dinov2-small").lessons == 2
        for taken in (name, f"{name}-new"):
            with pytest.raises(StateError, match="already"):
                client.reteach(taken)
        with pytest.raises(InputError, match="no path"):
            client.reteach(f"{name}-own", backbone=server.home)
        with pytest.raises(InputError, match="cannot name"):
            client.reteach("../outside")
    status = ok(http.get(f"/v1/learners/{name}-new"))
    assert (status["backbone"], status["labels"]) == ("dinov2-small", {"a": 1, "b": 1})


def test_a_merge_takes_a_shared_file_a_backup_or_a_neighbour(server, http, name, tmp_path):
    pytest.importorskip("edge_cl.merging.knowledge")
    ours, neighbour = (Client(server.url, name + end, backbone="embedding") for end in ("", "-other"))
    with taught(ours, [0]), taught(neighbour, [1]), taught(Learner(backbone="embedding"), [2]) as far:
        far.backup(tmp_path / "backup")
        assert ours.merge(neighbour).new_labels == ["1"]
        assert ours.merge(tmp_path / "backup").new_labels == ["2"]
        ours.share(tmp_path / "shared")
        assert sorted(far.merge(tmp_path / "shared").new_labels) == ["0", "1"]
        assert far.labels == ours.labels
        path = f"/v1/learners/{name}-other/merge"
        assert ok(http.post(path, content=(tmp_path / "shared").read_bytes(), headers=CURL))["lessons"] == 40
        assert ok(http.post(path, json={"other": name}))["lessons"] == 0
        assert "either" in refused(http.post(path), 422)
        assert "cannot name" in refused(http.post(path, params={"other": str(tmp_path / "backup")}), 422)
        refused(http.post(path, content=b"junk" * 5000), 422)
        assert neighbour.labels == ours.labels
    assert not list(server.home.glob(".scratch-*"))


def test_a_frozen_learner_comes_down_as_it_would_be_written_here(server, http, name, tmp_path):
    import onnxruntime

    with Client(server.url, name, backbone="embedding") as client:
        refused(http.get(f"/v1/learners/{name}/freeze"), 409, "StateError")
        frozen = taught(client, [0, 1, 2]).freeze(tmp_path / "model.onnx")
        content = (tmp_path / "model.onnx").read_bytes()
        assert (frozen.path, frozen.labels) == (str(tmp_path / "model.onnx"), list(client.labels))
        assert http.get(f"/v1/learners/{name}/freeze?format=onnx").content == content
        session, x = onnxruntime.InferenceSession(content), clusters(1)[0].astype(np.float32)
        scores = session.run(["scores"], {session.get_inputs()[0].name: x})[0]
        assert frozen.labels[scores.argmax()] == client.predict(x[0]).best

        (tmp_path / "other.onnx").write_text("another model")
        for target in ("other.onnx", "model.txt"):
            with pytest.raises(InputError, match=target):
                client.freeze(tmp_path / target)
    assert "format" in refused(http.get(f"/v1/learners/{name}/freeze?format=../x"), 422)


@pytest.mark.slow
def test_frigates_two_files_come_down_as_a_folder_or_a_zip(server, http, name, tmp_path):
    with Client(server.url, name, backbone="mobilenet-v3-small") as client:
        client.learn_many([(picture(0), "a"), (picture(1), "b")])
        client.freeze(tmp_path / "cats", frigate=True)
    written = {file.name: file.read_bytes() for file in (tmp_path / "cats").iterdir()}
    assert written["labelmap.txt"] == b"none\na\nb\n"
    with ZipFile(BytesIO(http.get(f"/v1/learners/{name}/freeze?format=frigate").content)) as archive:
        assert {file: archive.read(file) for file in archive.namelist()} == written
    with ZipFile(BytesIO(http.get(f"/v1/learners/{name}/freeze?labelmap=true").content)) as archive:
        assert (archive.namelist(), archive.read("labelmap.txt")) == (["model.onnx", "labelmap.txt"], b"a\nb\n")
