"""Which text the English model can read, and the model for the rest."""

import csv
import logging

import numpy as np
import pytest

from edge_cl import InputError, Learner
from edge_cl.backbones import fitting_backbone, open_backbone
from edge_cl.devices import load_profile
from edge_cl.errors import BlankSampleError

PROFILE = load_profile("desktop")
CLOSE_THE_DOOR = [
    "Bitte schließ das Garagentor",
    "Ferme la porte du garage, s'il te plaît",
    "Cierra la puerta del garaje, por favor",
    "Wil je de garagedeur dichtdoen?",
    "Пожалуйста, закрой дверь гаража",
    "请把车库的门关上",
]


def texts(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)][1:]


def test_a_single_sentence_in_another_language_is_mostly_noticed():
    advice = [open_backbone("minilm", PROFILE).advice([text]) for text in CLOSE_THE_DOOR]
    assert sum("minilm-multilingual" in (words or "") for words in advice) >= 5  # the French one is half English


@pytest.mark.parametrize(
    "text",
    [
        "Close the garage door",
        "ok",
        "👍👍👍👍",
        "Café Zoë is shut on Mondays",
        "see https://xqzv.example/wkpf_kjhgz",
        "Xqzv",
    ],
    ids=range(6),
)
def test_english_with_names_codes_and_emoji_is_not(text):
    assert open_backbone("minilm", PROFILE).advice([text]) is None


@pytest.mark.parametrize("text", ["开灯", "Licht aus", "baisse le volume", "свет"], ids=range(4))
def test_so_is_a_short_command(text):
    assert open_backbone("minilm", PROFILE).advice([text])


def test_a_list_of_rare_english_words_keeps_the_english_model():
    groceries = ["milk", "mozzarella", "zucchini", "brown rice", "quinoa", "dish soap", "ibuprofen", "paper towels"]
    assert fitting_backbone("text", groceries, PROFILE) == "minilm"


def test_every_way_of_teaching_gives_the_advice_and_it_is_logged_once(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("edge_cl.advice"), "disabled", False)
    german, english = CLOSE_THE_DOOR[0], "Close the garage door"
    with Learner(backbone="minilm") as learner:
        short = ["nyalakan lampu", "matikan lampu", english]
        assert [bool(learner.learn(text, "a").advice) for text in short] == [False, True, False]
        assert learner.learn_many([(english, "a")] * 64 + [(german, "a")] * 5).advice
        assert learner.feedback(learner.predict(german).id, "a").advice
        assert not learner.feedback(learner.predict(english).id, "a").advice
    assert caplog.text.count("minilm-multilingual") == 1
    with Learner(backbone="minilm", task="rank") as ranker:
        assert ranker.feedback(ranker.rank(iter(CLOSE_THE_DOOR))[0].id, True).advice


def test_texts_that_are_embedded_side_by_side_rank_as_on_one_core(tmp_path):
    def ranking(threads):
        (profile := tmp_path / f"{threads}.toml").write_text(f"threads = {threads}")
        with Learner(backbone="minilm", task="rank", device=profile) as ranker:
            ranker.learn_many((text, number % 2 == 0) for number, text in enumerate(CLOSE_THE_DOOR))
            with pytest.raises(InputError, match="at index 1"):
                ranker.rank(["Open the gate", " ", "Close it"])
            return [(item.index, item.score) for item in ranker.rank([*CLOSE_THE_DOOR, "Open the gate"])]

    assert ranking(3) == ranking(1)


def test_the_first_lessons_choose_the_backbone(data):
    english = texts(data / "xsid/en_train.csv")
    for lessons in english[:30], english, texts(data / "banking77/test.csv")[:200]:
        assert fitting_backbone("text", lessons, PROFILE) == "minilm"
    for language in "de", "tr", "zh":
        other = texts(data / f"xsid/{language}_train.csv")
        for lessons in other[:5], english[:20] + other[:20]:
            assert fitting_backbone("text", lessons, PROFILE) == "minilm-multilingual"
    assert fitting_backbone("row", [{"a": "schließen"}], PROFILE) == "table"


@pytest.mark.slow
def test_the_multilingual_model_compares_by_meaning_across_languages():
    backbone = open_backbone("minilm-multilingual", PROFILE)
    others = np.array([backbone.embed(text).vector for text in CLOSE_THE_DOOR])
    assert (others @ backbone.embed("Please close the garage door").vector).min() > 0.8
    assert (others @ backbone.embed("I lost my credit card").vector).max() < 0.4
    assert backbone.advice(CLOSE_THE_DOOR) is None
    with pytest.raises(BlankSampleError, match="read nothing"):
        backbone.embed("\u200b \U00013000")
