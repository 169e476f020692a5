"""Internal: weights become a model folder. It installs as `edge_cl_export`, and imports nothing from `edge_cl`."""

import os

# Here, so that it comes before every route to onnxruntime and the hub's client, also those through other libraries.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
