"""A sound file, played in real time as if it were the microphone."""

import numpy as np
import soundfile

from edge_cl.sources.config import WatchConfig
from edge_cl.sources.readers.base import BLOCKS_PER_SECOND, Block, Demand, Items, SourceError, beats


def recording(config: WatchConfig, demand: Demand) -> Items:
    try:
        with soundfile.SoundFile(config.place) as file:
            blocks = file.blocks(file.samplerate // BLOCKS_PER_SECOND, dtype="float32", always_2d=True)
            for _, block in zip(beats(lambda: BLOCKS_PER_SECOND, demand.stop), blocks, strict=False):
                yield Block(block.mean(axis=1), file.samplerate)
            yield Block(np.zeros(0, np.float32), file.samplerate)
    except soundfile.LibsndfileError as error:
        raise SourceError(f"The recording cannot be read: {error.error_string} Convert it to WAV.") from None
