"""The flags and the data files of --quantize, and `verify` of quantized exports."""

import os
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
import tf2onnx_cpp
from harness.converter import run
from harness.exports import OnnxGraph, export_refusal
from harness.graphs import floats
from harness.onnx_networks import resnet18
from harness.quantizing import Quantized, try_quantizing
from onnx import numpy_helper
from onnxruntime import quantization
from tf2onnx_cpp.verification.calibration import measure

IMAGES = floats(6, 3, 8, 8) * np.arange(1, 7, dtype=np.float32).reshape(-1, 1, 1, 1)


def small_network(batch=1):
    graph = OnnxGraph()
    x = graph.input(IMAGES[:1], [batch, 3, 8, 8], "image")
    x = graph.add("Conv", x, floats(16, 3, 3, 3) / 5, name="first", outputs=["middle"])
    graph.add("Conv", graph.add("Relu", x), floats(8, 16, 3, 3) / 12, name="last", outputs=["y"])
    return graph.save("y")


def written():
    return Path("exported.tflite").read_bytes()


def test_all_ways_to_store_the_samples_give_one_model():
    flags = ["--inputs-as-nhwc", "image"]
    models = set()
    for batch, data in [
        (1, {"image": IMAGES}),
        (1, {"arr_0": IMAGES[:, None].astype(np.float64)}),
        (1, {"in/image": IMAGES.transpose(0, 2, 3, 1), "out/y": floats(6, 8, 4, 4)}),
        (1, {f"{number}/in/image": IMAGES[number, None] for number in range(6)}),
        ("batch", {"image": np.asfortranarray(IMAGES)}),
    ]:
        quantized = Quantized(small_network(batch), "int8", *flags, "--batch", 1, data=data)
        assert quantized.found["sample_count"] == 6
        models.add(written())
    assert len(models) == 1


def test_a_free_first_axis_is_cut_only_if_it_is_a_batch():
    counts = []
    for axis in (1, 0):
        graph = OnnxGraph()
        x = graph.add("CumSum", graph.input(floats(5, 32), ["n", 32]), np.int64(axis))
        path = graph.save(graph.add("MatMul", x, floats(32, 32)))
        counts.append(Quantized(path, "int8", data=graph.feeds).found["sample_count"])
    assert counts == [5, 1]


def test_memory_does_not_grow_with_the_samples():
    graph = OnnxGraph()
    y = graph.add("Relu", graph.input(floats(1, 50_000), ["batch", 50_000], "x"))
    assert run("export", graph.save(y), "-o", "float.tflite").returncode == 0
    np.savez_compressed("data.npz", x=np.ones((100, 50_000), np.float32))
    plan = {"reference": "float.tflite", "candidates": ["float.tflite"], "output_count": 1}
    tracemalloc.start()
    found = measure({**plan, "channels_last": [], "other_names": []}, Path(), Path("data.npz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["sample_count"] == 100 and peak < 8e6


def test_a_cut_takes_its_own_inputs():
    data = {"image": IMAGES, "middle": floats(4, 16, 6, 6)}
    quantized = Quantized(small_network(), "int8", "--inputs", "middle", data=data)
    assert quantized.found["sample_count"] == 4 and quantized.ops["CONV_2D"] == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--quantize int8", "add --data"),
        ("--quantize int4", "not dynamic or int8"),
        ("--quantize dynamic --to graphdef", "is for --to tflite"),
        ("--quantize dynamic --fp16", "not both"),
        ("--quantize dynamic --integer-io", "needs --quantize int8"),
        ("--quantize dynamic --keep-float firsd", "did you mean first?"),
        ("--quantize int8 --data /dev/null", "must be a file"),
        ("--quantize int8 --data data.npz --report data.npz", "the file of --data"),
        ("--quantize int8 --data data.npz --python absent", "pip install ai-edge-litert"),
        ("--data data.npz", "requires --verify or --quantize"),
        ("--keep-float first", "requires --quantize"),
    ],
)
def test_wrong_usage(flags, words):
    np.savez("data.npz", image=IMAGES)
    assert words in export_refusal(2, small_network(), *flags.split())
    np.testing.assert_array_equal(np.load("data.npz")["image"], IMAGES)


