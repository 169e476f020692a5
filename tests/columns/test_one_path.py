"""Valid CSV is taught as it stands, and a record is the same sample by whichever way it comes."""

import csv
import json
import random
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient

from edge_cl import InputError, Learner
from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.home import Home
from edge_cl.importing import reading_for
from edge_cl.server.app import create_app
from edge_cl.server.gate import Access
from edge_cl.server.service import Service
from edge_cl.sources.readings import Topic

PIECES = [
    *(
        "```",
        "(1, 2)",
        "---|---",
        "total",
        "average",
        "text",
        "label",
        "sep=;",
        "// x",
        "NA",
        "1,5",
        "x:1",
        "é€",
        "時間",
    ),
    *("08:00:00.123 -> 1,2", '{"a": 1}', "\x1b[32m", "__label__a", "a b", "2025-01-01", "photo.jpg", *" ,;\t|\"'\n\r#"),
]
LABELS = ["good", "average", "total", "none", "label", "unknown", "a, b", 'a "b"', "1", "text"]


def saved(path, rows, draw):
    dialect = {"delimiter": draw.choice(",;\t"), "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def test_any_texts_that_the_csv_module_writes_are_read_whole_and_unchanged(tmp_path):
    for seed in range(300):
        draw = random.Random(seed)
        labels, order = draw.sample(LABELS, 2), draw.choice([1, -1])
        texts = {"".join(draw.choices(PIECES, k=draw.randint(1, 5))).strip() for _ in range(draw.randint(2, 30))}
        rows = [(text, draw.choice(labels)) for text in sorted(texts) if text not in ("", "text")]
        path = saved(tmp_path / "t.csv", [row[::order] for row in [("text", "label"), *rows]], draw)
        assert [(item.sample, item.label) for item in read_data([path], Reading())] == rows, seed


@pytest.mark.slow
def test_any_rows_that_the_csv_module_writes_teach_what_python_does(tmp_path):
    makers = [
        lambda draw, n: draw.gauss(0, 10 ** draw.randint(-6, 6)),
        lambda draw, n: draw.randrange(-5, 2_000),
        lambda draw, n: 60 + n,
        lambda draw, n: round(draw.uniform(1, 9), 3) if n % 7 or not n else None,
        lambda draw, n: draw.choice(["total", "hall, upper", "```", "(1, 2)", 'the "den"', "none"]),
    ]
    for seed in range(12):
        draw = random.Random(seed)
        names = draw.sample(["tempo", "mean", "Wärme", "a b", "x;y", "size", "temps", "sum"], 5)
        rows = [
            ({name: make(draw, n) for name, make in zip(names, makers, strict=True)}, label)
            for n, label in enumerate(sorted(draw.choices(draw.sample(LABELS, 3), k=30)))
        ]
        path = saved(tmp_path / "t.csv", [["label", *names], *([label, *row.values()] for row, label in rows)], draw)
        with Learner(backbone="table") as by_file, Learner(backbone="table") as by_hand:
            assert by_file.learn_files(path).lessons == by_hand.learn_many(rows).lessons == 30, seed
            assert all(by_file.predict(row).scores == by_hand.predict(row).scores for row, _ in rows[::6]), seed


def test_a_number_among_categories_is_one_of_them(tmp_path):
    rooms = ["101", "hall", "5 kW", "den", "true", "attic", "porch"] * 2
    (tmp_path / "t.csv").write_text("room,x,label\n" + "".join(f"{room},1,{room}\n" for room in rooms))
    with Learner(backbone="table") as learner:
        assert learner.learn_files(tmp_path / "t.csv").lessons == 14
        asked = [learner.predict({"room": room, "x": 1}).best for room in (101, "Hall.", "5 kW", True)]
        assert asked == ["101", "hall", "5 kW", "true"]


def shape(draw, depth=0):
    """A function that makes records of one shape."""
    if depth < 3 and (not depth or draw.random() < 0.3):
        inner = {key: shape(draw, depth + 1) for key in draw.sample(["Power", "switch:0", "a b", "é", "z", "y"], 3)}
        if depth and draw.random() < 0.4:
            return lambda: [make() for make in inner.values()]
        return lambda: {key: inner[key]() for key in draw.sample(list(inner), len(inner))}
    return draw.choice([
        lambda: draw.gauss(0, 100),
        lambda: draw.random() < 0.5,
        lambda: f"{draw.random():.2f}",
        lambda: draw.choice(["on", "OFF", "-", "unavailable"]),
        lambda: draw.choice([f"{draw.random():.2f} kW", f"{draw.randrange(900)} W"]),
        lambda: f"{draw.randrange(99)},5 %",
        lambda: draw.choice([None, 1.5, 2, 3]),
    ])  # fmt: skip


@pytest.mark.slow
def test_any_record_gives_the_same_embedding_from_a_file_over_http_and_from_a_topic(home, tmp_path):
    log = tmp_path / "log.jsonl"
    with closing(Service(Home(home))) as service, TestClient(create_app(service, Access()), "http://localhost") as http:
        for seed in range(10):
            make, url = shape(random.Random(seed)), f"/v1/learners/plug{seed}"
            records = [{"Time": f"2026-01-01T10:{n:02}:00", "base": n % 3} | make() for n in range(16)]
            http.put(url, json={"backbone": "table"})
            with service.pool.borrow(f"plug{seed}") as learner:
                log.write_text("".join(json.dumps(one | {"label": "ab"[one["base"] % 2]}) + "\n" for one in records))
                assert learner.learn_files(log).lessons == 16, seed
                asked, status = [{"new": "x" * 300} | make() for _ in range(4)], learner.status()
                log.write_text("".join(json.dumps(one) + "\n" for one in asked))
                items = read_data([log], reading_for({}, status, labelled=False))
                from_file = [learner.embed(item.sample).tolist() for item in items]
                topic = Topic("row", 100, None, 0)
                rows = [topic.read(json.dumps(one).encode(), status.columns, 0)[0] for one in asked]
                assert [learner.embed(row).tolist() for row in rows] == from_file, seed
            assert [http.post(f"{url}/embed", json={"row": one}).json() for one in asked] == from_file, seed


def test_a_window_is_the_same_from_a_file_a_request_and_a_topic(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 3)).round(3)
    (tmp_path / "a.csv").write_text("roll,pitch,yaw\n" + "".join(f"{a},{b},{c}\n" for a, b, c in values))
    records = [{"battery": 90, "yaw": c, "Pitch": b, "roll": a} for a, b, c in values.tolist()]
    with Learner(tmp_path / "m.db", backbone="motion", keep_samples=True) as learner:
        shuffled = dict(zip(("yaw", "pitch", "roll"), values.T[::-1], strict=True))
        assert learner.learn_many([(tmp_path / "a.csv", "a"), (shuffled, "a")]).lessons == 2
    with Learner(tmp_path / "m.db") as learner:
        topic, taught = Topic("motion", 20, None, 0), learner.status().columns
        [window] = [window for one in records for window in topic.read(json.dumps(one).encode(), taught, 0)]
        german = "yaw;roll;pitch\n" + "".join(f"{c};{a};{b}\n" for a, b, c in values).replace(".", ",")
        for sample in window, records, shuffled, german.encode():
            assert np.array_equal(learner.embed(sample), learner.embed(values))
        with pytest.raises(InputError, match="those taught are"):
            learner.predict(b"x,y,z\n1,2,3\n4,5,7\n")
        learner.reteach(tmp_path / "anew.db")
    with Learner(tmp_path / "anew.db") as anew:
        assert anew.status().columns == ["roll", "pitch", "yaw"]
        assert [json.loads(anew.sample(one.id).content) for one in anew.lessons()] == [values.tolist()] * 2


