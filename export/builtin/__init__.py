"""Internal: builds the catalogue's model folders from the publishers' weights, without PyTorch.

`models` describes each architecture once, in the operations of `network`. Carried out by `eager`, that description
gives the float reference output; by `onnx_writer` or `tflite_writer`, a model file.
"""