@pytest.mark.parametrize(
    ("data", "exit_code", "words"),
    [
        ({"imag": IMAGES}, 2, "did you mean image?"),
        ({"image": IMAGES[:, :2]}, 3, "[6,2,8,8], but the model takes [1,3,8,8]"),
        ({"image": IMAGES[:0]}, 3, "[0,3,8,8], but"),
        ({"image": np.where(IMAGES > 9, np.nan, IMAGES)}, 3, "holds NaN"),
    ],
)
def test_wrong_data(data, exit_code, words):
    result, _, _ = try_quantizing(small_network(), "int8", data=data)
    assert result.returncode == exit_code and words in result.stderr
    assert not Path("exported.tflite").exists()


def test_a_dry_run_measures_and_leaves_nothing(monkeypatch):
    path = small_network()
    np.savez("data.npz", image=IMAGES)
    os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    options = {"quantize": "dynamic", "data": "data.npz", "python": sys.executable}
    report = tf2onnx_cpp.export(path, to="tflite", dry_run=True, **options)
    assert [layer["node"] for layer in report["quantization"]["layers"]] == ["last"]
    assert 0 < report["quantization"]["outputs"][0]["error"] < 0.05
    assert sorted(map(str, Path().rglob("*"))) == ["data.npz", "model.onnx", "scratch"]


@pytest.mark.parametrize("flags", [["dynamic"], ["int8", "--integer-io"]])
def test_a_quantized_export_is_judged_by_its_error(verify, python, flags):
    path = resnet18().save("logits")
    np.savez("data.npz", image=floats(4, 3, 64, 64))
    Quantized(path, *flags, "--batch", 1, "--verify", "--data", "data.npz", "--python", python)
    models = ["--onnx", path, "--tflite", "exported.tflite"]
    result = verify(*models, "--layers")
    assert result.verdicts == ["match"] and "block7" in result.layers
    assert "25% is allowed" in result.stdout
    verify(*models, "--data", "data.npz", "--rtol", 1e-4, "--atol", 1e-4, exit_code=5)


def test_the_quantized_export_of_another_model_fails(verify):
    Quantized(small_network(), "int8", data={"image": IMAGES})
    graph = OnnxGraph()
    graph.add("Conv", graph.input(IMAGES[:1], name="image"), floats(8, 3, 5, 5), outputs=["y"])
    models = ["--onnx", graph.save("y"), "--tflite", "exported.tflite"]
    assert verify(*models, "--data", "data.npz", exit_code=5).verdicts == ["mismatch"]


def quantized_source(path, form):
    feeds = iter([{"image": floats(2, 3, 64, 64)}])
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    quantization.quantize_static(path, "levels.onnx", reader, form, per_channel=True)
    return "levels.onnx"


def with_damaged_filter(path, layer):
    model = onnx.load(path)
    [weights] = [node.input[1] for node in onnx.load("model.onnx").graph.node if node.name == layer]
    [stored] = [each for each in model.graph.initializer if each.name == f"{weights}_quantized"]
    levels = numpy_helper.to_array(stored).copy()
    levels[0] = -levels[0]
    stored.CopyFrom(numpy_helper.from_array(levels, stored.name))
    onnx.save(model, "damaged.onnx")
    return "damaged.onnx"


@pytest.mark.parametrize("form", list(quantization.QuantFormat))
def test_a_quantized_source_is_verified_layer_by_layer(verify, form):
    path = quantized_source(resnet18().save("logits"), form)
    assert "quantized already" in export_refusal(2, path, "--quantize", "dynamic")
    assert run("export", path, "-o", "out.tflite").returncode == 0
    result = verify("--onnx", path, "--tflite", "out.tflite")
    assert len(result.layers) > 20
    damaged = with_damaged_filter(path, "/block4/a/Conv")
    result = verify("--onnx", damaged, "--tflite", "out.tflite", "--layers", exit_code=5)
    wrong = [each for each in result.found["layers"] if each["verdict"] == "mismatch"]
    assert 1 <= len(wrong) <= 2
    assert any("/block4/a/" in name for name in result.found["first_divergence"]["source_nodes"])
