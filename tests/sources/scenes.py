"""Drawn scenes, and a learner of them that needs no model."""

from io import BytesIO

import numpy as np
from PIL import Image

from edge_cl import Learner
from edge_cl.inputs.pictures import read_picture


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


class PixelLearner(Learner):
    """Its embedding is the picture's own pixels."""

    kind = "picture"

    def __init__(self):
        super().__init__(backbone="embedding", unknown_threshold=0.9)

    def learn(self, sample, label):
        return super().learn(_pixels(sample), label)

    def predict(self, sample, remember=True):
        return super().predict(_pixels(sample), remember)


def _pixels(sample):
    return read_picture(sample, 6, 8).ravel() - 127.5
