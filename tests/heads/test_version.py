"""A stored log is replayed through the installed heads. If what they do changes, `VERSION` must too.

After a change, raise the version, and add its answers with `python -m tests.heads.test_version`.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from edge_cl.heads.memory.constants import EMBEDDINGS, ROWS
from edge_cl.heads.registry import HEADS, VERSION, make_head

PINNED = Path(__file__).with_name(f"version-{VERSION}.json")
CASES = [f"{name} {task} {form}" for name, task in HEADS for form in ("vectors", "rows")] + [
    "fade-memory classify grids"
]


def answers(case):
    """After a short stream that fills the slots and swaps its labels. `RandomState` is the same in every NumPy."""
    (name, task, form), rng = case.split(), np.random.RandomState(0)
    head = make_head(name, 6, task, form == "rows", **({"slots": 32} if name == "fade-memory" else {}))
    centres, layouts, found = rng.normal(size=(3, 6)), rng.normal(size=(3, 2, 2, 8)), []
    for step in range(60):
        x = centres[step % 3] + 0.6 * rng.normal(size=6)
        x = x if form == "rows" else (x / np.linalg.norm(x)).astype(np.float32)
        grid = (20 * (layouts[step % 3] + rng.normal(size=(2, 2, 8)))).astype(np.int8) if form == "grids" else None
        before = head.learn(x, (step + (step >= 45)) % 3 % (2 if task == "rank" else 3), grid)
        if step % 12 == 11:
            found += [*before.probabilities, *(number for number in before[1:4] if number is not None)]
    return [round(float(number), 4) for number in found]


def constants():
    return [asdict(EMBEDDINGS), asdict(ROWS)]


@pytest.mark.parametrize("case", CASES)
def test_the_heads_answer_as_this_version_always_has(case):
    assert answers(case) == pytest.approx(json.loads(PINNED.read_text())[case], abs=2e-3)


def test_the_constants_are_those_of_this_version():
    assert constants() == json.loads(PINNED.read_text())["constants"]


if __name__ == "__main__":
    pinned = json.dumps({"constants": constants()} | {case: answers(case) for case in CASES})
    with PINNED.open("x") as file:
        file.write(re.sub(r'\], "', '],\n "', pinned) + "\n")
