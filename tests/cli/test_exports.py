"""Other tools' exports are read rightly, or the command stops with the cause. None is taught wrongly."""

import csv
import json
import zipfile
from collections import Counter
from importlib.util import find_spec

import pytest

from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import InputError
from tests.cli.reading import plain
from tests.support import require

JPEG = b"\xff\xd8\xff\xe0"
INTENTS = {"lights": 4, "heating": 4, "music": 4}
WASHER = {"idle": 20, "washing": 20}
PHYPHOX = [f"Acceleration {axis} (m/s^2)" for axis in "xyz"]
# The kind, the lessons of each label and a row's columns; or what the error says.
CASES = {
    "frigate_a": "frigate_a/dataset",
    "ei_a": "only places.*ei_a/training",
    "splits_b": r"\['box', 'ring'\].*splits_b/seg_train",
    "by_date": "one level down.*Wren",
    "grafana_units_a.csv": ("row", WASHER, ["power", "temp"]),
    "arduino_b.txt": ("row", {"off": 20, "on": 20}, ["temp", "hum"]),
    "arduino_c.txt": ("row", {"normal": 40}, ["Humidity", "Temperature"]),
    "apostrophe_a.csv": ("row", {"frost": 8, "clear": 16}, ["outside"]),
    "recordings_b": ("motion", {"idle": 2, "wave": 2}),
    "clock_a.csv": ("row", {"closed": 40, "open": 40}, ["lux"]),
    "sensorlogger_still.csv": ("row", {"still": 60}, ["z", "y", "x"]),
    "phyphox_still.csv": ("row", {"still": 60}, PHYPHOX),
    "recordings_a/idle/0.csv": ("row", {"idle": 30}, ["accX", "accY", "accZ"]),
    "ha_unavailable_a.csv": ("row", WASHER, ["power", "temp"]),
    "onehot_a/train/_classes.csv": ("picture", {"box": 3, "ring": 3, "wedge": 3}),
    "label_first_a.csv": ("text", INTENTS),
    "ha_history_a.csv": "one reading a row.*and no labels",
    "influx_a.csv": "one reading a row.*_field",
    "tasmota.jsonl": ("row", WASHER, ["ENERGY.Power", "ENERGY.Voltage"]),
    "ei_sample.json": ("row", {"idle": 20}, ["accX", "accY", "accZ"]),
    "doccano.jsonl": ("text", INTENTS),
    "fasttext_a.txt": "fastText",
    "rasa_nlu.yml": "Rasa",
    "intents.json": 'inside .intents.*"text": …, "label"',
    "arduino_a.txt": ("row", {"still": 20, "shaken": 20}, [0, 1, 2]),
    "paths_a/labels.csv": ("picture", {"box": 6, "ring": 6}),
    "paths_b/labels.csv": ("sound", {"kettle": 4, "doorbell": 4}),
    "label_nan_a.csv": ("row", {"0": 4, "1": 4}, ["height", "edges"]),
    "clip.mp4": "is a video",
    "photos.zip": ("picture", {"box": 2, "ring": 2}),
    "memo.m4a": ("sound", {"x": 1}),
    "ei_a/training": ("picture", {"box": 3, "ring": 3}),
    "recordings_a": ("motion", {"idle": 2, "wave": 2}),
}


def test_every_export_gives_its_right_result(inputs):
    with (inputs / "exports/cases.csv").open() as file:
        commands = [row["command"].split(";")[0].split() for row in csv.DictReader(file)]
    labels = {command[3]: command[5] if command[5:] else None for command in commands if command[1] == "learn"}
    assert labels.keys() == CASES.keys()
    for name, expected in CASES.items():
        arguments = [inputs / "exports" / name], Reading(label=labels[name])
        if isinstance(expected, str):
            with pytest.raises(InputError, match=expected):
                read_data(*arguments)
            continue
        data = read_data(*arguments)
        items = [item for item in data if not item.problem]
        assert (data.kind, Counter(item.label for item in items)) == expected[:2], name
        for row in (plain(data.kind, item.sample) for item in items if expected[2:]):
            row = row if isinstance(row, dict) else dict(enumerate(row))
            assert list(row) == expected[2], name
            assert all(isinstance(cell, float | None) for cell in row.values()), name


