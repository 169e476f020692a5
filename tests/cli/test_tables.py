"""Tables and JSON Lines as people really save them."""

import codecs
import csv
import io
import itertools
import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_cl import Learner
from edge_cl.datasets.items import Reading
from edge_cl.datasets.paths import read_data
from edge_cl.errors import InputError
from edge_cl.tables.cells import read_number
from tests.cli.reading import plain

HEADER = ["Wärme", "room", "pressure", "state"]
ROWS = [
    [21.5, "café", 1013.25, "geöffnet"],
    [-3.25, "hall, upper; left", 998.0, "closed"],
    [0.125, "café", None, "geöffnet"],
    [19.0, 'the "den"', 1020.125, "closed"],
]
LESSONS = [(dict(zip(HEADER[:3], row, strict=False)), row[3]) for row in ROWS]
ENCODINGS = {
    "utf-8": b"",
    "utf_8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf_16_le": b"",
    "cp1252": b"",
}
FORMS = list(itertools.product(",;\t", ".,", ENCODINGS, ["\n", "\r\n", "\r"], [False, True], [False, True]))
QUICK = settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def saved(separator, decimal, encoding, line_end, title, gaps):
    rows = [[f"{cell}".replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in ROWS]
    if gaps:
        rows = [rows[0], [], rows[1], [""] * 4, *rows[2:], []]
    text = io.StringIO()
    above = [["Readings, März 2024"], []] if title else []
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([*above, HEADER, *rows])
    return ENCODINGS[encoding] + text.getvalue().encode(encoding)


@pytest.fixture
def read(write):
    def read(content, name="t.csv", **reading):
        items = read_data([write(name, content)], Reading(**reading))
        lines = ((item.origin.split("/")[-1], item) for item in items)
        return [line if item.problem else (plain(items.kind, item.sample), item.label) for line, item in lines]

    return read


def test_one_table_reads_the_same_in_every_form(read):
    for form in FORMS:
        assert read(saved(*form)) == LESSONS, form


@pytest.mark.parametrize("form", [FORMS[0], (";", ",", "cp1252", "\r\n", 1, 1), ("\t", ",", "utf-16-le", "\r\n", 1, 1)])
def test_the_command_gives_the_scores_of_python_for_any_form(run, write, form):
    question = {"Wärme": 4, "room": "café", "pressure": 1000}
    with Learner(backbone="table") as learner:
        learner.learn_many(LESSONS)
        expected = learner.predict(question).scores
    run("learn", "rooms", write("t.csv", saved(*form)))
    assert run("predict", "rooms", "--row", json.dumps(question), "--json").json[0]["scores"] == expected


XY = [({"x": 1.5, "y": 2.0}, "a"), ({"x": 3.0, "y": 4.0}, "b")]


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nx;y;kind\n1,5;2;a\n3;4;b\n",
        "Exported,2024-01-02\nRows,2\n\nx,y,kind\n1.5,2,a\n3,4,b\n",
        "Title,,\nPlace,Place,\nx,y,kind\n1.5,2,a\n3,4,b\n",
        "x, y, kind,\n1.5, 2, a,\n3, 4, b,\n,,,\n",
        "```csv\nx|y|kind\n---|:-:|---\n1.5|2|a\n3|4|b\n",
        "x y kind\n1.5   2 a\n3 4 b",
        "x,y,kind\n1.5,2,a\nx,y,kind\n3,4,b\n",
        "label,x,y\na,1.5,2\nb,3,4\n",
        ",x,y,kind\n0,1.5,2,a\n1,3,4,b\n",
        "id,when,x,y,kind\n17,31.01.2024 10:00,1.5,2,a\n18,01.02.2024 11:30,3,4,b\n",
        "timestamp,x,y,kind\n1700000000,1.5,2,a\n1700000060,3,4,b\n",
        "x,y,kind,seen\n1.5,2,a,2024-01-02T10:00:00Z\n3,4,b,2024-01-02T10:01:00Z\n",
    ],
)
def test_what_surrounds_the_table_does_not_count(read, content):
    assert read(content) == XY


