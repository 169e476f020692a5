"""Pictures: resize, normalise, run."""

import numpy as np

from edge_cl.backbones.encoders import Encoder
from edge_cl.backbones.folder import Folder, Graph, PicturePreprocessing
from edge_cl.backbones.runtimes.base import Model
from edge_cl.inputs.pictures import Pixels, read_picture
from edge_cl.types import Sample, Vector

_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


class PictureEncoder(Encoder):
    def __init__(self, model: Model, folder: Folder, graph: Graph) -> None:
        super().__init__(model, folder, graph)
        self._settings = settings = PicturePreprocessing.model_validate(folder.manifest.identity["preprocessing"])
        # As large as the picture: NumPy is several times slower at repeating three numbers.
        shape = settings.height, settings.width, 1 if settings.channels == "grey" else 3
        self._gain = np.full(shape, 1 / (255 * np.array(settings.std)), np.float32)
        self._shift = np.full(shape, np.divide(settings.mean, settings.std), np.float32)

    def encode(self, sample: Sample) -> Vector:
        settings = self._settings
        return self.run(read_picture(sample, settings.height, settings.width, settings.crop, settings.resample))

    def run(self, prepared: Pixels) -> Vector:
        values = (prepared[:, :, ::-1] if self._settings.channels == "bgr" else prepared).astype(np.float32)
        if self._settings.channels == "grey":
            values = values @ _LUMA
        return self._run_map(values * self._gain - self._shift).ravel()
