"""From pixels to an embedding, as `edge_cl.backbones` goes."""

from typing import Any, cast

import numpy as np

from edge_cl.backbones.encoder import Encoder
from edge_cl.backbones.preprocessing.pixels import NormalisedPixels
from edge_cl.freezing.tensors import Tensor, placeholder, unit


def embed_picture(encoder: Encoder, with_grid: bool) -> tuple[Tensor, Any, Any]:
    """The input, the unit vector, and the grid as (cells, numbers) or None.

    An int8 model turns the least difference in its input into rounding noise throughout. So the pixels go through the
    very operations, in the very order, that they do in a learner.
    """
    step, model = cast(NormalisedPixels, encoder.preprocessing), encoder.model
    pixels = placeholder((1, step.settings.height, step.settings.width, 3), np.uint8)
    x: Any = (pixels if step.settings.channels == "rgb" else pixels @ step.mix) * step.gain[0, 0] - step.shift[0, 0]
    if step.channels_first:
        x = x.transpose(0, 3, 1, 2)
    if model.input_type.kind in "iu":
        scale, zero = model.input_quantisation or (1, 0)
        x = np.rint(x / scale + zero).clip(np.iinfo(model.input_type).min, np.iinfo(model.input_type).max)

    outputs: list[Any] = []
    for number, example in enumerate(encoder.run(pixels.value[0])):
        output: Any = Tensor("backbone", (x,), example, model.outputs[number])
        if quantisation := model.output_quantisations.get(number):
            output = (output - quantisation[1]) * quantisation[0]
        outputs.append(output)

    vector = unit(outputs[0].reshape(-1))
    if not (with_grid and encoder.grid):
        return pixels, vector, None
    return pixels, vector, encoder.grid(outputs[1]).reshape(-1, encoder.grid.shape[2])
