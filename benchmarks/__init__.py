"""Measurements, each run from the project's root as `python -m benchmarks.NAME`, on one thread."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
