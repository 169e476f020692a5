"""Pictures: resize and normalise."""

import numpy as np

from edge_cl.backbones.folder import Folder, Graph, PictureSettings
from edge_cl.backbones.preprocessing import Piece, Preprocessing
from edge_cl.kinds.picture.decoding import Pixels, read_picture
from edge_cl.types import Matrix, Sample

_MIXES = {"rgb": np.eye(3), "bgr": np.eye(3)[::-1], "grey": np.array([[0.299], [0.587], [0.114]])}


class NormalisedPixels(Preprocessing):
    """The model is fed `(pixels @ mix) * gain - shift`."""

    def __init__(self, folder: Folder, graph: Graph) -> None:
        super().__init__(folder, graph)
        self.settings = settings = PictureSettings.model_validate(folder.identity["preprocessing"])
        self.mix = _MIXES[settings.channels].astype(np.float32)
        # As large as the picture, and in the model's layout: NumPy is several times slower at repeating three numbers.
        shape = settings.height, settings.width, self.mix.shape[1]
        self.gain, self.shift = (
            np.ascontiguousarray(self._as_map(np.full(shape, values, np.float32))[0])
            for values in (1 / (255 * np.array(settings.std)), np.divide(settings.mean, settings.std))
        )

    def read(self, sample: Sample) -> Pixels:
        settings = self.settings
        size = settings.height, settings.width
        return read_picture(sample, *size, settings.crop, settings.resample, settings.halve)

    def pieces(self, decoded: Pixels) -> list[Piece]:
        return [Piece(decoded)]

    def inputs(self, values: Pixels) -> list[Matrix]:
        mixed = values if self.settings.channels == "rgb" else values.astype(np.float32) @ self.mix
        planes = self._as_map(mixed)[0].astype(np.float32, order="C")
        planes *= self.gain
        planes -= self.shift
        return [planes]


STEP = NormalisedPixels
