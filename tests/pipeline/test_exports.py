"""Whole networks: names, layout, free sizes, and the flags that `convert` has too."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import Model, assert_same, inspect, run
from harness.damage import patch_file
from harness.exports import (
    OnnxGraph,
    assert_like_onnx_runtime,
    each_target,
    export,
    export_refusal,
    read_report,
)
from harness.graphs import floats, v1
from harness.onnx_networks import encoder, resnet18

TRANSPOSE = {"saved-model": "Transpose", "graphdef": "Transpose", "tflite": "TRANSPOSE"}


def three_outputs():
    graph = OnnxGraph()
    z, y = graph.input(floats(2, 3), name="z"), graph.input(floats(3), name="y")
    for op, name in [("Add", "a"), ("Sub", "b"), ("Mul", "c")]:
        graph.add(op, z, y, name=f"layer/{op}", outputs=[name])
    return graph


def test_tflite_keeps_names_and_order():
    graph = three_outputs()
    interpreter = graph.check(["b", "a", "c"], "tflite").interpreter
    assert [port["name"] for port in interpreter.get_input_details()] == ["z", "y"]
    assert [port["name"] for port in interpreter.get_output_details()] == ["b", "a", "c"]
    results = interpreter.get_signature_runner("serving_default")(**graph.feeds)
    assert_same([results[name] for name in "bac"], Model("model.onnx")(*graph.feeds.values()))


def test_nodes_are_named_after_the_onnx_nodes():
    graph = three_outputs().check(["b", "a", "c"], "graphdef").graph
    assert graph.get_operation_by_name("layer/Sub").type == "Sub"


@each_target
def test_a_signature_keeps_names_that_tensorflow_forbids(target):
    graph = OnnxGraph()
    names = ["/out:0", "out 0", "out_0", "größe", "OUT_0", "Add0", "out/"]
    x = graph.input(floats(3), name="onnx::Add_0")
    for number, name in enumerate(names):
        graph.add("Add", x, np.float32(number), outputs=[name])
    graph.check(names, target)
    printed = run("export", "model.onnx", "--to", target).stderr
    assert ("TensorFlow can't call a tensor 'onnx::Add_0'" in printed) == (target != "tflite")


def test_inputs_that_python_can_not_take_as_parameters_get_other_keys():
    graph = OnnxGraph()
    names = ["in", "input.1", "input_1", "input_1_"]
    x = graph.add(
        "Concat", *(graph.input(floats(2, seed=i), name=n) for i, n in enumerate(names)), axis=0
    )
    model = export(graph.save(x), "saved-model")
    keys = [port["name"] for port in read_report()["inputs"]]
    assert (keys, len(read_report()["warnings"])) == (
        ["in_", "input.1", "input_1__", "input_1_"],
        2,
    )
    arrays = graph.feeds.values()
    assert_same([model(dict(zip(keys, arrays)))[x]], Model("model.onnx")(*arrays))


def test_a_saved_model_of_tensorflow_is_not_replaced():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32)
        v1.saved_model.simple_save(session, "theirs", {"x": x}, {"y": -x})
    before = Path("theirs/saved_model.pb").read_bytes()
    result = run("export", three_outputs().save("a"), "--to", "saved-model", "--output", "theirs")
    assert (result.returncode, Path("theirs/saved_model.pb").read_bytes()) == (6, before)


@each_target
def test_outputs_that_are_inputs_weights_or_each_other(target):
    graph = OnnxGraph()
    x = graph.input(floats(3))
    y = graph.add("Relu", x)
    graph.check(
        [y, graph.add("Identity", y), graph.add("Identity", x), graph.value(floats(2)), x], target
    )


@pytest.mark.parametrize("target", TRANSPOSE)
def test_a_resnet_has_one_transpose_or_none(target):
    graph = resnet18()
    model = graph.check("logits", target)
    assert model.ops[TRANSPOSE[target]] == 1
    image = floats(3, 3, 64, 64)
    assert_like_onnx_runtime(model, "model.onnx", {"image": image})

    logits, features = Model(graph.save(["logits", "block7"]))(image)
    model = export("model.onnx", target, "--inputs-as-nhwc", "image", "--outputs-as-nhwc", "block7")
    assert model.ops[TRANSPOSE[target]] == 0
    results = model({"image": image.transpose(0, 2, 3, 1)})
    assert_same([results["logits"], results["block7"]], [logits, features.transpose(0, 2, 3, 1)])


def test_tflite_fuses_norms_and_activations():
    ops = resnet18().check("logits", "tflite").ops
    assert (ops["CONV_2D"], ops["ADD"], ops["RELU"], ops["MUL"]) == (20, 8, 0, 0)


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_an_encoder_keeps_its_free_sizes(target, flags):
    model = encoder().check("hidden", target, *flags)
    feeds = {"ids": np.arange(27).reshape(3, 9), "mask": np.tri(3, 9, 5, np.int64)}
    assert_like_onnx_runtime(model, "model.onnx", feeds)


@each_target
@pytest.mark.parametrize("flags", [[], ["--no-optimize"]])
def test_a_shared_kernel_is_stored_once(target, flags):
    graph = OnnxGraph()
    kernel = graph.value(floats(32, 32, 3, 3) / 17)
    x = graph.input(floats(1, 32, 5, 5))
    for _ in range(4):
        x = graph.add("Relu", graph.add("Conv", x, kernel, pads=[1] * 4))
    graph.check(x, target, *flags)
    path = Path(f"exported.{target}", "saved_model.pb" if target == "saved-model" else "")
    assert path.stat().st_size < 1.3 * Path("model.onnx").stat().st_size


@each_target
def test_fp16_halves_the_weights(target):
    graph = resnet18()
    (expected,) = Model(graph.save("logits"))(graph.feeds["image"])
    result = export("model.onnx", target, "--fp16")(graph.feeds)["logits"]
    assert result.dtype == np.float32
    assert np.abs(result - expected).max() < 4e-3 * np.abs(expected).max()
    path = Path(f"exported.{target}", "saved_model.pb" if target == "saved-model" else "")
    assert path.stat().st_size < 0.55 * Path("model.onnx").stat().st_size


@pytest.mark.parametrize("flags", [["--batch", 2], ["--inputs", "image[2,3,64,64]"]])
def test_sizes_can_be_fixed(flags):
    interpreter = resnet18().check("logits", "tflite", *flags).interpreter
    assert interpreter.get_output_details()[0]["shape_signature"].tolist() == [2, 10]
    report = read_report()
    assert report["inputs"] == [{"name": "image", "dtype": "float32", "shape": [2, 3, 64, 64]}]
    assert (report["command"], report["exported"]) == ("export", "exported.tflite")


@each_target
def test_a_cut_at_inner_values(target):
    graph = resnet18()
    before, after = Model(graph.save(["block2", "block5"]))(graph.feeds["image"])
    model = export(graph.save("logits"), target, "--inputs", "block2", "--outputs", "block5")
    assert_same([model({"block2": before})["block5"]], [after])


@each_target
def test_a_patch_overrides_attributes_and_inputs(target):
    def network(alpha, axes):
        graph = OnnxGraph()
        x = graph.add("LeakyRelu", graph.input(floats(2, 3, 4)), name="leak", alpha=alpha)
        return graph, graph.add("ReduceMean", x, np.array(axes), name="mean")

    graph, output = network(0.5, [1])
    patch = patch_file(
        {"node": "leak", "attributes": {"alpha": 0.25}}, {"node": "mean", "inputs": {"1": [0, 2]}}
    )
    model = export(graph.save(output), target, "--patch", patch)
    assert_like_onnx_runtime(model, network(0.25, [0, 2])[0].save(output), graph.feeds)
    misspelled = patch_file({"node": "leek", "attributes": {"alpha": 1}})
    assert "leak" in export_refusal(2, "model.onnx", "--patch", misspelled)


def test_all_unsupported_ops_are_named():
    graph = OnnxGraph(20)
    x = graph.input(floats(3, 3))
    picture = graph.add("ImageDecoder", graph.input(np.zeros(9, np.uint8)), name="picture")
    graph.save([graph.add("Det", x, name="volume"), picture])
    assert "picture" in export_refusal(4, "model.onnx", "--report", "report.json")
    assert {each["op"] for each in read_report()["unsupported_ops"]} == {"Det", "ImageDecoder"}


def test_inspect_reads_onnx():
    found = inspect(resnet18().save("logits"), "--nodes", "stem/Conv")
    assert (found["format"], found["op_counts"]["Conv"]) == ("ONNX", 20)
    assert found["inputs"] == [{"name": "image", "dtype": "float32", "shape": ["batch", 3, 64, 64]}]
    assert [node["name"] for node in found["nodes"]] == ["/stem/Conv"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--to", "coreml"], "coreml"),
        (["--outputs", "logit"], "did you mean logits"),
        (["--inputs-as-nhwc", "picture"], "image"),
        (["--outputs-as-nhwc", "logits"], "rank of 3"),
    ],
)
def test_wrong_usage(flags, named):
    assert named in export_refusal(2, resnet18().save("logits"), *flags)
