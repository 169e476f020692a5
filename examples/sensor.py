"""Follow a gas sensor that drifts, from raw rows: any scale, a text column, and readings that go missing.

    python examples/sensor.py [ROWS.csv]

The file has a header, and the true value in its last column. Without it the rows are simulated.
"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from edge_cl import InputError, Learner

Readings = Iterator[tuple[dict[str, Any], Any]]


def simulated() -> Readings:
    """Over 2,000 hours the sensor loses half of its response."""
    chance = random.Random(0)
    for hour in range(2000):
        gas, warmth, fan = chance.uniform(0, 10), chance.gauss(20, 3), chance.choice(["on", "off"])
        ohms = 50_000 + 3_000 * (1 - hour / 4000) * gas + 400 * warmth - 2_000 * (fan == "on") + chance.gauss(0, 200)
        yield {"ohms": ohms, "warmth": None if chance.random() < 0.05 else warmth, "fan": fan}, gas


def from_file(path: Path) -> Readings:
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            truth = row.popitem()[1]
            yield row, truth


errors: list[float] = []
with Learner(backbone="table", task="regress") as sensor:
    for row, truth in from_file(Path(sys.argv[1])) if sys.argv[1:] else simulated():
        try:
            guess = sensor.predict(row, remember=False).value
            sensor.learn(row, truth)
        except InputError as error:
            print("Skipped a row:", error)
            continue
        if guess is not None:
            errors.append(abs(guess - float(truth)))

quarter = max(len(errors) // 4, 1)
for start in range(0, len(errors), quarter + 1):
    part = errors[start : start + quarter + 1]
    print(f"Up to row {start + len(part) + 1}: mean error {mean(part):.3g}")
