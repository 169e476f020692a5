import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

from benchmarks import interference
from edge_cl import Learner
from edge_cl.backbones.plain import VectorBackbone
from edge_cl.evaluation import groups
from edge_cl.evaluation.comparison import compare_heads
from edge_cl.evaluation.lessons import Example, ordered, split
from edge_cl.evaluation.trial import contenders
from tests.cli.conftest import run, write  # noqa: F401
from tests.support import clusters

# ruff: noqa: F811

X, Y = clusters(240, labels=4, spread=1.0)
QUICK = ("--head", "ridge")


def lines(labels):
    return "".join(json.dumps({"vector": x.tolist(), "label": y}) + "\n" for x, y in zip(X, labels, strict=False))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_every_head_scores_as_a_learner_would_and_samples_are_embedded_once(run, write, monkeypatch):
    labels, embedded, embed = [f"c{y}" for y in Y[:40]], [], VectorBackbone.embed
    monkeypatch.setattr(VectorBackbone, "embed", lambda self, x: embedded.append(x) or embed(self, x))
    heads = run("compare", write("data.jsonl", lines(labels)), "--json").json["heads"]
    assert len(embedded) == 40
    assert [head["head"] for head in heads] == ["fade-memory", "fade", "fade-adam", "fade-idbd", "ridge"]
    for head in heads:
        with Learner(backbone="embedding", head=head["head"]) as learner:
            hits = []
            for x, label in zip(X, labels, strict=False):
                hits.append(learner.predict(x).best == label)
                learner.learn(x, label)
        assert head["running"] == np.mean(hits)
        assert sum(samples for label, guess, samples in head["confusion"] if label == guess) == sum(hits)


def test_the_order_decides_what_repeating_the_last_label_scores(run, write):
    path = write("data.jsonl", lines(["a", "b"] * 20))
    own, by_label, shuffled = (
        run("compare", path, "--order", order, "--json", *QUICK).json for order in ("own", "by-label", "shuffled")
    )
    assert (own["repeat_last"], by_label["repeat_last"]) == (0, 38 / 40)
    assert 0.3 < shuffled["repeat_last"] < 0.7
    assert "Go by the held-out score" in run("compare", path, "--order", "by-label", *QUICK).out


def test_each_sample_is_held_out_in_exactly_one_fold_and_never_taught_there():
    examples = ordered([Example([float(n)], f"c{n % 3}") for n in range(50)], "shuffled")
    folds = [split(examples, fold) for fold in range(4)]
    assert sorted(example for _, held_out in folds for example in held_out) == sorted(examples)
    assert all(sorted(taught + held_out) == sorted(examples) for taught, held_out in folds)


def test_amounts_are_scored_by_their_error(run, write, tmp_path):
    path = write("heat.csv", "watts,degrees\n" + "".join(f"{n % 2},{20 + 4 * (n % 2)}\n" for n in range(80)))
    result = run("compare", path, "--task", "regress", "--json", "--report", tmp_path / "r.html", *QUICK).json
    assert result["repeat_last"] == 4
    assert result["heads"][0]["held_out"] < 0.5
    assert "test-then-train error" in Page(tmp_path / "r.html").texts


def test_a_relabelled_group_harms_and_more_of_the_same_helps():
    groups = {"one": (0, 0), "more": (80, 0), "relabelled": (160, 1)}
    examples = [
        Example(X[index], f"c{(Y[index] + shift) % 4}", name)
        for name, (start, shift) in groups.items()
        for index in range(start, start + 80)
    ]
    result = compare_heads(examples, contenders(["fade"], "embedding", 512, {}))
    verdicts = {(pair.source, pair.target): pair.verdict for pair in result.interference}
    assert (verdicts["more", "one"], verdicts["relabelled", "one"]) == ("helps", "harms")
    matrix = np.array(result.transfer[0].matrix)
    assert matrix[1, 0] > 0.7 > 0.3 > matrix[1, 2]
    assert result.transfer[0].backward_transfer < -0.3


