"""Which appliance beeped? Three examples of each, a new appliance later, and a scan of a long recording.

    python examples/sounds.py [FOLDER [SOUND ...]]

FOLDER has a sub-folder of recordings for each appliance. Without it the beeps are synthesised.
The first run downloads the sound model.
"""

import sys
from pathlib import Path

import numpy as np

from edge_cl import Learner

RATE = 16_000
# The pitch in hertz, and the beeps in a second.
APPLIANCES = {"microwave": (2000, 2), "washing machine": (700, 4), "smoke alarm": (3200, 8)}
rng = np.random.default_rng(0)


def microphone(appliance: str) -> tuple[np.ndarray, int]:
    """A second and a half of beeping in a quiet room, a little differently each time."""
    pitch, pace = APPLIANCES[appliance]
    time = np.arange(RATE * 3 // 2) / RATE + rng.random()
    beeps = np.sin(2 * np.pi * pitch * rng.uniform(0.99, 1.01) * time) * (time * pace % 1 < 0.5)
    return rng.uniform(0.2, 0.4) * beeps + rng.normal(0, 0.005, len(time)), RATE


def with_beeps(kitchen: Learner) -> None:
    for appliance in ["microwave", "washing machine"] * 3:
        kitchen.learn(microphone(appliance), appliance)

    # A label can come at any time. This one must never fade or be taught away.
    for _ in range(3):
        kitchen.learn(microphone("smoke alarm"), "smoke alarm")
    kitchen.protect("smoke alarm")

    for appliance in APPLIANCES:
        print(f"{appliance} -> {kitchen.predict(microphone(appliance)).label or 'not sure'}")
    print("silence ->", kitchen.predict((np.zeros(RATE), RATE)).label or "not sure")

    room = rng.normal(0, 0.005, 60 * RATE)
    evening = np.concatenate([room, microphone("microwave")[0], room, microphone("washing machine")[0], room])
    for span in kitchen.scan((evening, RATE)):
        print(f"{span.label} after {span.start / 60:.0f} min")


def with_files(kitchen: Learner, folder: Path, sounds: list[str]) -> None:
    imported = kitchen.learn_many((path, path.parent.name) for path in sorted(folder.glob("*/*")))
    print(f"Learned {kitchen.labels}, and skipped {len(imported.skipped)}.")
    for sound in sounds:
        print(f"{sound} -> {kitchen.predict(sound).label or 'not sure'}")


with Learner(backbone="sound") as learner:
    if sys.argv[1:]:
        with_files(learner, Path(sys.argv[1]), sys.argv[2:])
    else:
        with_beeps(learner)
