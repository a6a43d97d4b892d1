"""`verify` against LiteRT: the part of the model that the flags choose, and its state."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness.converter import convert, run
from harness.damage import damage_weight
from harness.graphs import floats
from harness.tflite_models import TfliteModel, options_of
from loader.tflite.containers import add_signature, save_with_weights_at, zipped

from loader.tflite import samples

WINDOW = {"stride_h": 1, "stride_w": 1, "padding": "SAME"}


def convolutions():
    model = TfliteModel()
    graph = model.main
    x = graph.input([-1, 6, 5, 4], name="image")
    for seed, name in enumerate(["first", "second", "third"]):
        weights = [graph.constant(floats(*shape, seed=seed) / 4) for shape in ([4, 3, 3, 4], [4])]
        y = graph.tensor([-1, 6, 5, 4], name=name)
        graph.op("CONV_2D", [x, *weights], [y], options_of("CONV_2D", **WINDOW))
        x = y
    graph.table.outputs = [x]
    return model


def convolution_of(path, layer):
    nodes = onnx.load(path).graph.node
    return next(n.name for n in nodes if n.op_type == "Conv" and n.name.startswith(layer))


def with_wrong_op(path, right, wrong):
    model = onnx.load(path)
    next(node for node in model.graph.node if node.op_type == right).op_type = wrong
    onnx.save(model, "damaged.onnx")
    return "damaged.onnx"


def test_a_damaged_weight_is_traced_to_its_layer(verify):
    path = convert(convolutions().save()).path
    result = verify("--tflite", "model.tflite", "--onnx", path, "--layers")
    assert set(result.layers) == {"first", "second", "third"}
    assert result.found["reference"].startswith("LiteRT")
    assert result.found["samples"] == ["image[2,6,5,4]", "image[3,6,5,4]"]
    damaged = ["model.tflite", "--onnx", damage_weight(path, convolution_of(path, "second"), 0.01)]
    assert verify(*damaged, exit_code=5).layers == []
    first = verify(*damaged, "--layers", exit_code=5).found["first_divergence"]
    assert first["source_nodes"] == ["second"]


@pytest.mark.parametrize(
    ("flags", "sample"),
    [
        (["--inputs", "first", "--outputs", "second"], "first[2,6,5,4]"),
        (["--inputs", "image[1,9,7,4]"], "image[1,9,7,4]"),
        (["--inputs-as-nchw", "image", "--outputs-as-nchw", "third"], "image[2,4,6,5]"),
        (["--rename-inputs", "x", "--rename-outputs", "y"], "x[2,6,5,4]"),
    ],
)
def test_the_onnx_model_tells_the_flags(verify, flags, sample):
    path = convert(convolutions().save(), *flags).path
    flags = flags if "[" in flags[1] else []
    result = verify("model.tflite", "--onnx", path, "--layers", *flags)
    assert (result.verdicts, result.found["samples"][0]) == (["match"], sample)
    assert "second" in result.layers


def test_float16_weights_do_not_loosen_the_tolerance(verify):
    model = TfliteModel()
    graph = model.main
    x, matrix = graph.input([2, 64]), graph.tensor([64, 64])
    graph.op("DEQUANTIZE", [graph.constant(np.float16(floats(64, 64)))], [matrix])
    graph.op("FULLY_CONNECTED", [x, matrix, -1], [graph.output([2, 64])])
    path = convert(model.save()).path
    verify("model.tflite", "--onnx", path)
    [widening] = [node for node in onnx.load(path).graph.node if node.op_type == "Cast"]
    damaged = damage_weight(path, widening.name, 0.02, operand=0)
    verify("model.tflite", "--onnx", damaged, exit_code=5)


def test_a_tensor_is_found_by_its_name_in_the_report():
    assert convert(convolutions().save(), "--outputs", "second:0").ops["Conv"] == 2


def test_a_constant_input(verify):
    model = TfliteModel()
    graph = model.main
    graph.op("SUB", [graph.input([2], name=name) for name in "ab"], [graph.output([2])])
    path = convert(model.save(), "--constant", "b=[1,2]").path
    assert verify("model.tflite", "--onnx", path, "--constant", "b=[1,2]").verdicts == ["match"]
    verify("model.tflite", "--onnx", path, "--constant", "b=[1,3]", exit_code=5)


def test_the_signature_chooses_the_subgraph(verify):
    model = TfliteModel()
    for graph, op in (model.main, "SIN"), (model.subgraph(), "COS"):
        graph.op(op, [graph.input([3])], [graph.output([3])])
        add_signature(graph, op.lower(), [("x", 0)], [("y", 1)])
    flags = [model.save(), "--onnx", convert("model.tflite", "--signature_def", "cos").path]
    assert verify(*flags, "--signature_def", "cos").verdicts == ["match"]
    verify(*flags, "--signature_def", "sin", exit_code=5)


def test_a_model_in_a_bundle_in_a_bundle(verify):
    inner = zipped({f"{seed}.tflite": samples.adding(seed=seed).to_bytes() for seed in (1, 2)})
    Path("all.task").write_bytes(zipped({"inner.task": inner}, after=b"\0\0"))
    path = convert("all.task", "--bundle-model", "inner.task/2.tflite").path
    flags = ["all.task", "--onnx", path, "--bundle-model"]
    assert verify(*flags, "inner.task/2.tflite").verdicts == ["match"]
    verify(*flags, "inner.task/1.tflite", exit_code=5)


def test_weights_after_the_flatbuffer(verify):
    assert verify(save_with_weights_at(convolutions(), 4096), "--verify").verdicts == ["match"]


def test_strings(verify):
    verify(samples.words().save(), "--verify", "--save-data", "data.npz")
    assert "café" in np.load("data.npz")["out/y"] or "café" in np.load("data.npz")["1/out/y"]


@pytest.mark.parametrize(
    ("make", "adds"),
    [
        (samples.accumulator, "Add"),
        (partial(samples.accumulator_in_loop, True), None),
        (samples.recurrent, None),
        (samples.recurrent_in_float16, None),
    ],
)
def test_state_is_fed_and_compared(verify, make, adds):
    result = verify(make().save(), "--verify", "--layers", "--save-data", "data.npz")
    assert result.verdicts == ["match"] * len(result.report["outputs"]) and result.report["state"]
    assert np.load("data.npz")[f"in/{result.report['state'][0]['input']}"].std() > 0.1
    assert verify("model.tflite", "--verify", "--reset-state").verdicts == result.verdicts[1:]
    if adds:
        damaged = with_wrong_op(convert("model.tflite").path, adds, "Sub")
        assert verify("model.tflite", "--onnx", damaged, exit_code=5).verdicts[-1] == "mismatch"


def test_spare_slots_of_a_detection_are_zero(verify):
    model = TfliteModel()
    graph = model.main
    # Tensors that are done with leave their values in memory.
    boxes = graph.input([1, 6, 4], name="boxes")
    for _ in range(3):
        graph.op("COS", [boxes], [boxes := graph.tensor([1, 6, 4])])
    inputs = [boxes, graph.input([1, 6, 2], name="scores"), graph.constant(abs(floats(6, 4)))]
    op, scales = "TFLite_Detection_PostProcess", {f"{axis}_scale": 5.0 for axis in "xyhw"}
    limits = {"nms_score_threshold": 0.8, "nms_iou_threshold": 0.5, "max_detections": 6}
    options = options_of(op, num_classes=2, max_classes_per_detection=1, **limits, **scales)
    graph.op(op, inputs, [graph.output(name=name) for name in ("b", "c", "s", "count")], options)
    assert verify(model.save(), "--verify", "--save-data", "data.npz").verdicts == ["match"] * 4
    assert 0 < np.load("data.npz")["out/count"] < 6


def test_an_operator_that_litert_lacks(verify):
    model = TfliteModel()
    graph = model.main
    x, sine = graph.input([1, 2, 2, 1], name="x"), graph.tensor([1, 2, 2, 1], name="sine")
    graph.op("SIN", [x], [sine])
    graph.op("Wobble", [sine], [graph.output([1, 2, 2, 1], name="y")])
    path = convert(model.save(), "--custom-ops", "Wobble").path
    standard = onnx.load(path)
    standard.graph.node[-1].op_type, standard.graph.node[-1].domain = "Identity", ""
    del standard.graph.node[-1].attribute[:]
    onnx.save(standard, path)
    message = verify("model.tflite", "--onnx", path, exit_code=4).stderr
    assert "has no kernel for Wobble" in message and "--outputs" in message
    assert verify("model.tflite", "--verify", "--outputs", "sine").verdicts == ["match"]


def test_flex_operators_need_an_older_tensorflow(verify):
    source = samples.flex_leaky_relu(alpha=0.7).save()
    if tuple(map(int, tf.__version__.split(".")[:2])) <= (2, 19):
        assert verify(source, "--verify").found["reference"].startswith("TensorFlow Lite")
    else:
        assert "TensorFlow 2.19 or older" in verify(source, "--verify", exit_code=4).stderr


def test_a_flex_operator_may_not_read_files(verify):
    model = TfliteModel()
    graph = model.main
    x, y = graph.input([], object, "x"), graph.output([], object, "y")
    samples.flex_op(graph, "Identity", [x], [y], T=tf.string)
    path = convert(model.save()).path
    graph.table.operators.clear()
    samples.flex_op(graph, "ReadFile", [x], [y])
    assert "FlexReadFile" in verify(model.save(), "--onnx", path, exit_code=4).stderr


def test_an_export_that_is_converted_back(verify):
    assert run("export", convert(convolutions().save()).path, "-o", "out.tflite").returncode == 0
    assert verify("--tflite", "out.tflite", "--onnx", "converted.onnx").report["exported"]
    back = verify("--tflite", "out.tflite", "--onnx", convert("out.tflite").path)
    assert back.verdicts == ["match"] and not back.report["exported"]
