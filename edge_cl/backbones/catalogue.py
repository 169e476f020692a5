"""The built-in backbones: where each comes from, and what its embeddings mean."""

from dataclasses import dataclass, field, replace
from typing import Any

from edge_cl.backbones.base import Identity, with_views
from edge_cl.types import Kind

_PICTURE_STEPS = {"preprocessing": "pixels", "pooling": "none"}
_PICTURE = {
    "crop": None,  # what matters in a camera's frame is often at its edge
    "resample": "bicubic",
    "channels": "rgb",
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}


@dataclass(frozen=True)
class Entry:
    """A built-in backbone. Learners store `identity`, so what goes into it can never change."""

    name: str
    kind: Kind
    description: str
    licence: str = "MIT"
    runtimes: tuple[str, ...] = ()
    repository: str = ""
    revision: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """Each published file's SHA-256."""
    download_bytes: int = 0
    steps: dict[str, str] = field(default_factory=dict)
    """The manifest's: what runs before and after the model. `pooling` and `grid` say in words what comes of that."""
    pooling: str = ""
    grid: str = ""
    cells: int | None = None
    """A side of the grid, if that is the same at any input size."""
    precision: str = "int8"
    preprocessing: dict[str, Any] = field(default_factory=dict)
    patch: int | None = None
    """A picture model that takes any size takes the multiples of this."""
    least_size: int = 0
    further: "Entry | None" = None
    """A second model, which is built into the same folder, and whose vector is a further view."""
    other_languages: str = ""
    """For a model that reads English alone, the one to take instead."""

    def identity(self, input_size: int) -> Identity:
        """What embeddings mean, given the input size that is wished for."""
        preprocessing = dict(self.preprocessing)
        if self.patch:
            size = max(self.least_size, self.patch * round(input_size / self.patch))
            preprocessing["height"] = preprocessing["width"] = size
        weights = f"{self.repository}@{self.revision}"
        identity: Identity = {"weights": weights, "pooling": self.pooling, "preprocessing": preprocessing}
        if self.further:
            identity["further"] = self.further.identity(input_size)
        return with_views(identity, self.kind, self.grid)


_MOBILENET = Entry(
    "mobilenet-v3",
    "picture",
    "Fast, and the best for fixed cameras, shapes and dials",
    licence="Apache-2.0",
    runtimes=("onnx", "tflite"),
    repository="timm/mobilenetv3_large_100.ra_in1k",
    revision="96f46a1c52932f27492dff66c72378eb99b443a7",
    files={"model.safetensors": "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"},
    download_bytes=22_058_321,
    steps=_PICTURE_STEPS,
    pooling="mean of the last feature map",
    grid="last feature map of stride 16, averaged to 7 by 7",
    cells=7,
    precision="float",  # its depthwise layers' channels differ too much in range to share 8 bits
    preprocessing={**_PICTURE, "resample": "bilinear", "halve": True},
    patch=16,
    least_size=176,
)
_WHISPER = Entry(
    "whisper-tiny",
    "sound",
    "Sounds of about the length that was taught, for the learners that have it",
    licence="Apache-2.0",
    runtimes=("onnx", "tflite"),
    repository="openai/whisper-tiny",
    revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    files={"model.safetensors": "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"},
    download_bytes=151_061_672,
    steps={"preprocessing": "log_mel", "pooling": "mean_and_spread"},
    pooling="centred mean and spread of block 2, weighted by loudness",
    preprocessing={"features": "whisper-log-mel-1"},
)
_SPECTROGRAM = Entry(
    "spectrogram",
    "sound",
    "MobileNetV3 on a sound's spectrogram",
    licence=_MOBILENET.licence,
    repository=_MOBILENET.repository,
    revision=_MOBILENET.revision,
    files=_MOBILENET.files,
    download_bytes=_MOBILENET.download_bytes,
    steps={"preprocessing": "sound_picture", "pooling": "mean"},
    pooling="last feature map of stride 16, averaged over time by loudness",
    precision="float",
    preprocessing={"features": "grey-log-mel-1", "bands": 128, "mean": _PICTURE["mean"], "std": _PICTURE["std"]},
)

_ENTRIES = (
    _MOBILENET,
    replace(
        _MOBILENET,
        name="mobilenet-v3-small",
        description="The fastest for pictures: as good for fixed cameras, weaker on objects",
        repository="timm/mobilenetv3_small_100.lamb_in1k",
        revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        files={"model.safetensors": "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"},
        download_bytes=10_241_912,
        least_size=160,
    ),
    Entry(
        "dinov2-small",
        "picture",
        "Slower, and the best for kinds of objects from few photos",
        licence="Apache-2.0",
        runtimes=("onnx", "tflite"),
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        files={"model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
        download_bytes=88_249_960,
        steps=_PICTURE_STEPS,
        pooling="class token",
        grid="patch tokens after block 9, through the final norm",
        preprocessing=_PICTURE,
        patch=14,
    ),
    Entry(
        "resnet18",
        "picture",
        "An older network for pictures, for the learners that have it",
        licence="Apache-2.0",
        runtimes=("onnx", "tflite"),
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        files={"model.safetensors": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
        download_bytes=46_807_446,
        steps=_PICTURE_STEPS,
        pooling="mean of the last feature map",
        grid="feature map of stage 3",
        preprocessing={**_PICTURE, "height": 224, "width": 224},
    ),
    replace(
        _WHISPER,
        name="sound",
        description="Everyday sounds, machines and spoken words, of any length",
        download_bytes=_WHISPER.download_bytes + _MOBILENET.download_bytes,
        steps={"preprocessing": "log_mel_windows", "pooling": "mean_and_spread"},
        preprocessing={"features": "whisper-log-mel-windows-1"},
        further=_SPECTROGRAM,
    ),
    _WHISPER,
    Entry(
        "minilm",
        "text",
        "English sentences and short texts",
        licence="Apache-2.0",
        runtimes=("onnx",),
        repository="Xenova/all-MiniLM-L6-v2",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
        files={
            "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        },
        download_bytes=23_684_031,
        steps={"preprocessing": "wordpiece", "pooling": "mean"},
        pooling="mean of the tokens",
        preprocessing={"window": 256, "windows": 8},
        other_languages="minilm-multilingual",
    ),
    Entry(
        "minilm-multilingual",
        "text",
        "Sentences and short texts in fifty languages",
        licence="Apache-2.0",
        runtimes=("onnx",),
        repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        files={
            "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            "sentencepiece.bpe.model": "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
        },
        download_bytes=475_710_651,
        steps={"preprocessing": "sentencepiece", "pooling": "mean"},
        pooling="mean of the tokens",
        preprocessing={"window": 128, "windows": 16},
    ),
    Entry("embedding", "vector", "Vectors from your own encoder"),
    Entry("table", "row", "Rows of numbers and categories, such as sensor readings"),
    Entry("motion", "motion", "Windows of raw samples from an accelerometer or another sensor"),
)

CATALOGUE = {entry.name: entry for entry in _ENTRIES}