def test_a_table_without_a_header_loses_no_row(read):
    assert read("1.5,2,a\n3,4,b\n") == [([1.5, 2], "a"), ([3, 4], "b")]
    assert read("1,5;2;a\n3,5;4;b\n") == [([1.5, 2], "a"), ([3.5, 4], "b")]
    assert read("hi,greet\nbye,leave\nhello,greet\n") == [("hi", "greet"), ("bye", "leave"), ("hello", "greet")]


def test_a_usual_column_name_in_a_title_or_a_sample_does_not_make_a_header(read):
    assert read("Title,My export\n\ntext,label\nhi,a\n") == [("hi", "a")]
    assert read("Title,My export\nx,y,kind\n1.5,2,a\n3,4,b\n") == XY
    assert read("hi,a\nyo,a\nlook at this,review\n") == [("hi", "a"), ("yo", "a"), ("look at this", "review")]
    assert read("Frage,Klasse\nhi,a\ntext,a\n") == [("hi", "a"), ("text", "a")]


def test_an_assumed_encoding_is_shown_with_a_word_that_depends_on_it(run, write):
    table = write("t.csv", "room,x,label\ndveře,1,a\nhall,2,b\n".encode("cp1250"))
    assert "Encoding: Windows-1252, as in 'dveøe'" in run("learn", "t", table, "--dry-run").out
    choices = run("learn", "t", table, "--dry-run", "--json").json["choices"]
    assert {"title": "It should read 'dveře'", "options": {"encoding": "cp1250"}} in choices
    assert "1252" not in run("learn", "t", table, "--dry-run", "--encoding", "cp1250").out


@pytest.mark.parametrize("word", ["mañana", "à côté", "µg/m³", "naïve", "£5", "Größe", "“não”", "Þór", "päällä"])
def test_western_words_are_read_as_windows_1252(read, word):
    assert read(f"text,label\n{word},a\n".encode("cp1252")) == [(word, "a")]


@pytest.mark.parametrize(("word", "encoding"), [("привет", "cp1251"), ("włącz", "cp1250"), ("ανοιχτό", "cp1253")])
def test_another_code_page_is_read_once_it_is_named(read, word, encoding):
    assert read(f"text,label\nhall,a\n{word},b\n".encode(encoding), encoding=encoding)[1] == (word, "b")


def test_a_header_is_found_in_any_language(read):
    assert read("Frage;Klasse\nhallo;Gruß\nmoin;Gruß\n") == [("hallo", "Gruß"), ("moin", "Gruß")]


def test_quoted_line_breaks_are_kept_and_a_stray_quote_is_named(read):
    content = 'text,label\r\n"two\r\nlines",a\r\n"well" then,b\r\n5" tall,a\r\n"x, y",b \r\n,a\r\n'
    assert read(content) == [("two\r\nlines", "a"), ("well then", "b"), ('5" tall', "a"), ("x, y", "b"), "t.csv line 7"]
    with pytest.raises(InputError, match=r"Line 4 .* not valid CSV"):
        read(content.replace('"well"', '"well'))