@pytest.mark.parametrize(
    ("file", "row", "best"),
    [
        ("grafana_units_a.csv", "power=1.2 kW,temp=17", "washing"),
        ("arduino_b.txt", "temp=19.0,hum=50", "off"),
        ("clock_a.csv", "millis=1500,lux=430", "open"),
        ("ha_unavailable_a.csv", "power=900,temp=unavailable", "washing"),
    ],
)
def test_a_learner_of_an_export_answers_rightly(run, inputs, file, row, best):
    run("learn", "log", inputs / "exports" / file, "--strict")
    assert run("predict", "log", "--row", row, "--json").json[0]["best"] == best


def test_a_phones_memo_is_read_and_a_video_is_named(inputs):
    require(find_spec("av"), "PyAV is not installed")
    from edge_cl.kinds.sound.decoding import read_sound

    memo, reference = read_sound(inputs / "memo.m4a"), read_sound(inputs / "ref.wav")
    assert memo[: len(reference)] @ reference / (reference @ reference) == pytest.approx(1, abs=0.1)
    with pytest.raises(InputError, match="is a video"):
        read_sound((inputs / "exports/clip.mp4").read_bytes())
    with pytest.raises(InputError, match="damaged"):
        read_sound((inputs / "memo.m4a").read_bytes()[:200])


@pytest.fixture
def read(write):
    def read(content, name="t.csv", **reading):
        items = read_data([write(name, content)], Reading(**reading))
        return [item.problem or (plain(items.kind, item.sample), item.label) for item in items]

    return read


def table(header, row, rows=12):
    return "\n".join([header] * bool(header) + [row(number) for number in range(rows)]) + "\n"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["900 W", "1.25 kW", "3"], [900, 1250, 3]),
        (["1,5kWh", "250Wh"], [1500, 250]),
        (["12 mA", "1.5 A"], [0.012, 1.5]),
        (["1013 hPa", "998.5 hPa"], [1013, 998.5]),
        (["20C", "21C"], [20, 21]),
        (["12 widgets", "3 widgets"], [12, 3]),
        (["9.8 m/s^2", "-0.5 m/s^2"], [9.8, -0.5]),
        (["12 µg/m³", "Unavailable", "unknown"], [12, None, None]),
        (["12A", "3C", "7F"], ["12A", "3C", "7F"]),
        (["1st", "2nd"], ["1st", "2nd"]),
        (["512 MiB", "1.5 GiB"], [2**29, 1.5 * 2**30]),
        (["2.5m3", "3.25m3"], [2.5, 3.25]),
        (["34,5 % rF", "40 % rF"], [34.5, 40]),
        (["36 months", "60 months"] * 4, [36, 60] * 4),
        (["2.0TDI", "1.6i", "V8", "electric"], ["2.0TDI", "1.6i", "V8", "electric"]),
        (["on", "unknown"], ["on", "unknown"]),
    ],
)
def test_units_are_read_and_codes_stay_categories(read, cells, values):
    lessons = read("x;y;label\n" + "".join(f"{cell};1;a\n" for cell in cells))
    assert [row["x"] for row, _ in lessons] == pytest.approx(values)