def test_the_learner_keeps_its_units_and_what_was_left_out(tmp_path):
    lines = [f"{1_777_000_000 + n},{12 + n // 2},{['2 W', '1.8 kW'][n % 2]},20 °C,{'ab'[n % 2]}\n" for n in range(20)]
    (tmp_path / "t.csv").write_text("ts,energy,power,temp,label\n" + "".join(lines))
    with Learner(tmp_path / "t.db", backbone="table") as learner:
        group = learner.learn_files(tmp_path / "t.csv").group
    with Learner(tmp_path / "t.db") as learner:
        learner.learn({"ts": 1_777_999_999, "Energy": 99, "power": "1700 W", "temp": 20}, "b")
        assert learner.status().columns == ["power", "temp"]
        assert learner.status().left_out == ["ts", "energy"]
        assert learner.embed(["1,5 kW", "20C"]).tolist() == [1500, 20]
        with pytest.raises(InputError, match="'temp' is in C"):
            learner.predict({"power": 3, "temp": "70 °F"})
        with pytest.raises(InputError, match="for good"):
            learner.learn_files(tmp_path / "t.csv", keep_columns=["energy"])
        learner.undo()
        learner.undo(group=group)
        learner.learn_files(tmp_path / "t.csv", keep_columns=["energy"])
        assert learner.status().columns == ["energy", "power", "temp"]


def test_a_topics_first_message_teaches_no_total_and_no_clock():
    message = {"total_power": 0, "energy": 12.5, "aenergy": {"total": 3, "minute_ts": 1_767_261_600}}
    [row] = Topic("row", 100, None, 0).read(json.dumps(message).encode(), [], 0)
    with Learner(backbone="table") as learner:
        learner.learn(row, "idle")
        assert learner.status().columns == ["total_power"]


def test_a_partial_message_leaves_the_last_reading_standing_for_a_time():
    topic = Topic("row", 100, None, stale_after=300)

    def read(now, **message):
        return topic.read(json.dumps(message).encode(), ["power", "volts"], now)[0]

    read(0, power=1800, volts=230)
    assert read(299, volts=231) == {"power": 1800, "volts": 231}
    assert read(300, volts=232) == {"volts": 232}
    assert read(301, volts=None) == {"volts": None}
