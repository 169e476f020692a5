"""The real command on real photos and sentences, with this machine's default backbones."""

import json
import subprocess
from collections import Counter

import httpx
import pytest

from benchmarks.data import files
from edge_cl import Learner
from tests.servers import COMMAND, serve

pytestmark = pytest.mark.slow


def edge_cl(*arguments, **options):
    return json.loads(subprocess.check_output([*COMMAND, *map(str, arguments), "--json"], **options))


def linked(folder, paths):
    for path in paths:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / path.parent.name / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize(("per_label", "at_least"), [(30, 0.75), (None, 0.87)])
def test_trashnet_is_learned_from_folders(data, tmp_path, per_label, at_least):
    photos = files("trashnet")
    taken, train, test = Counter(), [], []
    for path, label, is_test in zip(*photos, strict=True):
        taken[label] += not is_test
        if is_test or per_label is None or taken[label] <= per_label:
            (test if is_test else train).append(path)
    assert edge_cl("learn", "bins", linked(tmp_path / "train", train))["lessons"] == len(train)
    scored = edge_cl("evaluate", "bins", linked(tmp_path / "test", test))
    print(f"TrashNet, {len(train)} lessons: {scored['accuracy']:.1%}")
    assert scored["samples"] == len(test)
    assert scored["accuracy"] >= at_least


def test_banking77_is_learned_from_its_file_sorted_by_label(data):
    assert edge_cl("learn", "intents", data / "banking77/train.csv")["lessons"] == 10_003
    scored = edge_cl("evaluate", "intents", data / "banking77/test.csv")
    print(f"Banking77: {scored['accuracy']:.1%}")
    assert scored["samples"] == 3_080
    assert scored["accuracy"] >= 0.89


def test_python_the_command_and_http_give_the_same_scores_for_a_photo(data, tmp_path, home):
    photo, *others = files("trashnet").paths[::300]
    folder = linked(tmp_path / "photos", others)
    (folder / "glass/damaged.jpg").write_bytes(photo.read_bytes()[:900])
    assert [item["origin"] for item in edge_cl("learn", "bins", folder)["skipped"]] == [f"{folder}/glass/damaged.jpg"]
    with Learner(home / "bins.db") as learner:
        scores = learner.predict(photo).scores
    assert edge_cl("predict", "bins", input=photo.read_bytes())[0]["scores"] == scores
    with serve(home) as server:
        assert edge_cl("predict", "bins", photo)[0]["scores"] == scores
        asked = httpx.post(f"{server.url}/v1/learners/bins/predict", content=photo.read_bytes(), trust_env=False)
        assert asked.json()["scores"] == scores
