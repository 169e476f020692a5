"""Runs a frozen file as docs/freeze.md shows, with nothing of edge-cl."""

import json
import zipfile

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from PIL import Image


def open_frozen(path):
    """Its function from one input to the list of its outputs, in the file's order, and its metadata."""
    if path.suffix == ".onnx":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
        return (lambda values: session.run(None, {"input": values[None]})), metadata
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()

    def run(values):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values[None])
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]

    with zipfile.ZipFile(path) as archive:
        return run, json.loads(archive.read("metadata.json"))


def as_frigate_resizes(path):
    """OpenCV's linear resize reads four pixels for each that it makes, however much it shrinks. So does this."""
    picture = Image.open(path).convert("RGB")
    mapping = picture.width / 224, 0, 0, 0, picture.height / 224, 0
    return np.asarray(picture.transform((224, 224), Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR))


def as_frigate_reads(folder, scores):
    """The label that Frigate reports for the first output, or None if its default threshold is not reached."""
    labels, shares = (folder / "labelmap.txt").read_text().splitlines(), np.divide(scores, np.sum(scores))
    return labels[shares.argmax()] if round(shares.max(), 2) >= 0.8 else None