@QUICK
@given(
    st.lists(st.text("ab ,;\t|\"\n'é€", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_any_text_that_the_csv_module_writes_comes_back(read, texts, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([["text", "label"], *([text, "x"] for text in texts)])
    assert read(content.getvalue()) == [(text.strip(), "x") for text in texts]


@QUICK
@given(
    st.text('a1 ,;.\t"\n\r{}[]:-#', max_size=40) | st.binary(max_size=30), st.sampled_from(["t.csv", "t.jsonl", "t"])
)
def test_any_file_is_read_or_refused_with_an_input_error(write, content, name):
    with suppress(InputError):
        for item in read_data([write(name, content)], Reading()):
            assert item.problem or (item.sample is not None and isinstance(item.label, str) and item.label)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u202f234,5", 1234.5), ("1'234.5", 1234.5), ("−3", -3),
        ("(3.5)", -3.5), ("3.5-", -3.5), ("1,5E-3", 0.0015), ("１２", 12), ("$1,200", 1200), ("45 %", 45),
        ("21.5°C", 21.5), (".5", 0.5), ("1_000", None), ("1.2.3", None), ("--1", None), ("3 kg", None),
    ],
)  # fmt: skip
def test_numbers_are_read_as_people_write_them(cell, number):
    assert read_number(cell) == number


def test_missing_marks_are_missing_and_other_text_skips_its_row(read):
    marks = ["", "NA", "n/a", "NaN", "null", "?", "-", "#DIV/0!", "#N/A"]
    content = "x,y,label\n1,1,a\n2,2,a\n3,3,a\n" + "".join(f"{mark},7,a\n" for mark in marks) + "inf,1,a\nabout 2,1,a\n"
    assert read(content)[3:] == [({"x": None, "y": 7}, "a")] * len(marks) + ["t.csv line 14", "t.csv line 15"]


def test_rows_that_are_no_samples_are_listed_by_line(read):
    content = "x,y,label\ncm,kg,\n1.5,2,a\n1,2\n1,2,a,9\n3,4,b\n5,6,\nTotal,12,3\n"
    assert read(content) == [
        "t.csv line 2",
        XY[0],
        "t.csv line 4",
        "t.csv line 5",
        XY[1],
        "t.csv line 7",
        "t.csv line 8",
    ]


@pytest.mark.parametrize("word", ["Total", "Summe", "合計"])
def test_a_row_of_totals_shows_by_its_sums_and_its_word_may_be_a_label(read, word):
    rows = "label,x,y\n" + "".join(f"{'ab'[n % 2]},{n}.5,3\n" for n in range(10))
    assert read(f"{rows}{word},50,30\n")[10:] == read(f"{rows}{word},,30\n")[10:] == ["t.csv line 12"]
    assert read(f"{rows}{word},50,31\n")[10:] == [({"x": 50, "y": 31}, word)]


def test_quotes_in_a_tsv_that_quotes_nothing_are_text(read):
    texts = ['"Hi" she said', '"and then', 'it is 5" tall']
    assert read("text\tlabel\n" + "".join(f"{text}\ta\n" for text in texts)) == [(text, "a") for text in texts]


def test_years_before_the_name_of_the_labels_are_a_header(read):
    lessons = read("2020,2021,2022,kind\n" + "".join(f"{n % 3},5,{n % 7},{'ab'[n % 2]}\n" for n in range(20)))
    assert (len(lessons), lessons[1]) == (20, ({"2020": 1, "2021": 5, "2022": 1}, "b"))


def test_a_name_alone_does_not_decide_what_a_column_is(read):
    assert read("index,notes,label\n1.5,0.5,a\n2.25,3,b\n")[0] == ({"index": 1.5, "notes": 0.5}, "a")
    assert read("text,label\n12:30,a\n2025-01-01,b\n") == [("12:30", "a"), ("2025-01-01", "b")]
    assert read("message,x,label\n" + "ok,1,a\nok,2,b\n" * 5)[0] == ({"message": "ok", "x": 1}, "a")


def test_labels_take_the_most_common_spelling_or_the_learners(read):
    content = "x,label\n1,OPEN \n2,Open\n3,Open\n4,open.\n5,1.0\n6,1\n7,none\n8,1.5\n9,01\n"
    assert [label for _, label in read(content)] == ["Open"] * 4 + ["1", "1", "none", "1.5", "01"]
    assert [label for _, label in read(content, known_labels=["open", "1.0"])][:6] == ["open"] * 4 + ["1.0"] * 2
    assert [label for _, label in read(content, exact_labels=True)][:5] == ["OPEN", "Open", "Open", "open.", "1.0"]
    assert [label for _, label in read("x,label\n1,a\n2,A\n", known_labels=["a", "A"])] == ["a", "A"]


def test_labels_are_typed_for_the_task(read):
    assert read("x;y\n1;2,5\n2;much\n", task="regress") == [({"x": 1}, 2.5), "t.csv line 3"]
    assert read("text,label\na,Yes\nb,0\nc,maybe\n", task="rank") == [("a", True), ("b", False), "t.csv line 4"]


@pytest.mark.parametrize(
    ("content", "option", "settled", "first"),
    [
        ("x;label\n1.200;a\n15;b\n", "--decimal", {"decimal": ","}, ({"x": 1200}, "a")),
        ("x\tlabel\n1,200\ta\n15\tb\n", "--decimal", {"decimal": ","}, ({"x": 1.2}, "a")),
        ("hi,greet\nbye,leave\n", "--header-line", {"header_line": 0}, ("hi", "greet")),
        ("topic,b\nx,0.5\ny,1.5\n", "--label-column", {"label_column": "1"}, ({"b": 0.5}, "x")),
        ("story,age,label\nit was a day,3,a\n", "--text-column", {"text_column": "STORY"}, ("it was a day", "a")),
        ("story,age,label\nit was a day,3,a\n", "--ignore-column", {"ignore_columns": ["story"]}, ({"age": 3}, "a")),
        ("x~label\n1~a\n", "--separator", {"separator": "~"}, ({"x": 1}, "a")),
    ],
)  # fmt: skip
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, option, settled, first):
    with pytest.raises(InputError, match=option):
        read(content)
    assert read(content, **settled)[0] == first


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("x,y,label\n1,5,2,5,a\n3,25,4,75,b\n", "Decimal commas"),
        (b"PK\x03\x04sheet", "Save the sheet as CSV"),
        (bytes(range(256)), "not text in a known encoding"),
        ("date,label\n2024-01-02,a\n", "no column to learn from"),
    ],
)
def test_an_unusable_file_names_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_question_table_needs_no_labels_and_only_the_learners_columns(read):
    asked = {"labelled": False, "kind": "row", "known_columns": ["x", "y"]}
    assert read("Y,extra,X\n2,9,1.5\n", **asked) == [({"X": 1.5, "Y": 2}, None)]
    assert read("1.5,2,a\n", **asked) == read("1.5,2\n", **asked) == [([1.5, 2], None)]