def test_the_report_stands_alone_and_users_text_stays_text(run, write, tmp_path):
    label, group = "<script>a</script>&amp;ü", "'onload='<img src=x>"
    rows = [f"{n % 2 + n / 100},{(group, 'Hall', 'hall ')[n % 3]},{label if n % 2 else 'b'}\n" for n in range(48)]
    path = write("<b>.csv", "size,Room,label\n" + "".join(rows) + "<i>,hall,b\n0,attic,b\n")
    result = run("compare", path, "--group-by", "room", "--report", tmp_path / "r.html", "--json", *QUICK).json
    assert result["groups"] == {group: 16, "Hall": 32}
    assert (len(result["skipped"]), result["small_groups"]) == (1, ["attic"])
    page = Page(tmp_path / "r.html")
    assert {label, group, "<b>.csv", "Confusion", "Decay", "Group after group", "Left out"} <= set(page.texts)
    assert "polyline" in page.tags
    assert not page.tags & {"script", "img", "link", "b", "i"}
    assert not page.attributes & {"src", "href", "onload"}
    assert not re.search(r"url\(|@import|\bnan\b", (tmp_path / "r.html").read_text())


@pytest.mark.parametrize("labels", [["a", "b"], ["a"] * 9, [f"c{n % 20}" for n in range(60)]], ids=len)
def test_tiny_streams_and_many_labels_get_a_report(run, write, tmp_path, labels):
    run("compare", write("data.jsonl", lines(labels)), "--report", tmp_path / "r.html", *QUICK)
    assert "Test-then-train" in Page(tmp_path / "r.html").texts


def test_files_are_grouped_by_a_pattern_in_their_names(run, write, tmp_path, monkeypatch):
    for n in range(16):
        write(f"notes/{'ab'[n % 2]}/{('north', 'south')[n // 8]}_{n}.txt", " ".join(map(str, X[n])))
    write("notes/a/stray.txt", "1")
    monkeypatch.setattr("edge_cl.backbones.open_backbone", lambda *_: Numbers())
    result = run("compare", tmp_path / "notes", "--group-by", "^(.+)_", "--json", *QUICK).json
    assert result["groups"] == {"north": 8, "south": 8}
    assert "does not match" in result["skipped"][0]["reason"]


class Numbers(VectorBackbone):
    def embed(self, sample):
        return super().embed([float(word) for word in sample.split()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--order", "random"], "own, shuffled or by-label"),
        (["--head", "forest"], "no head 'forest'"),
        (["--task", "guess"], "one of classify"),
        (["--group-by", "floor"], "no column 'floor'"),
        (["--group-by", "site"], "but gives 1 among"),
        (["--group-by", "size"], "but gives 0 among"),
        (["--group-by", "site", "--task", "regress"], "compares accuracies"),
        (["--report", "nowhere/r.html"], "a folder that exists"),
        (["--report", "data.csv"], "a name of its own"),
    ],
)
def test_bad_options_are_explained(run, write, monkeypatch, tmp_path, options, message):
    monkeypatch.chdir(tmp_path)
    write("data.csv", "size,weight,site,label\n" + "".join(f"{n},{n},x,{'ab'[n % 2]}\n" for n in range(8)))
    assert message in run("compare", "data.csv", *options, status=1).err


@pytest.mark.slow
@pytest.mark.parametrize("domain", interference.DOMAINS)
def test_interference_on_photos(data, domain):
    verdicts = {(pair.source, pair.target): pair.verdict for pair in interference.measure(domain)}
    assert verdicts["second half", "first half"] == "helps"
    assert verdicts["relabelled copy", "first half"] == "harms"


@pytest.mark.parametrize(
    ("early", "settled", "verdict"),
    [(0.3, -0.1, "mixed"), (0.1, -0.3, "harms"), (-0.1, 0.3, "helps"), (0.1, 0.0, "helps"), (0.0, 0.0, "neutral")],
)
def test_a_passing_effect_does_not_offset_a_larger_lasting_one(early, settled, verdict):
    fold = {("source", "target"): (np.full(10, early), np.full(10, settled))}
    assert [pair.verdict for pair in groups.interference([fold] * 4)] == [verdict]
