"""Valid inputs on which the plain ONNX op would give something else than TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.fusions import converted
from harness.graphs import Frozen, floats, ints, save
from harness.op_cases import case, cases_test
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

raw = tf.raw_ops
ZEROS = np.float32([0, -0.0, 0, -0.0, 2])
FLAGS = np.array([True, True, False, False, True])
HALFWAY = (np.arange(-90, 170, dtype=np.float32) + 0.5) * np.float32(3.3 / 255)


def across_channels(x, strides=(1, 1, 1, 3)):
    return raw.MaxPool(input=x, ksize=[1, 1, 1, 3], strides=strides, padding="VALID")


def fake_quantized(x):
    return [
        tf.quantization.fake_quant_with_min_max_vars(x, -1.1, 2.2),
        tf.quantization.fake_quant_with_min_max_args(x, -1.1, 2.2),
        tf.quantization.fake_quant_with_min_max_vars_per_channel(x[:, None], [-1.1], [2.2]),
    ]


test_corners = cases_test([
    case("maximum across channels", across_channels, floats(2, 4, 3, 6), needs=(7, 7)),
    case("integers across channels", across_channels, ints(floats(1, 2, 3, 9) * 99)),
    case("-0 is selected", lambda c, x: [
        1 / raw.SelectV2(condition=c, t=x, e=-x),
        tf.atan2(raw.Select(condition=c, x=x, y=x), -1.0)], FLAGS, ZEROS),
    case("a guarded division stays short", lambda x: 1 / tf.where(x > 0, x, 1.0), ZEROS,
         ops={"Abs": 0}),
    case("-0 is scattered", lambda x: 1 / tf.scatter_nd([[4], [3], [2], [1], [0]], x, [5]), ZEROS),
    case("two zeros in float16", tf.unique, np.float16(ZEROS)),
    case("the sign of a huge complex number", tf.sign, np.complex64([3e38 + 3e38j, 1e-32j, 0])),
    case("a list with a shape in int64", lambda x: raw.TensorListGetItem(
        input_handle=raw.TensorListFromTensor(tensor=x, element_shape=np.int64([3])), index=1,
        element_shape=np.int64([3]), element_dtype=tf.float32), floats(2, 3)),
])  # fmt: skip


@pytest.mark.parametrize("rows", [1, 2, 3, 6])
def test_a_window_that_does_not_fit_gives_nothing(rows):
    def function(x):
        return tf.nn.avg_pool2d(x, 3, 2, "VALID"), tf.nn.max_pool2d(
            tf.cast(x, tf.int32), 3, 2, "VALID"
        )

    graph = Frozen(function, floats(2, rows, 5, 3), shapes=[[None, None, None, 3]])
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())


@pytest.mark.parametrize("shape", [(0, 4), (2, 0, 4), (3, 4)])
def test_the_largest_of_no_rows_at_unknown_rank(shape):
    graph = Frozen(lambda x: tf.math.top_k(x, 2), floats(*shape), shapes=[None])
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())


def test_groups_that_only_a_run_reveals_fail_it():
    def function(shape, x):
        return tf.nn.conv2d_transpose(x, floats(1, 1, 2, 4), shape, 1)

    graph = Frozen(function, ints([1, 3, 3, 2]), floats(1, 3, 3, 4))
    model = convert(graph.save(), *graph.flags)
    assert_same(model(*graph.arrays), graph.expected())
    with pytest.raises(Fail, match="Reshape"):
        model(ints([1, 3, 3, 4]), graph.arrays[1])


def read_after_write(x):
    doubled = x * 2
    written = raw.InplaceAdd(x=tf.identity(doubled), i=[0], v=x[:1])
    with tf.control_dependencies([written]):
        return written, doubled + 1


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (read_after_write, "it overwrites mul:0, which add reads too"),
        (lambda x: raw.InplaceAdd(x=np.float32(floats(1, 2, 2, 6)), i=[0], v=x), "the constant"),
        (lambda x: across_channels(x, [1, 2, 2, 3]), "must equal its strides"),
        (
            lambda x: tf.bitcast(tf.bitcast(tf.cast(x, tf.int32), tf.float32), tf.uint32),
            "bits of a NaN",
        ),
    ],
)
def test_what_would_differ_is_refused(function, message):
    graph = Frozen(function, floats(1, 2, 2, 6))
    assert message in refusal(4, graph.save(), *graph.flags)


def test_a_reader_that_runs_before_the_write_is_harmless():
    def function(x):
        doubled = x * 2
        return raw.InplaceAdd(x=doubled, i=[0], v=tf.sin(doubled)[1:2])

    graph = Frozen(function, floats(3, 2))
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())


def test_a_batch_of_the_highest_rank_is_refused():
    def function():
        queue = raw.FIFOQueueV2(component_types=[tf.float32], shapes=[[1]])
        batch = raw.QueueDequeueManyV2(handle=queue, n=2, component_types=[tf.float32], name="x")
        return batch[0]

    graph = Frozen(function).graph.as_graph_def()
    shape = graph.node[0].attr["shapes"].list.shape[0]
    shape.dim.extend([shape.dim[0]] * 253)
    message = refusal(3, save(graph), "--inputs", "x:0", "--outputs", "y0:0")
    assert "more than 254 dimensions" in message


@pytest.mark.parametrize(
    "slide",
    [
        lambda x: tf.nn.avg_pool3d(x, 1, 3, "SAME"),
        lambda x: tf.nn.conv3d(x, floats(1, 1, 1, 2, 2), [1, 3, 3, 3, 1], "SAME"),
        lambda x: tf.extract_volume_patches(x, [1] * 5, [1, 3, 3, 3, 1], "SAME"),
    ],
)
def test_windows_that_the_processor_places_are_refused(slide):
    graph = Frozen(slide, floats(1, 4, 5, 2, 2))
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())
    assert "VALID padding" in refusal(4, Frozen(slide, floats(1, 4, 6, 2, 2)).save())


@pytest.mark.parametrize("x", [np.float16([1e-4, 3e-5]), np.float32([9e-21, 2e-21])])
def test_a_norm_whose_squares_underflow(x):
    graph = Frozen(tf.math.reduce_euclidean_norm, x)
    np.testing.assert_array_equal(convert(graph.save(), *graph.flags)(x), graph.expected())


def test_the_mean_of_no_complex_numbers():
    graph = Frozen(lambda x: tf.abs(tf.reduce_mean(tf.complex(x, x))), floats(0, 2))
    assert_same(convert(graph.save(), *graph.flags)(*graph.arrays), graph.expected())


def test_arithmetic_rounds_halfway_values_as_tensorflow_does():
    assert converted(fake_quantized, HALFWAY, opset=9).ops["Floor"] > 0
