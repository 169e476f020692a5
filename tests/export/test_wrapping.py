import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from onnx import helper, numpy_helper
from onnxruntime import quantization

from edge_cl import Learner
from edge_cl.backbones import open_backbone
from edge_cl.cli import main
from edge_cl.devices import load_profile
from edge_cl_export.custom import from_onnx
from edge_cl_export.custom.pipeline import compare
from tests.export.classifiers import (
    CLASSES,
    FEATURES,
    HEIGHT,
    KERNEL,
    ONNX_ENDINGS,
    WIDTH,
    features,
    write_onnx,
    write_tflite,
)

PICTURE = np.kron(np.random.default_rng(1).integers(0, 256, (2, 3, 3)), np.ones((8, 8, 1))).astype(np.uint8)
SCALED = PICTURE / 127.5 - 1
SIGNED = "--pixels=-1..1"


def backbone(result):
    assert "error" not in result, result
    return open_backbone(result["folder"], load_profile("desktop"))


def embed(result):
    return backbone(result).embed(PICTURE).vector


def check_grid(result, tolerance):
    def cells(places):
        means = places.reshape(8, 2, 8, 3, FEATURES).mean(axis=(1, 3))
        return means / np.linalg.norm(means, axis=2, keepdims=True)

    expected = cells(np.maximum(SCALED @ KERNEL.T, 0))
    np.testing.assert_allclose(cells(backbone(result).places(PICTURE)), expected, atol=tolerance)


@pytest.fixture
def classifier(tmp_path):
    return write_onnx(tmp_path / "classifier.onnx")


@pytest.mark.parametrize(("ending", "opset"), list(zip(ONNX_ENDINGS, [11, 13, 17, 18, 21], strict=True)))
def test_an_onnx_file_is_cut_before_its_classifier(export, tmp_path, ending, opset):
    result = export(write_onnx(tmp_path / "a.onnx", ending, opset), SIGNED)
    np.testing.assert_allclose(embed(result), features(SCALED), atol=1e-5)
    check_grid(result, 0.02)


@pytest.mark.parametrize("pooled", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int8])
def test_a_tflite_file_is_cut_before_its_classifier(export, tmp_path, dtype, pooled):
    is_float = dtype == np.float32
    result = export(write_tflite(tmp_path / "a.tflite", dtype, pooled), *[SIGNED] * is_float)
    np.testing.assert_allclose(embed(result), features(SCALED), atol=1e-5 if is_float else 0.02)
    check_grid(result, 0.02 if is_float else 0.1)
    assert result["graphs"][0]["precision"] == ("float" if is_float else "int8")


@pytest.mark.parametrize("style", ["QDQ", "QOperator", "dynamic"])
def test_a_quantised_onnx_file_gives_real_numbers(export, tmp_path, style):
    source, quantised = write_onnx(tmp_path / "float.onnx", "matmul"), tmp_path / "int8.onnx"
    if style == "dynamic":
        quantization.quantize_dynamic(source, quantised, op_types_to_quantize=["MatMul"])
    else:
        feeds = iter([{"picture": np.float32(sign * SCALED).transpose(2, 0, 1)[None]} for sign in (-1.5, 1.5)])
        reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
        quantization.quantize_static(source, quantised, reader, quantization.QuantFormat[style])
    result = export(quantised, SIGNED)
    np.testing.assert_allclose(embed(result), features(SCALED), atol=0.02)
    check_grid(result, 0.1)


def test_int8_is_calibrated_on_the_readable_photos(export, classifier, photos):
    assert "--calibrate" in export(classifier, SIGNED, "--int8")["message"]
    result = export(classifier, SIGNED, "--int8", "--calibrate", photos)
    assert 1e-5 < np.abs(embed(result) - features(SCALED)).max() < 0.02
    assert result["pictures_checked"] == 5


def test_an_exported_file_can_be_exported_again_in_int8(export, classifier, photos, tmp_path):
    first = Path(export(classifier, SIGNED, folder=tmp_path / "float")["folder"])
    result = export(first / "model.onnx", SIGNED, "--int8", "--calibrate", photos)
    np.testing.assert_allclose(embed(result), features(SCALED), atol=0.02)


def test_first_layers_that_int8_would_ruin_stay_in_float(export, classifier, photos):
    """The first adds a huge offset, beside which 256 steps cannot show the picture, and the second takes it away."""
    model, source = onnx.load(classifier), "picture"
    for number, offset in enumerate([1000, -1000, *[0] * 9]):
        widths = (100 if number > 3 else 3), (100 if 2 < number < 10 else 3)
        weights = {f"w{number}": np.eye(*widths[::-1])[..., None, None], f"b{number}": np.full(widths[1], offset)}
        model.graph.initializer.extend(numpy_helper.from_array(np.float32(x), name) for name, x in weights.items())
        model.graph.node.insert(number, helper.make_node("Conv", [source, *weights], [source := f"x{number}"]))
    model.graph.node[11].input[0] = source
    onnx.save(model, classifier)
    result = export(classifier, SIGNED, "--int8", "--calibrate", photos)
    assert 1e-5 < np.abs(embed(result) - features(SCALED)).max() < 0.02


