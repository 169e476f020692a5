"""From pixels to an embedding, as `edge_cl.backbones` goes."""

from typing import Any, cast

import numpy as np

from edge_cl.backbones.encoder import Encoder
from edge_cl.backbones.preprocessing.pixels import NormalisedPixels
from edge_cl.freezing.tensors import Tensor, unit
from edge_cl.types import Views
from edge_cl.views import picture_views


def embed_pixels(encoder: Encoder, pixels: Any, with_grid: bool) -> Views:
    """The views, as tensors, of (height, width, 3) pixels at the backbone's size.

    An int8 model turns the least difference in its input into rounding noise throughout. So the pixels go through the
    very operations, in the very order, that they do in a learner.
    """
    step, model = cast(NormalisedPixels, encoder.preprocessing), encoder.model
    x: Any = pixels if step.settings.channels == "rgb" else pixels @ step.mix
    x = (x.transpose(2, 0, 1) if step.channels_first else x)[None]
    one_pixel = np.s_[:, :, :1, :1] if step.channels_first else np.s_[:, :1, :1]
    x = x * step.gain[one_pixel] - step.shift[one_pixel]
    if model.input_type.kind in "iu":
        scale, zero = model.input_quantisation or (1, 0)
        x = np.rint(x / scale + zero).clip(np.iinfo(model.input_type).min, np.iinfo(model.input_type).max)

    outputs: list[Any] = []
    for number, example in enumerate(encoder.run(np.zeros(pixels.shape, np.uint8))):
        output: Any = Tensor("backbone", (x,), example, model.outputs[number])
        if quantisation := model.output_quantisations.get(number):
            output = (output - quantisation[1]) * quantisation[0]
        outputs.append(output)

    vector = unit(outputs[0].ravel())
    return picture_views(vector, encoder.grid(outputs[1])) if with_grid and encoder.grid else Views(vector)