def test_plain_lines_are_one_text_each_whatever_commas_they_hold(read):
    assert read("well, hello\n\nyes, please\n", "t.txt", label="hi") == [("well, hello", "hi"), ("yes, please", "hi")]


@pytest.mark.parametrize(
    ("content", "lessons"),
    [
        ('{"label": 1, "text": "hi"}\n{oops\n{"Text": "yo", "label": 1.0}\n', [("hi", "1"), "t line 2", ("yo", "1")]),
        ('[\n {"text": "hi", "intent": "a"},\n 7\n]', [("hi", "a"), "t item 2"]),
        ('{"id": 7, "vector": [1, 2], "label": true}', [([1, 2], "true")]),
        ('{"row": {"hue": "red"}, "label": "a"}', [({"hue": "red"}, "a")]),
        ('{"x": 1, "label": "a"}\n{"y": true, "label": ["a", "b"]}\n{"x": null, "y": 2, "label": "b"}',
         [({"x": 1}, "a"), "t line 2", ({"x": None, "y": 2}, "b")]),
    ],
)  # fmt: skip
def test_json_gives_each_kind_of_sample(read, content, lessons):
    assert read(content, "t") == lessons


def test_a_table_can_name_files_beside_it(read, write):
    picture = write("shots/a.jpg", b"\xff\xd8\xff")
    assert read("file,label\nshots/a.jpg,cat\n") == [(picture, "cat")]


def test_a_long_file_is_streamed(write):
    path = write("long.csv", "text,label\n" + f"{'word' * 2_000},a\n" * 1_000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_data([path], Reading())) == 1_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
