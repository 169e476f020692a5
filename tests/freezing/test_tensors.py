"""Every operation, in each format, against NumPy."""

import numpy as np
import onnx
import pytest
from scipy import special

from edge_cl.freezing import onnx_file, tflite_file
from edge_cl.freezing.tensors import concatenate, placeholder, softmax, take, unit, where
from tests.freezing.running import open_frozen

RANDOM = np.random.default_rng(0)
X, MATRIX = RANDOM.normal(size=(6, 4)).astype(np.float32), RANDOM.normal(size=(4, 5))
BYTES = RANDOM.integers(-127, 128, (24, 2, 3), np.int8)
AS_NUMPY = {
    "arithmetic": lambda x: (2 - x) / (x * x + 1) + -abs(x),
    "functions": lambda x: np.log(np.exp(x) + np.sqrt(abs(x)) ** 3) + np.rint(3 * x),
    "comparisons": lambda x: 1.0 * (x > 0) * (x <= 1) + 2 * (x < -1) + 4 * (x >= 1),
    "bounds": lambda x: x.clip(-0.5, MATRIX[:, 0] ** 2),
    "matrices": lambda x: MATRIX.T @ x.T @ (x @ MATRIX),
    "vectors": lambda x: (x @ MATRIX[:, 0]) @ x,
    "batches": lambda x: MATRIX[:2, :3] @ x.reshape(3, 2, 4).transpose(1, 0, 2),
    "rows": lambda x: x[-4:][:3],
}
CASES = {name: (function, function(X)) for name, function in AS_NUMPY.items()} | {
    "reductions": (lambda x: x.sum(0) * x.max() - x.min(0), X.sum(0) * X.max(1)[:, None] - X.min(0)),
    "concatenate": (lambda x: concatenate([5], x.reshape(-1)[2:4]), np.r_[5, X[0, 2:]]),
    "where": (lambda x: where(x > 0, x, 7), np.where(X > 0, X, 7)),
    "softmax": (lambda x: softmax(100 * x), special.softmax(100 * X, axis=1)),
    "unit": (lambda x: unit(1e30 * x), X / np.linalg.norm(X, axis=1)[:, None]),
    "take": (lambda x: take(BYTES, x.reshape(-1).places_of_largest(5)), BYTES[(-X.ravel()).argsort()[:5]]),
}


@pytest.mark.parametrize(("name", "writer"), [("file.onnx", onnx_file), ("file.tflite", tflite_file)], ids=[0, 1])
def test_a_file_computes_what_numpy_does(tmp_path, name, writer):
    x = placeholder((1, 6, 4)).reshape(6, 4)
    outputs = {case: function(x) for case, (function, _) in CASES.items()}
    (tmp_path / name).write_bytes(writer.write(outputs, {"labels": ["tür", "门"]}, None))
    run, metadata = open_frozen(tmp_path / name)
    assert metadata == {"labels": ["tür", "门"]}
    for (case, (_, expected)), actual in zip(CASES.items(), run(X), strict=True):
        assert actual.shape == outputs[case].shape == expected.shape
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=case)
    if writer is onnx_file:
        onnx.checker.check_model(tmp_path / name, full_check=True)
