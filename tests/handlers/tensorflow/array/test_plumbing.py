"""Ops that only wrap, call, copy or hand on, and the older forms of lists."""

import numpy as np
import tensorflow as tf
from harness.control_flow import switches_and_frames
from harness.graphs import floats, ints, v1
from harness.op_cases import case, cases_test, retired
from tensorflow.python.framework import function as older_functions

raw = tf.raw_ops
X = floats(3, 2)


def traced(function, *specs):
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def without_wrapper(op, inputs, **attributes):
    graph = v1.get_default_graph()
    return graph.create_op(op, inputs, [tf.float32], name="op", attrs=attributes).outputs[0]


def copies(x):
    dtype = v1.AttrValue(type=tf.float32.as_datatype_enum)
    value = v1.AttrValue(tensor=tf.make_tensor_proto(np.float32([1, 2])))
    return [
        x + without_wrapper("HostConst", [], value=value, dtype=dtype),
        raw.CopyHost(input=raw.Copy(input=x)),
        raw.DebugIdentityV2(input=raw.DebugIdentity(input=x, tensor_name="x:0")),
        raw.DebugGradientIdentity(input=x),
        without_wrapper("_EagerConst", [x], T=dtype),
        raw.DebugIdentityV3(input=x, tensor_name="x:0"),
        raw.ParallelConcat(values=[x[0][None], x[1][None] * 2], shape=[2, 2]),
        raw.ScatterNdNonAliasingAdd(input=x, indices=[[2], [0], [2]], updates=x * 3),
        x * tf.cast(raw.DeviceIndex(device_names=["GPU", "CPU"]), tf.float32),
    ]


def batched(x):
    scale = x[0] + 1

    @tf.nondifferentiable_batch_function(1, 8, 0, allowed_batch_sizes=[4, 8])
    def layer(rows):
        return [tf.tanh(rows) * scale, tf.reduce_sum(rows, 1)]

    return layer(x)


def gradient_of_branches(x):
    def inner():
        return tf.cond(x[0, 1] > 0, lambda: tf.tanh(x * x) * x, lambda: tf.exp(2 * x) * x)

    y = tf.cond(x[0, 0] > 0, inner, lambda: tf.sin(tf.reduce_sum(x * x)) * x)
    return tf.gradients(y * y, x)


def optional_pair(x):
    full = lambda: raw.OptionalFromValue(components=[x, tf.argmax(x)])  # noqa: E731
    optional = tf.cond(x[0, 0] > 0, full, raw.OptionalNone)

    def read():
        types = {"output_types": [tf.float32, tf.int64], "output_shapes": [x.shape, [None]]}
        y, best = raw.OptionalGetValue(optional=optional, **types)
        return y + tf.cast(best, tf.float32)

    return tf.cond(raw.OptionalHasValue(optional=optional), read, lambda: -x)


def with_fake_parameter(x):
    fake = lambda: [x, raw.FakeParam(dtype=tf.float32, shape=[3, 2])]  # noqa: E731
    return tf.cond(x[0, 0] > 0, lambda: [x, x * 2], fake)


def loops(x, bounds):
    body = older_functions.Defun(tf.int32, tf.float32)(lambda i, y: y / 2 + tf.cast(i, tf.float32))
    counted = [
        raw.For(start=start, limit=limit, delta=delta, input=[x], body=body)
        for start, limit, delta in [
            (bounds[0], bounds[1], 2),
            (bounds[1], 0, -3),
            (1, bounds[0], 1),
        ]
    ]
    row = tf.TensorSpec([2])
    function = traced(lambda a, b: [a * b, tf.argmax(a)], row, row)
    mapped = raw.MapDefun(
        arguments=[x],
        captured_inputs=[x[0]],
        output_types=[tf.float32, tf.int64],
        output_shapes=[[2], []],
        f=function,
    )
    return [counted, mapped]


def joined_lists(x):
    lists = [raw.TensorListFromTensor(tensor=each, element_shape=[2]) for each in (x, x[1:] * 2)]
    both = raw.TensorListConcatLists(input_a=lists[0], input_b=lists[1], element_dtype=tf.float32)
    return raw.TensorListConcat(input_handle=both, element_dtype=tf.float32, element_shape=[2])


def older_arrays(version, graph_version):
    def op(name, **arguments):
        return retired(getattr(raw, f"TensorArray{name}{version}"), graph_version, **arguments)

    def function(x):
        count, start = tf.shape(x)[0], tf.constant(0.0)
        rows, results, parts = (op("", size=n, dtype=tf.float32) for n in (count, count, 2))
        filled = op("Scatter", handle=rows, indices=tf.range(count), value=x, flow_in=start)

        def step(i, flow):
            row = op("Read", handle=rows, index=i, flow_in=filled, dtype=tf.float32)
            return i + 1, op("Write", handle=results, index=i, value=row * row, flow_in=flow)

        with switches_and_frames():
            _, flow = v1.while_loop(
                lambda i, _: i < count, step, [0, start], [tf.TensorShape(None)] * 2
            )
        size = op("Size", handle=results, flow_in=flow)
        split = op("Split", handle=parts, value=x, lengths=[1, 2], flow_in=start)
        return [
            op("Gather", handle=results, indices=tf.range(size), flow_in=flow, dtype=tf.float32),
            op("Concat", handle=parts, flow_in=split, dtype=tf.float32),
        ]

    return function


def table_contents(x):
    initializer = tf.lookup.KeyValueTensorInitializer(["b", "c", "a"], np.int64([2, 0, 1]))
    keys, values = tf.lookup.StaticHashTable(initializer, -1).export()
    return tf.gather(tf.gather(keys, tf.argsort(values)), x)


test_plumbing = cases_test([
    case("copies", copies, X, fixed=(1,)),
    case("BatchFunction", batched, X),
    case("gradient of nested branches", gradient_of_branches, abs(X) * np.float32([1, -1])),
    case("gradient of the other branch", gradient_of_branches, -abs(X)),
    case("optionals", lambda x: [optional_pair(x), optional_pair(-x)], X),
    case("FakeParam", with_fake_parameter, abs(X)),
    case("For and MapDefun", loops, X, ints([1, 8]), fixed=(1,)),
    case("joined lists", joined_lists, X, fixed=(1,)),
    case("TensorArray", older_arrays("", 15), X),
    case("TensorArrayV2", older_arrays("V2", 19), X),
    case("LookupTableExportV2", table_contents, ints([2, 0, 1])),
])  # fmt: skip
