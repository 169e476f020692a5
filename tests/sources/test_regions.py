"""Boxes, how they are cut, and what changing them means."""

import numpy as np
import pytest
from PIL import Image

from edge_cl.errors import InputError
from edge_cl.regions import Layout, check_box, check_crop, check_regions, cut, effect

LEFT, RIGHT = check_box("a", [0, 0, 0.5, 1]), check_box("b", [0.5, 0, 1, 1])


@pytest.mark.parametrize("angle", [-150, -30, 10, 90, 180])
def test_a_turned_box_gives_its_content_upright(angle):
    thing = Image.fromarray(np.random.default_rng(0).integers(0, 255, (3, 6, 3), np.uint8)).resize((120, 60))
    frame = Image.new("RGB", (400, 200))
    frame.paste(thing, (200, 60))
    frame = frame.rotate(-angle, Image.Resampling.BILINEAR, center=(260, 90))  # Pillow turns anticlockwise
    found = cut(frame, check_box("box", [0.5, 0.3, 0.8, 0.6, angle])).crop((0, 0, 120, 60))
    assert np.abs(np.asarray(found, int) - np.asarray(thing))[2:-2, 2:-2].mean() < 1.5


def test_a_box_has_one_spelling():
    assert check_box("a", (0, 0, 0.5, 1, 360)) == check_box("a", LEFT | {"angle": 0}) == LEFT
    assert check_box("a", [0, 0, 0.5, 1, 350])["angle"] == -10
    assert [check_crop("crop", none) for none in (False, {}, [], "none")] == [None] * 4


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        ([LEFT], "names with boxes"),
        ({"a": [608, 526, 775, 654]}, "not pixels"),
        ({"a": [0, 0, 1]}, "four numbers"),
        ({"a": [0, 0, 1, float("nan")]}, "four numbers"),
        ({"a": "0011"}, "four numbers"),
        ({"a": [0.5, 0, 0.4, 1]}, "too small"),
        ({"a": LEFT, "a ": RIGHT}, "same name"),
        ({"a\0": LEFT}, "cannot name"),
        ({"whole": LEFT}, "another name"),
    ],
)
def test_wrong_regions_are_refused_with_the_cause(regions, cause):
    with pytest.raises(InputError, match=cause):
        check_regions("regions", regions)


def test_with_regions_the_rest_of_the_frame_is_read_only_through_a_crop():
    assert Layout().parts == {None: None}
    assert Layout(LEFT, {"b": RIGHT}).parts == {None: LEFT, "b": RIGHT}
    with pytest.raises(InputError, match="which region"):
        Layout(None, {"b": RIGHT}).box(None)


@pytest.mark.parametrize(
    ("before", "after", "stale"),
    [
        (Layout(), Layout(LEFT), True),
        (Layout(LEFT), Layout(RIGHT), True),
        (Layout(LEFT), Layout(), True),
        (Layout(), Layout(None, {"a": LEFT}), True),
        (Layout(None, {"a": LEFT}), Layout(), True),
        (Layout(LEFT), Layout(None, {"a": LEFT, "b": RIGHT}), False),
        (Layout(None, {"a": LEFT}), Layout(None, {"renamed": LEFT}), False),
        (Layout(None, {"a": LEFT}), Layout(None, {"a": LEFT, "b": RIGHT}), False),
    ],
)
def test_lessons_are_stale_only_if_they_show_what_is_no_longer_read(before, after, stale):
    assert effect(before, after, 5).stale == stale
    assert not effect(before, after, 0).stale
    assert not effect(after, after, 5).changed
