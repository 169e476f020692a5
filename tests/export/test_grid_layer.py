"""Where an exported model's grid is taken."""

import pytest

from edge_cl_export.custom.grid import Operation, Places, between_blocks, first_with_places
from edge_cl_export.custom.source import Preprocessing


def test_it_is_the_end_of_the_block_three_quarters_in():
    makers = {}
    for block in range(1, 9):
        before = f"out{block - 1}"
        makers[f"first{block}"] = Operation([before], True)
        makers[f"second{block}"] = Operation([f"first{block}"], True)
        makers[f"sum{block}"] = Operation([f"second{block}", before], False)
        makers[f"out{block}"] = Operation([f"sum{block}"], False)
    makers["classifier"] = Operation(["out8"], True)
    found = between_blocks("out8", makers)
    assert found[:2] == ["out6", "sum6"]
    assert set(found) == {f"{part}{block}" for part in ("sum", "out") for block in range(1, 9)}


@pytest.mark.parametrize(
    ("size", "shape", "places"),
    [
        ((224, 224), (1, 256, 14, 14), Places(14, 14, 256, channels_first=True)),
        ((224, 224), (1, 14, 14, 384), Places(14, 14, 384)),
        ((240, 320), (1, 96, 15, 20), Places(15, 20, 96, channels_first=True)),
        ((112, 112), (1, 65, 384), Places(8, 8, 384)),
        ((224, 336), (1, 16 * 24 + 5, 384), Places(16, 24, 384)),
        ((224, 224), (1, 512, 1, 1), None),
        ((224, 224), (1, 512), None),
        ((224, 224), (1, 77, 512), None),
    ],
)
def test_a_tensors_places_follow_from_its_shape(size, shape, places):
    found = first_with_places([("x", shape)], Preprocessing(*size, "rgb", [0], [1]), channels_first=True)
    assert found == (places and ("x", places))
