"""The built-in backbones: where each comes from, and what its embeddings mean."""

from dataclasses import dataclass, field
from typing import Any

from edge_cl.backbones.base import Identity
from edge_cl.types import Kind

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
    pooling: str = ""
    preprocessing: dict[str, Any] = field(default_factory=dict)
    patch: int | None = None
    """A picture model that takes any size takes the multiples of this."""

    def identity(self, input_size: int) -> Identity:
        """What embeddings mean, given the input size that is wished for."""
        preprocessing = dict(self.preprocessing)
        if self.patch:
            preprocessing["height"] = preprocessing["width"] = self.patch * round(input_size / self.patch)
        return {
            "weights": f"{self.repository}@{self.revision}",
            "pooling": self.pooling,
            "preprocessing": preprocessing,
        }


_ENTRIES = (
    Entry(
        "dinov2-small",
        "picture",
        "The most accurate for pictures, above all from few lessons",
        licence="Apache-2.0",
        runtimes=("onnx", "tflite"),
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        files={"model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
        download_bytes=88_249_960,
        pooling="class token",
        preprocessing=_PICTURE,
        patch=14,
    ),
    Entry(
        "resnet18",
        "picture",
        "The lightest for pictures, for small boards",
        licence="Apache-2.0",
        runtimes=("onnx", "tflite"),
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        files={"model.safetensors": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
        download_bytes=46_807_446,
        pooling="mean of the last feature map",
        preprocessing={**_PICTURE, "height": 224, "width": 224},
    ),
    Entry(
        "whisper-tiny",
        "sound",
        "Everyday sounds and spoken words",
        licence="Apache-2.0",
        runtimes=("onnx", "tflite"),
        repository="openai/whisper-tiny",
        revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        files={"model.safetensors": "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"},
        download_bytes=151_061_672,
        pooling="centred mean and spread of block 2, weighted by loudness",
        preprocessing={"features": "whisper-log-mel-1"},
    ),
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
        pooling="mean of the tokens",
        preprocessing={"window": 256, "windows": 8},
    ),
    Entry("embedding", "vector", "Vectors from your own encoder"),
    Entry("table", "row", "Rows of numbers and categories, such as sensor readings"),
)

CATALOGUE = {entry.name: entry for entry in _ENTRIES}
