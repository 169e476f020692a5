"""Tell gestures apart from an accelerometer's raw samples, with no signal processing of your own.

    python examples/motion.py [FOLDER RECORDING.csv...]

The folder has one sub-folder of CSV recordings for each gesture. Without it the recordings are simulated.
"""

import sys
from pathlib import Path

import numpy as np

from edge_cl import Learner

random = np.random.default_rng(0)


def simulated(gesture: str) -> np.ndarray:
    """One to two seconds at 50 Hz, as (samples, channels), never twice the same."""
    time = np.linspace(0, 1, random.integers(50, 100))
    turn, rest = 2 * np.pi * time, 0 * time
    paths = {
        "circle": (np.cos(turn), np.sin(turn), rest),
        "shake": (2 * np.sin(6 * turn), rest, rest),
        "lift": (rest, rest, np.sin(turn)),
        "drop": (rest, 9 * (time > 0.8), -3 * (time < 0.8)),
    }
    gravity = [0, 0, 9.8]
    return random.uniform(2.5, 3.5) * np.transpose(paths[gesture]) + gravity + random.normal(0, 0.2, (len(time), 3))


with Learner(backbone="motion") as wand:
    if sys.argv[1:]:
        wand.learn_many((path, path.parent.name) for path in sorted(Path(sys.argv[1]).glob("*/*.csv")))
        questions = {name: name for name in sys.argv[2:]}
    else:
        wand.learn_many((simulated(gesture), gesture) for gesture in ("circle", "shake", "lift") for _ in range(10))
        questions = {gesture: simulated(gesture) for gesture in ("circle", "shake", "lift", "drop")}
    print("Learned", wand.labels)
    for name, window in questions.items():
        print(name, "->", wand.predict(window).label or "not sure")
