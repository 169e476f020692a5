"""Every operation, in each format, against NumPy."""

import numpy as np
import onnx
import pytest

from edge_cl.freezing import onnx_file, tflite_file
from edge_cl.freezing.tensors import placeholder, unit
from edge_cl.heads.arrays import largest, take
from tests.freezing.running import open_frozen

RANDOM = np.random.default_rng(0)
X, MATRIX = RANDOM.normal(size=(6, 4)).astype(np.float32), RANDOM.normal(size=(4, 5))
BYTES = RANDOM.integers(-127, 128, (24, 2, 3), np.int8)
CASES = {
    "arithmetic": lambda x: (2 - x) / (np.square(x) + 1) + -abs(x),
    "functions": lambda x: np.log(np.exp(x) + np.sqrt(abs(x)) ** 3) + np.rint(3 * x),
    "angles": lambda x: np.arctan2(np.rint(x[:3]) + 0.0, np.rint(x[3:]) + 0.0),
    "comparisons": lambda x: 1.0 * (x > 0) * (x <= 1) + 2 * (x < -1) + 4 * (x >= 1),
    "bounds": lambda x: x.clip(-0.5, MATRIX[:, 0] ** 2),
    "matrices": lambda x: MATRIX.T @ x.T @ (x @ MATRIX),
    "vectors": lambda x: (x @ MATRIX[:, 0]) @ x * (x[0] @ x[1]),
    "batches": lambda x: MATRIX[:2, :3] @ x.reshape(3, 2, 4).transpose(1, 0, 2),
    "slices": lambda x: x[-4:][:3, 1:] + x[-1, :3] + x[:3, 2][:, None],
    "reductions": lambda x: x.sum(0) * x.max(axis=-1, keepdims=True) - x.min() + x.mean(axis=1)[:, None],
    "two axes": lambda x: x.reshape(2, 3, 4).mean(axis=(-3, -2), keepdims=True),
    "lengths": lambda x: x / np.sqrt(np.einsum("...i,...i->...", x, x))[..., None] + x[..., :1],
    "a number": lambda x: x.sum().max() * 2,
    "concatenate": lambda x: np.concatenate([np.ones((6, 1)), x[:, 2:]], axis=1),
    "where": lambda x: np.where(x > 0, x, 7),
    "unit": lambda x: unit(1e30 * x[0]),
    "take": lambda x: take(BYTES, largest(x.reshape(-1), 5)).astype(np.float32).sum(axis=0),
    "argmax": lambda x: take(x, x[:, 1].argmax()) + take(MATRIX[0], x[0].argmax()),
}


def test_code_that_branches_on_the_sample_cannot_be_traced():
    with pytest.raises(TypeError, match="cannot branch"):
        max(placeholder((3,)).sum(), 1.0)


@pytest.mark.parametrize(("name", "writer"), [("file.onnx", onnx_file), ("file.tflite", tflite_file)], ids=[0, 1])
def test_a_file_computes_what_numpy_does(tmp_path, name, writer):
    x = placeholder((1, 6, 4)).reshape(6, 4)
    outputs = {case: function(x) for case, function in CASES.items()}
    (tmp_path / name).write_bytes(writer.write(outputs, {"labels": ["tür", "门"]}, None))
    run, metadata = open_frozen(tmp_path / name)
    assert metadata == {"labels": ["tür", "门"]}
    for (case, function), actual in zip(CASES.items(), run(X), strict=True):
        expected = function(X)
        assert (outputs[case].shape, actual.shape) == (expected.shape, expected.shape or (1,))
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, err_msg=case)
    if writer is onnx_file:
        onnx.checker.check_model(tmp_path / name, full_check=True)
