"""Internal: turns the user's own picture model into a model folder. See docs/export.md.

A *source* (`from_torch`, `from_onnx`, `from_tflite`) can embed a picture and give graphs. `pipeline` writes those
graphs and keeps them only if they agree with the source.
"""