@pytest.mark.parametrize(
    "content",
    [
        "temp:20.5,hum:44,state:off\ntemp:27,hum:50.5,state:on\n",
        "temp=20.5 hum=44 state=off\ntemp=27 hum=50.5 state=on\n",
        "state: off\ttemp: 20.5 *C\thum: 44 %\nstate: on\ttemp: 27 *C\thum: 50.5 %\n",
        "temp: 20,5°C | hum: 44% | off\ntemp: 27°C | hum: 50,5% | on\n",
        "10:00:00.100 -> temp:20.5 hum:44,off\n10:00:01.100 -> temp:27 hum:50.5,on\n",
        "12:00:00.100 > millis:100,temp:20.5,hum:44,state:off\n12:00:01.100 > millis:1100,temp:27,hum:50.5,state:on\n",
        "2025-03-01 10:00:00 temp=20.5 hum=44 state=off\n2025-03-01 10:00:01 temp=27 hum=50.5 state=on\n",
        '\x1b[32m"temp:20.5","hum:44","state:off"\x1b[0m\n"temp:27","hum:50.5","state:on"\n',
        'tele/plug {"id": 1, "temp": 20.5, "hum": 44, "state": "off"}\n'
        'tele/plug {"id": 2, "temp": 27, "hum": 50.5, "state": "on"}\n',
        "temp = 20.5 degC\nhum = 44 %\nstate = off\n\ntemp = 27 degC\nhum = 50.5 %\nstate = on\n\n",
        "I (10) app: temp=20.5 hum=44 state=off\nI (510) app: temp=27 hum=50.5 state=on\n",
        "{'temp': 20.5, 'hum': 44, 'state': 'off'}\n{'temp': 27, 'hum': 50.5, 'state': 'on'}\n",
        "temp,hum,label,label_id\n20.5,44,['off'],0\n27,50.5,['on'],1\n",
        "temp,hum,label_off,label_on\n20.5,44,True,False\n27,50.5,False,True\n",
        "temp|hum|state\n---|---|---\n20.5|44|off\n27|50.5|on\n",
        "class,temp,hum\noff,20.5,44\non,27,50.5\n",
    ],
)
def test_a_log_gives_the_rows_of_a_table(read, content):
    assert read(content, "log.txt") == [({"temp": 20.5, "hum": 44}, "off"), ({"temp": 27, "hum": 50.5}, "on")]


def test_a_boards_greeting_is_skipped_and_sentences_stay_text(read):
    assert read("DHT22 test!\nt:1,h:5\nt:3,h:6\n", "t.txt", label="a")[1:] == [
        ({"t": 1, "h": 5}, "a"),
        ({"t": 3, "h": 6}, "a"),
    ]
    sentences = ["Note: buy 3 eggs", "Reminder: call at 5", "Alarm: 7 tomorrow please"]
    assert read("\n".join(sentences), "t.txt", label="a") == [(text, "a") for text in sentences]


