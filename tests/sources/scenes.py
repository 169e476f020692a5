"""Drawn scenes, a backbone for them that needs no model, and a watch on a clock that the tests turn."""

from contextlib import contextmanager
from io import BytesIO

import numpy as np
from PIL import Image

from edge_cl import Learner
from edge_cl.backbones.base import Backbone
from edge_cl.kinds.picture.decoding import read_picture
from edge_cl.sources.config import WatchConfig
from edge_cl.sources.learners import LocalLearner
from edge_cl.sources.teaching import Teacher
from edge_cl.sources.timeline import Choice, reading
from edge_cl.sources.watch import Watch

OPEN, CLOSED, STRANGE, PERSON = 1, 2, 3, 4


def scene(seed, noise_seed=0, brightness=1.0, patch=None):
    """A JPEG of coloured blocks with sensor noise. `patch` paints the top left corner."""
    blocks = np.random.default_rng(seed).uniform(30, 225, (6, 8, 3))
    if patch is not None:
        blocks[:2, :2] = patch
    pixels = brightness * blocks.repeat(24, 0).repeat(24, 1)
    pixels += np.random.default_rng(noise_seed).normal(0, 4, pixels.shape)
    file = BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG")
    return file.getvalue()


def side_by_side(*seeds):
    both = np.hstack([np.asarray(Image.open(BytesIO(scene(seed)))) for seed in seeds])
    Image.fromarray(both).save(file := BytesIO(), "JPEG", quality=95)
    return file.getvalue()


class Pixels(Backbone):
    """Its embedding is the picture's own pixels."""

    name, kind = "embedding", "picture"

    def __init__(self):
        self.identity, self.calls = {"pixels": 1}, 0

    def embed(self, sample):
        self.calls += 1
        values = (read_picture(sample, 6, 8).ravel() - 127.5).astype(np.float32)
        return values / np.linalg.norm(values)


class Lender:
    """Lends watches the learners that it is given, and counts that."""

    def __init__(self, **learners):
        self.learners, self.loans = learners, 0

    def exists(self, name):
        return True

    def ensure(self, name, settings):
        pass

    @contextmanager
    def borrow(self, name):
        self.loans += 1
        yield LocalLearner(self.learners[name])

    def changed(self, name, verb, result=None):
        pass


def overview(folder, limit=5_000, points=500, **which):
    with reading(folder / "door.db", Choice(**which)) as timeline:
        return timeline.overview(limit, points)


class Rig:
    def __init__(self, folder):
        self.folder, self.now, self.watch = folder, 0.0, None
        self.learner = Learner(folder / "door.db", "embedding", unknown_threshold=0.9, min_confidence=0)
        self.learner.learn(scene(OPEN), "open")
        self.learner.learn(scene(CLOSED), "closed")

    def __call__(self, source="http://camera/", **keys):
        """Start the watch, or start it again."""
        if self.watch:
            self.watch.close()
        self.lender, self.told = Lender(door=self.learner), []
        self.watch = Watch("door", WatchConfig(source=source, **keys), self.lender, self.folder, lambda: self.now)
        self.watch.open()
        self.watch.listeners.append(lambda state: self.told.append(state.label if state.available else "unavailable"))
        self.teacher = Teacher(self.watch)
        return self

    def show(self, *frames):
        for frame in frames:
            self.now += 0.5
            self.watch.see(scene(frame, int(2 * self.now)) if isinstance(frame, int) else frame)
            self.watch.tick()
        return self.watch.state

    def change(self, verb, *arguments, **keywords):
        """Change the learner as a request to the server would."""
        getattr(self.learner, verb)(*arguments, **keywords)
        self.watch.hear(verb)
        self.watch.tick()
        return self.watch.state

    def spans(self, **which):
        return overview(self.folder, **which).spans

    def close(self):
        if self.watch:
            self.watch.close()
        self.learner.close()
