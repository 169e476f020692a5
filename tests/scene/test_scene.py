"""The scene's mathematics and bookkeeping, on made-up grids."""

import numpy as np
import pytest

from edge_cl.regions import moved
from edge_cl.results import Knock
from edge_cl.scene import Reference, Scene
from edge_cl.scene.maps import as_map, fine_shift, matches, whole_shift
from edge_cl.scene.references import MOST_REFERENCES

FINE = 10  # places a cell


def grid(seed, down=0, right=0, noise=0.0):
    """Each cell is the mean of its places in a wide random field, which has moved by so many places."""
    field = np.random.default_rng(seed).normal(size=(13 * FINE, 13 * FINE, 32))
    seen = field[3 * FINE - down :, 3 * FINE - right :][: 7 * FINE, : 7 * FINE]
    cells = seen.reshape(7, FINE, 7, FINE, -1).mean(axis=(1, 3)) * FINE
    cells += np.random.default_rng(round(1e6 * noise)).normal(0, noise, cells.shape)
    return (25 * cells).clip(-127, 127).astype(np.int8)


@pytest.mark.parametrize(("down", "right"), [(0, 0), (3, 0), (-4, 12), (21, -17)])
def test_a_shift_is_found_to_a_tenth_of_a_cell(down, right):
    known, seen = as_map(grid(0)[None]), as_map(grid(0, down, right))
    *whole, _ = whole_shift(seen, known)
    knock = fine_shift(seen, known[0], 1.0, *whole)
    assert np.allclose([7 * knock.down, 7 * knock.right], [down / FINE, right / FINE], atol=0.15)


def test_what_a_network_adds_for_each_row_and_column_makes_no_match():
    random = np.random.default_rng(0)
    place = random.normal(0, 20, (7, 1, 32)) + random.normal(0, 20, (1, 7, 32))
    one, other = (as_map(grid(seed) / 2 + place) for seed in (1, 2))
    assert matches(one, other[None]).item() < 0.1


def test_references_are_bounded_and_keep_a_rare_view():
    lessons = [(grid(1), 0, "rare")] + [(grid(0, noise=0.2 + n / 1000), n % 2, str(n)) for n in range(40)]
    references = Scene.of(lessons).whole
    assert len(references) == MOST_REFERENCES
    assert references.is_fixed
    assert (references.lacks(grid(1)), references.lacks(grid(2))) == (False, True)


def test_a_scene_that_is_loaded_goes_on_as_the_one_that_was_saved():
    lessons = [Reference(grid(n % 3, noise=0.2 + n / 1000), n % 2, str(n)) for n in range(30)]
    kept = loaded = Scene()
    for lesson in lessons:
        kept, loaded = kept.taught(lesson), Scene.load(loaded.taught(lesson).save())
    assert np.array_equal(kept.whole.maps, loaded.whole.maps)
    assert [one[1:] for one in kept.whole] == [one[1:] for one in loaded.whole]


def test_labels_are_renumbered_when_one_goes_or_is_joined():
    scene = Scene.of((grid(label), label, str(label)) for label in range(3))
    assert [one[1:3] for one in scene.without_label(1).whole] == [(0, "0"), (1, "2")]
    assert [one[1:3] for one in scene.without_label(0, heir=2).whole] == [(1, "0"), (0, "1"), (1, "2")]
    assert [one.id for one in scene.without_lessons(["1"]).whole] == ["0", "2"]


def test_a_box_turns_about_the_middle_of_the_frame():
    """In a frame of 200 by 100, a centre 50 to the right of the middle comes to lie 50 below it."""
    box = moved({"left": 0.7, "top": 0.4, "right": 0.8, "bottom": 0.6}, Knock(0.1, 0, 90), aspect=2)
    assert box == pytest.approx({"left": 0.55, "top": 0.9, "right": 0.65, "bottom": 1.1, "angle": 90})