@pytest.mark.parametrize(
    ("options", "scaled"),
    [
        (["--pixels", "0..255"], PICTURE),
        (["--pixels", "imagenet"], (PICTURE - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]),
        (["--pixels", "0.1,0.5,0.9/0.5", "--channels", "bgr"], (PICTURE[..., ::-1] / 255 - [0.1, 0.5, 0.9]) / 0.5),
    ],
)
def test_pixels_reach_the_model_as_it_was_trained(export, tmp_path, options, scaled):
    model = write_onnx(tmp_path / "a.onnx", shape=(1, "height", "width", 3), channels_last=True)
    result = export(model, "--size", f"{WIDTH}x{HEIGHT}", *options)
    np.testing.assert_allclose(embed(result), features(scaled), atol=1e-5)


@pytest.mark.parametrize(
    ("file", "layer", "dimension"),
    [("a.onnx", "output", CLASSES), ("a.onnx", "Conv0", FEATURES), ("a.tflite", "logits", CLASSES)],
)
def test_another_layer_can_be_named(export, tmp_path, file, layer, dimension):
    model = (write_onnx if file == "a.onnx" else write_tflite)(tmp_path / file)
    assert len(embed(export(model, SIGNED, "--layer", layer))) == dimension


def test_the_folder_states_its_licence_and_holds_no_path(export, classifier, tmp_path):
    folder = Path(export(classifier, SIGNED, "--licence", "MIT")["folder"])
    assert json.loads((folder / "model.json").read_text())["licence"] == "MIT"
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in folder.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Add --pixels"),
        (["--pixels", "0.5/0"], "MEAN/STD"),
        (["--pixels", "nan/1"], "MEAN/STD"),
        (["--pixels", "0,0/1"], "one a channel"),
        ([SIGNED, "--size", "64"], "takes 24x16 pixels only"),
        ([SIGNED, "--size", "big"], "8 to 2048 pixels"),
        ([SIGNED, "--channels", "grey"], "takes 3 channels"),
        ([SIGNED, "--layer", "fc"], "Its last ones are Conv0, Relu1"),
        ([SIGNED, "--runtime", "tflite"], "keeps its runtime"),
        ([SIGNED, "--calibrate", "no-such-folder"], "no-such-folder"),
    ],
)
def test_a_wrong_option_is_explained_and_nothing_is_written(export, classifier, tmp_path, options, message):
    assert message in export(classifier, *options)["message"]
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs.github.com/spec/v1\n"])
@pytest.mark.parametrize("name", ["a.onnx", "a.tflite"])
def test_a_file_that_is_no_model_is_refused(export, tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert name in export(tmp_path / name, SIGNED)["message"]


@pytest.mark.parametrize(("operator", "message"), [("FlexErf", "op FlexErf. Convert"), ("edgetpu-custom-op", "Coral")])
def test_a_tflite_file_that_needs_more_than_litert_is_explained(export, tmp_path, operator, message):
    model = flatbuffer_utils.read_model(str(path := write_tflite(tmp_path / "a.tflite")))
    model.operatorCodes[0] = schema.OperatorCodeT(schema.BuiltinOperator.CUSTOM, operator)
    flatbuffer_utils.write_model(model, str(path))
    assert message in export(path, SIGNED)["message"]


@pytest.mark.parametrize("arguments", [["door"], ["door", "door.onnx"]])
def test_a_learners_name_is_pointed_to_freeze(home, capsys, arguments):
    home.mkdir()
    Learner(home / "door.db", backbone="embedding").close()
    with pytest.raises(SystemExit):
        main(["export", *arguments])
    assert "edge-cl freeze door door.onnx" in capsys.readouterr().err


def test_an_existing_folder_is_left_alone(export, classifier):
    first = export(classifier, SIGNED)
    assert "already exists" in export(classifier, "--pixels", "0..1")["message"]
    np.testing.assert_allclose(embed(first), features(SCALED), atol=1e-5)


@pytest.mark.parametrize(("error", "message"), [(0.2, "cosine to the source is 0.99"), (5, "is refused")])
def test_a_conversion_that_disagrees_is_refused(export, classifier, tmp_path, monkeypatch, error, message):
    cut = from_onnx.OnnxFile._cut

    def cut_badly(self):
        model = cut(self)
        kernel = numpy_helper.to_array(model.graph.initializer[0]).copy()
        kernel[::2] *= 1 + error
        model.graph.initializer[0].raw_data = kernel.tobytes()
        return model

    monkeypatch.setattr(from_onnx.OnnxFile, "_cut", cut_badly)
    assert message in export(classifier, SIGNED)["message"]
    assert not list(tmp_path.glob("out/*"))


def test_a_constant_output_is_refused_despite_its_high_cosine():
    expected = 1 + 0.02 * np.random.default_rng(0).normal(size=(8, 64))
    with pytest.raises(ValueError, match="differences between pictures"):
        compare(np.ones((8, 64)), expected, "int8")


@pytest.mark.parametrize(("runtime", "extra"), [("onnx", "export"), ("tflite", "export-tflite")])
def test_missing_tools_explain_their_install(export, monkeypatch, runtime, extra):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert f"pip install '.[{extra}]'" in export("microsoft/resnet-50", "--runtime", runtime)["message"]