@pytest.mark.parametrize(
    ("name", "cell", "kept"),
    [
        ("millis", lambda n: 500 * (n % 7), False),
        ("Time [ms]", lambda n: 16 * n, False),
        ("time_s", lambda n: n // 3, False),
        ("Zeit", lambda n: 100 - n, False),
        ("t", lambda n: n / 20, False),
        ("received", lambda n: 1_740_816_000_000 + n * n, False),
        ("when", lambda n: f"2025-03-01_08-00-{n:02}", False),
        ("time", lambda n: n * 7 % 5, True),
        ("response time", lambda n: n, True),
        ("T", lambda n: 20 + n * n / 10, True),
        ("t", lambda n: f"{20 + n} °C", True),
        ("t", lambda n: f"{20 * n} ms", False),
        ("hour", lambda n: n, True),
        ("Timestamp", lambda n: f"3/1/2025 10:{n:02}:00 AM GMT+1", False),
        ("Aika", lambda n: f"1.3.2025 klo 10.{n:02}", False),
        ("Datum", lambda n: f"{n + 1}. Mär 2025", False),
        ("imuTimestamp_sinceReboot(s)", lambda n: 5000 + n / 30, False),
        ("RECORD", lambda n: n, False),
    ],
)
def test_clocks_are_left_out_but_not_durations_or_what_merely_rises(read, name, cell, kept):
    [(row, _), *_] = read(table(f"{name},lux,label", lambda n: f"{cell(n)},{n * 5 % 7},{'ab'[n % 2]}"))
    assert list(row) == [name] * kept + ["lux"]


def test_a_clock_without_a_name_shows_by_its_even_steps(read):
    content = table("", lambda n: f"{1000 + 500 * n + n % 2},{n * 5 % 7},9,{'ab'[n % 2]}")
    assert read(content)[1] == ([5, 9], "b")
    assert read(content, labelled=False, kind="row", known_columns=["0", "1"])[1] == ([5, 9], None)
    assert read(content, kind="row", known_columns=["0", "1", "2"])[1] == ([1501, 5, 9], "b")
    assert read(table("", lambda n: f"{n},{2 * n}"), task="regress")[1] == ([1], 2)


def test_one_hot_columns_are_the_labels_but_two_flags_among_readings_are_not(read):
    assert read("x,cat,dog,hen\n1.5,0,1,0\n2.5,1,0,0\n") == [({"x": 1.5}, "dog"), ({"x": 2.5}, "cat")]
    assert read("lux,day,lamp\n9,1,0\n2,0,1\n") == [({"lux": 9, "day": 1}, "0"), ({"lux": 2, "day": 0}, "1")]


@pytest.mark.parametrize(
    ("header", "row", "labels"),
    [
        ("room,co2,people", lambda n: f"{'ab'[n % 2]},{400 + n},{n % 4}", 4),
        ("room,co2,label", lambda n: f"{'ab'[n % 2]},{400 + n},{n % 12}", 12),
        ("x,y,digit", lambda n: f"{n % 7},{n},{n % 10}", 10),
        ("hand,x,digit", lambda n: f"{'ab'[n % 2]},{n},{n % 10}", 10),
        ("category,review,rating", lambda n: f"{'ab'[n % 2]},The lamp broke on day {n},{n % 5}", 5),
        ("topic,x,class_id", lambda n: f"{'ab'[n % 2]},{n},{n % 15}", 15),
        ("status,rssi,room_no", lambda n: f"ok,{-n},{n % 12}", 12),
        ("temp,room,value", lambda n: f"{n},{'ab'[n % 2]},{n // 30}", 2),
        ("text,value", lambda n: f"{('great', 'awful')[n % 2]},{n % 2}", 2),
        ("text,long,link,spam", lambda n: f"lamp {n},0,{n % 2},{n // 30}", 2),
        ("text,verified,spam", lambda n: f"lamp {n},{n % 2},{n // 30}", 2),
        ("door,window,hall,alarm", lambda n: f"{n % 2},{n // 2 % 2},{n // 4 % 2},{n // 30}", 2),
    ],
)
def test_whole_numbers_in_the_last_column_are_labels_where_nothing_speaks_against_it(read, header, row, labels):
    assert {label for _, label in read(table(header, row, 60))} == set(map(str, range(labels)))


def test_a_feature_with_a_labels_name_stays_one_where_that_is_plain(read):
    assert read("target,temp,state\n21.5,19,heat\n")[0] == ({"target": 21.5, "temp": 19}, "heat")
    assert read("class,age,lived\n1,30,yes\n", known_columns=["class", "age"])[0] == ({"class": 1, "age": 30}, "yes")
    assert read("category,price,sold\ntoys,3,yes\n")[0] == ({"category": "toys", "price": 3}, "yes")


def test_objects_beside_a_text_are_remarks(read):
    line = {"text": "turn the lamp on", "kind": "lights", "meta": {"score": 3, "title": "x"}}
    assert read(json.dumps(line), "t.jsonl") == [("turn the lamp on", "lights")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("x,y,z", lambda n: f"{n % 3},{n % 2},{n / 7}"), "12 labels in 12 rows.*--task regress"),
        (table("x,label", lambda n: f"{n},{n % 11 / 7}", 100), "--task regress"),
        (table("state,x,name", lambda n: f"{'ab'[n % 2]},{n % 5},n{n}"), "--label-column 'state'"),
        ("state,power\nidle,1.5 W\nidle,2 W\nwashing,1.3 kW\n", "--label-column 'state'"),
        (table("x,y,z", lambda n: f"{n % 3},{n % 2},{n / 7}", 5), "--task regress"),
        (table("room,text,site", lambda n: f"{'ab'[n % 2]},lamp {n},home"), "'home'.*--label-column 'room'"),
        (table("activity,x,site", lambda n: f"{'ab'[n % 2]},{n % 5},home"), "--label-column 'activity'"),
        (table("room,label", lambda n: f"hall,{'ab'[n % 2]}"), "the same sample"),
        (table("time,sensor,value", lambda n: f"10:{n:02},{'ab'[n % 2]},{n % 3}"), "one reading a row"),
        (table("entity_id,state", lambda n: f"switch.fan,{('on', 'off')[n % 2]}"), "one reading a row"),
        (table("time,name,value", lambda n: f"10:{n:02},{'ab'[n % 2]},{n % 3}"), "one reading a row"),
        (table("who,x,y,z", lambda n: f"{'ab'[n % 2]},{n % 2},{n % 5},{990 + n % 11}", 100), "--label-column 'who'"),
        (table("activity,steps,pulse", lambda n: f"{'ab'[n % 2]},{n},{70 + n % 3}"), "--label-column 'activity'"),
        (
            table("text,rude,spam,long", lambda n: f"lamp {n},{n % 2},{n // 2 % 2},{n // 6}"),
            "any number of.*--label-column 'long'",
        ),
        (table("file,cat,dog", lambda n: f"{n}.jpg,{n % 2},{n // 6}"), "any number of"),
        ("x,y,label\n20 °C,1,a\n70 °F,2,b\n", "several units"),
        ("x,y,label\n30 s,1,a\n2 min,2,b\n", "several units"),
        ("x,y,label\n900,1,a\n1.2 K,2,b\n", "several units"),
        (table("x;y;label", lambda n: f"{n},5 {'к' * (n % 2)}Вт;1;a"), "readings inside text"),
        (table("x,y,label", lambda n: f"EUR {n}.50,1,{'ab'[n % 2]}"), "readings inside text"),
        (table("entity_id,state,label", lambda n: f"sensor.{'ab'[n % 2]},{n},x"), "one reading a row"),
        (table("file,class,xmin", lambda n: f"{n // 2}.jpg,{'ab'[n % 2]},{n}"), "several labels"),
        (table("id,breed", lambda n: f"a{n}f,{'ab'[n % 2]}"), "need their endings"),
        ('{"text": "hi", "_task_hash": 1, "label": "a", "answer": "reject"}', "Prodigy"),
        ("@relation iris\n@attribute x numeric\n@data\n1,a\n2,b\n", "ARFF"),
        ("1 1:0.5 2:3\n-1 1:2 2:4\n", "no column of labels"),
        ("air,room=hall temp=20.5 1740816000000000000\n", "line protocol"),
        ('{"data": [{"text": "a", "label": "b"}, {"text": "c", "label": "d"}]}', "inside 'data'"),
        (("text,label\n" + "café,a\n" * 20).encode()[:-4], "cut off"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_what_makes_no_sense_stops_before_the_first_lesson(write, content, cause):
    write("0.jpg", JPEG)
    with pytest.raises(InputError, match=cause):
        read_data([write("t.txt", content)], Reading())


def test_readings_inside_lines_are_not_taught_as_sentences(read):
    content = table("", lambda n: f"X {n}.5 Y 0.25")
    with pytest.raises(InputError, match="readings inside text"):
        read(content, "t.txt", label="a")
    assert len(read(content, "t.txt", label="a", kind="text")) == 12


@pytest.mark.parametrize("line", ["({}.5, 7)", "[2025-03-01 10:00:00.123] {}.5,7", "2025-03-01T10:00:00Z {}.5,7"])
def test_what_a_logger_puts_around_the_numbers_is_dropped(read, line):
    assert read(table("", line.format, 2), "t.txt", label="a") == [([0.5, 7], "a"), ([1.5, 7], "a")]


def test_a_sample_of_several_lines_is_one_row_wherever_the_log_begins(read):
    log = "mode:DIO, clock div:1\nGyro X: 9, Y: 9\n\n" + "Acc X: 1, Y: 2\nGyro X: 3, Y: 4\n\n" * 3
    lessons = [list(lesson[0].values()) for lesson in read(log, "t.txt", label="a") if isinstance(lesson, tuple)]
    assert lessons == [[1, 2, 3, 4]] * 3


@pytest.mark.parametrize(
    ("header", "last", "labels"),
    [
        ("choice,text,lead_time", lambda n: n / 7, "ab"),
        ("room,text,split", lambda n: ("train", "test")[n % 2], "ab"),
        ("room,text,language", lambda n: "e", "ab"),
        ("room,text,id", lambda n: n, "ab"),
        ("Intent Name,text,source", lambda n: "xy"[n % 2], "ab"),
        ("room,text,language", lambda n: "xy"[n % 2], "xy"),
        ("room,text,split", lambda n: "xy"[n % 2], "xy"),
    ],
)
def test_a_last_column_of_bookkeeping_is_not_the_labels(read, header, last, labels):
    lessons = read(table(header, lambda n: f"{'ab'[n % 2]},lamp {n},{last(n)}"))
    assert "".join(label for _, label in lessons) == labels * 6


def test_home_assistants_mark_among_numbers_is_no_label(read):
    lessons = read("power,door,state\nunavailable,on,idle\n3,unavailable,idle\n4,on,unavailable\n")
    assert lessons[:2] == [({"power": None, "door": "on"}, "idle"), ({"power": 3, "door": "unavailable"}, "idle")]
    assert "--exact-labels" in lessons[2]
    assert read("cars,state\n9,unavailable\n") == [({"cars": 9}, "unavailable")]


def test_a_list_is_as_many_columns_and_a_long_one_alone_is_a_vector(read):
    line, row = '{"acc": [1, 2], "temp": 3, "label": "a"}', {"acc 1": 1, "acc 2": 2, "temp": 3}
    assert read(line, "t.jsonl") == read(line, "t.jsonl", kind="row", known_columns=list(row)) == [(row, "a")]
    assert read('{"acc": [1, 2], "state": "a"}', "t.jsonl") == [({"acc 1": 1, "acc 2": 2}, "a")]
    assert read(json.dumps({"x": [1] * 64, "state": "a"}), "t.jsonl") == [([1] * 64, "a")]
    assert read('{"n": 2, "all": [{"v": 1.5}], "label": "a"}', "t.jsonl") == [({"n": 2, "all 1.v": 1.5}, "a")]


def test_a_time_that_begins_anew_for_each_subject_is_a_feature(read):
    assert read(table("time,diet,label", lambda n: f"{n % 12},1,a", 120))[1] == ({"time": 1, "diet": 1}, "a")


def test_a_label_a_row_is_taught_when_the_user_or_the_header_says_so(read):
    content = table("x,y,kind", lambda n: f"{n % 3},{n % 5},k{n}")
    assert len(read(content, label_column="kind")) == len(read(content.replace("kind", "label"))) == 12


def test_an_accent_far_down_a_file_and_a_power_cuts_zeros_do_no_harm(read):
    start = b"text,label\n" + b"plain words and more plain words,a\n" * 2_000
    assert (
        read(start + "café,b\n".encode("cp1252"))[-1]
        == read(start + bytes(512) + "café,b\n".encode())[-1]
        == ("café", "b")
    )


def test_a_table_finds_its_files(read, write, tmp_path):
    a, b = write("images/cat/a.jpg", JPEG), write("images/b.jpg", JPEG)
    for name, path in [
        (r"images\cat\a.jpg", a),
        (r"C:\Users\me\images\cat\a.jpg", a),
        ("/content/images/b.jpg", b),
        ("b.jpg", b),
    ]:
        assert read(f"file,label\n{name},x\n") == [(path, "x")]
    write("copies/b.jpg", JPEG)
    with pytest.raises(InputError, match="is in both"):
        read("file,label\nb.jpg,x\n")
    write("1.csv", "x,y\n1,5\n3,2\n4,4\n")
    assert read("file,label\n1.csv,x\n") == [([[1, 5], [3, 2], [4, 4]], "x")]


@pytest.mark.parametrize(
    ("places", "outcome"),
    [
        ("Training_Set/cat Training_Set/dog Test_Set/cat Test_Set/dog", "Training_Set"),
        ("train/cat train/dog val/cat val/dog pred", "one level down"),
        ("20250301/cat 20250301/dog 20250302/cat", "one level down"),
        ("2025-03-01/cat 2025-03-02/dog", "one level down"),
        ("2025-03-01 2025-03-02", "only places"),
        ("session1/cat session1/dog session2/cat session2/dog", "one level down"),
        ("person1/wave person1/clap person2/wave person2/clap", "one level down"),
        ("train test", "only places"),
        ("images masks", "only places"),
        ("fold1 fold2", "only places"),
        ("100APPLE 101APPLE", "only places"),
        ("2024/12 2025/01", r"would be \[.2024.*--label-level"),
        ("pets/pets/cat pets/pets/dog", "one level down.*pets/pets"),
        ("train bus", {"train", "bus"}),
        ("valid invalid", {"valid", "invalid"}),
        ("cat/train cat/test dog/train dog/test", {"cat", "dog"}),
        ("cat/2024 cat/2025 dog/2024 dog/2025", {"cat", "dog"}),
        ("day/porch day/yard night/porch night/yard", {"day", "night"}),
        ("open/sun open/rain open/fog shut/sun shut/rain shut/fog", {"open", "shut"}),
        ("1990 2020", {"1990", "2020"}),
    ],
)
def test_folders_that_are_no_labels_stop(write, tmp_path, places, outcome):
    for place in places.split():
        write(f"p/{place}/a.jpg", JPEG)
    if isinstance(outcome, set):
        assert {item.label for item in read_data([tmp_path / "p"], Reading())} == outcome
    else:
        with pytest.raises(InputError, match=outcome):
            read_data([tmp_path / "p"], Reading())


@pytest.mark.parametrize("top", ["", "photos/", "a/a/", "../"])
def test_an_archive_is_read_as_its_folder_and_nothing_is_written(tmp_path, top):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "tür/1.jpg", "cat\\1.jpg", "cat/.DS_Store", "__MACOSX/cat/1.jpg":
            archive.writestr(top + name, JPEG)
    before = sorted(tmp_path.iterdir())
    found = [(item.sample, item.label) for item in read_data([tmp_path / "a.zip"], Reading())]
    assert (found, sorted(tmp_path.iterdir())) == ([(JPEG, "cat"), (JPEG, "tür")], before)


def test_an_archives_names_from_windows_are_read_or_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("XXX/1.jpg", JPEG)
    content = path.read_bytes()
    path.write_bytes(content.replace(b"XXX", "tür".encode("cp850")))
    assert [item.label for item in read_data([path], Reading())] == ["tür"]
    path.write_bytes(content.replace(b"XXX", "кот".encode("cp866")))
    with pytest.raises(InputError, match="unknown encoding"):
        read_data([path], Reading())


def test_a_workbook_is_not_taken_for_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        read_data([tmp_path / "a.xlsx"], Reading())


def test_a_repeated_label_is_an_error(run):
    assert "--label is given 2 times" in run("learn", "a", "--row", "x=1", "-l", "a", "--label", "b", status=2).err
