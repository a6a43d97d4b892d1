"""A command that an error prints works, and gives a model with a meaning."""

import shlex

import numpy as np
import pytest
import tensorflow as tf
from harness.advice import advised_flags, follow_advice
from harness.converter import assert_same, convert, inspect, refusal, run
from harness.graphs import Frozen, floats

X = floats(3, 2)


def unsupported(x):
    return tf.raw_ops.IgammaGradA(a=x * x + 2, x=x * x + 1)


def advice_on(*args, exit_code=4, judge=None):
    """The flags that are advised, each of which has been followed."""
    message = refusal(exit_code, *args)
    follow_advice(args, message, judge)
    return [shlex.join(flags) for flags in advised_flags(message)]


def cuts_among(advice):
    return [flags for flags in advice if flags.startswith("--inputs")]


@pytest.mark.usefixtures("either_control_flow")
@pytest.mark.parametrize(
    "construct",
    [
        lambda x: tf.map_fn(lambda row: tf.sin(unsupported(tf.cos(row))), x),
        lambda x: tf.cond(x[0, 0] > 0, lambda: tf.sin(unsupported(tf.cos(x))), lambda: -x),
    ],
    ids=["loop", "branch"],
)
def test_no_cut_lies_inside(construct, judge):
    graph = Frozen(lambda x: tf.exp(construct(tf.tanh(x))) / 2, X)
    cuts = cuts_among(advice_on(graph.save(), *graph.flags, judge=judge))
    after_construct = graph.graph.get_operation_by_name("Exp").inputs[0]
    [later] = [cut for cut in cuts if cut.endswith("y0:0")]
    model = convert("model.pb", *shlex.split(later))
    graph.outputs = [after_construct.name, "y0:0"]
    result, y = graph.expected()
    assert_same(model(result), [y])


def test_a_failure_that_another_hides_is_cut_off_too(judge):
    graph = Frozen(
        lambda x: tf.sin(tf.cumsum(tf.tanh(tf.raw_ops.IgammaGradA(a=x, x=x)))),
        X,
        shapes=[[None, 2]],
    )
    assert "--inputs Cumsum:0 --outputs y0:0" in advice_on(graph.save(), "--opset", 7, judge=judge)


@pytest.mark.parametrize(
    ("pieces", "is_advised"),
    [
        (lambda x: tf.strings.bytes_split(x).values, False),
        (lambda x: tf.strings.substr(x, 0, 1), False),
        (lambda x: tf.strings.split(x, ",").values, True),
    ],
)
def test_no_cut_ends_in_parts_of_characters(pieces, is_advised):
    graph = Frozen(lambda x: tf.io.encode_base64(pieces(x)), np.array(["é,a"], object))
    cuts = cuts_among(advice_on(graph.save(), *graph.flags))
    assert any(cut.startswith("--inputs x0:0") for cut in cuts) == is_advised


def test_all_unknown_ops_are_passed_through():
    graph = Frozen(lambda x: tf.raw_ops.RandomGammaGrad(alpha=x, sample=unsupported(x)), X)
    assert "--custom-ops IgammaGradA,RandomGammaGrad" in advice_on(graph.save())


def test_new_names_and_layouts_follow_the_cut(judge):
    graph = Frozen(lambda x, z: unsupported(tf.tanh(x)) + z, floats(1, 4, 4, 3), floats(1, 1, 1, 3))
    flags = ["--rename-inputs", "image,z", "--inputs-as-nchw", "x0", "--outputs-as-nchw", "y0"]
    cuts = cuts_among(advice_on(graph.save(), *flags, judge=judge))
    assert any("--inputs x0:0 --inputs-as-nchw x0:0 --rename-inputs image " in cut for cut in cuts)


@pytest.mark.parametrize("key", ["a,b", "a[0]", "-a", " a\\", "it's"])
def test_any_key_can_be_pasted(key):
    serve = tf.function(lambda x: {key: tf.tanh(x), "bad": unsupported(x)})
    tf.saved_model.save(tf.Module(), "model", serve.get_concrete_function(tf.TensorSpec([3, 2])))
    models = [convert("model", *shlex.split(cut)) for cut in cuts_among(advice_on("model"))]
    assert any(key in model.outputs for model in models)
    assert run(*shlex.split(inspect("model")["convert_command"])[1:]).returncode == 0


def test_missing_inputs_are_spelled_out(judge):
    graph = Frozen(tf.add, X, X)
    advice = advice_on(graph.save(), "--inputs", "x0[3,2]", exit_code=2, judge=judge)
    assert advice == ["--inputs 'x0:0[3,2],x1:0' --outputs y0:0"]


def test_no_shape_is_made_up():
    message = refusal(4, Frozen(tf.linalg.diag_part, X, shapes=[None]).save())
    assert "write those of x0:0 in --inputs" in message
    assert "224" not in message


def test_shapes_are_not_asked_for_where_they_do_not_help():
    def network(x, sizes):
        options = {"strides": [1] * 4, "padding": "SAME"}
        return tf.raw_ops.Conv2DBackpropFilter(
            input=x, filter_sizes=sizes, out_backprop=x, **options
        )

    arrays = floats(1, 4, 4, 3), np.int32([2, 2, 3, 3])
    graph = Frozen(network, *arrays, shapes=[[None, 4, 4, 3], [4]])
    assert "shapes" not in refusal(4, graph.save())


def test_inspect_gives_no_command_that_fails():
    graph = Frozen(lambda x: tf.raw_ops.IgammaGradA(a=x, x=x), X)
    assert inspect(graph.save())["convert_command"] is None
