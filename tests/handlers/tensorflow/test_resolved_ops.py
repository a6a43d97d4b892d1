"""Ops that need no handler, as they are gone before lowering. tests/normalize has the details."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives, v1
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
X = floats(2, 3)
IMAGE = floats(2, 6, 5, 3)
IDS = ints([2, -1, 0, 2**40], np.int64)
STATISTICS = floats(4), floats(4, seed=1), floats(4, seed=2), positives(4)


def at_start(op):
    v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, op)


def checked_and_called(x):
    checks = [
        raw.Assert(condition=tf.size(x) > 0, data=[x]),
        raw.PrintV2(input=tf.strings.format("{}", x), output_stream="log(info)"),
        tf.no_op(),
    ]
    with tf.control_dependencies(checks):
        y = tf.function(tf.tanh)(x)
    return tf.function(lambda z: tf.debugging.check_numerics(z, "") + 1)(y)


def from_iterator(get_next):
    def function(x):
        iterator = v1.data.make_initializable_iterator(tf.data.Dataset.from_tensors(x))
        at_start(iterator.initializer)
        handle = iterator.initializer.inputs[1]
        return -get_next(iterator=handle, output_types=[x.dtype], output_shapes=[x.shape])[0]

    return function


def from_queue(take):
    def function(x):
        queue = tf.queue.FIFOQueue(9, x.dtype, [X.shape[1:]])
        at_start(queue.enqueue_many(x))
        return -take(queue)

    return function


test_inputs_and_calls = cases_test([
    case("checks and calls", checked_and_called, X),
    case("PlaceholderV2", lambda x: -retired(raw.PlaceholderV2, 22, dtype=x.dtype, shape=x.shape),
         X, reference=tf.negative, finds_inputs=True),
    *[case(op.__name__, from_iterator(op), X, finds_inputs=True)
      for op in (raw.IteratorGetNext, raw.IteratorGetNextSync)],
    case("dequeue many", from_queue(lambda queue: queue.dequeue_many(2)), X, finds_inputs=True),
    case("dequeue up to", from_queue(lambda queue: queue.dequeue_up_to(2)), X, finds_inputs=True),
    case("dequeue one", lambda x: from_queue(lambda queue: queue.dequeue())(x[None]), X[0],
         finds_inputs=True),
])  # fmt: skip


def variable(resource, value=X * 3):
    return v1.Variable(value, use_resource=resource)


def reads(x, rows):
    reference, resource = variable(False), variable(True)
    old = raw.Variable(shape=X.shape, dtype=x.dtype)
    return [
        x * reference + resource,
        raw.RefIdentity(input=raw.Assign(ref=old, value=x)),
        resource.sparse_read(rows),
        resource.gather_nd(rows),
        raw.VariableShape(input=resource.handle),
        v1.is_variable_initialized(reference),
        resource.is_initialized(),
    ]


def writes(resource):
    def function(x):
        results = [getattr(variable(resource), how)(x) for how in ("assign_add", "assign_sub")]
        counter = variable(resource, 4)
        with tf.control_dependencies([counter.count_up_to(9)]):
            results.append(counter.read_value())
        return [*results, variable(resource).assign(x), variable(resource)[:, 1:].assign(x[:, :2])]

    return function


def skipped_draws(count):
    generator = variable(True, ints([-300, 7, 11], np.int64))
    philox = tf.random.Algorithm.PHILOX.value
    before = raw.RngReadAndSkip(
        resource=generator.handle, alg=philox, delta=tf.cast(count, tf.uint64)
    )
    with tf.control_dependencies([before]):
        skip = raw.RngSkip(resource=generator.handle, algorithm=philox, delta=count)
    with tf.control_dependencies([skip]):
        return before, generator.read_value()


def older_draws(x):
    generator = variable(True, ints([-300, 7, 11], np.int64))
    source = {"resource": generator.handle, "algorithm": 1, "shape": tf.shape(x)}
    draws = []
    for op, more in [
        (raw.StatefulUniform, {}),
        (raw.StatefulStandardNormalV2, {}),
        (raw.StatefulTruncatedNormal, {}),
        (raw.StatefulUniformFullInt, {"dtype": tf.int32}),
        (raw.StatefulUniformInt, {"minval": -5, "maxval": 1000}),
    ]:
        with tf.control_dependencies(draws):
            draws.append(op(**source, **more))
    with tf.control_dependencies(draws):
        return draws, generator.read_value()


def scatters(resource, how):
    def function(x):
        by_rows, by_elements = variable(resource), variable(resource)
        if not resource:
            return [
                getattr(raw, f"Scatter{how}")(ref=by_rows, indices=[1], updates=x[:1]),
                getattr(raw, f"ScatterNd{how}")(
                    ref=by_elements, indices=[[1, 2]], updates=x[0, :1]
                ),
            ]
        steps = [
            getattr(raw, f"ResourceScatter{how}")(
                resource=by_rows.handle, indices=[1], updates=x[:1]
            ),
            getattr(raw, f"ResourceScatterNd{how}")(
                ref=by_elements.handle, indices=[[1, 2]], updates=x[0, :1]
            ),
        ]
        with tf.control_dependencies(steps):
            return [by_rows.read_value(), by_elements.read_value()]

    return function


def scaled_rows(x):
    references, resources = [variable(False), variable(False)], [variable(True), variable(True)]
    rows = {"indices": [1, 1], "updates": x}
    steps = [
        raw.ResourceScatterMul(resource=resources[0].handle, **rows),
        raw.ResourceScatterDiv(resource=resources[1].handle, **rows),
    ]
    with tf.control_dependencies(steps):
        values = [each.read_value() for each in resources]
    return (
        values,
        raw.ScatterMul(ref=references[0], **rows),
        raw.ScatterDiv(ref=references[1], **rows),
    )


def mutable_tables(ids):
    keys, kinds = IDS[:2], tf.lookup.experimental
    tables = [
        (kinds.MutableHashTable(tf.int64, tf.float32, 9.0, "numbers"), floats(2)),
        (kinds.MutableHashTable(tf.int64, tf.float32, floats(3), "rows"), X),
        (kinds.DenseHashTable(tf.int64, tf.float32, 9.0, -8, -9, 8), floats(2)),
    ]
    for table, values in tables:
        at_start(table.insert(keys, values))
    return [(table.lookup(ids), table.size()) for table, _ in tables]


def static_tables(ids):
    old = raw.HashTable(key_dtype=tf.int64, value_dtype=tf.float32)
    at_start(raw.InitializeTable(table_handle=old, keys=IDS[:2], values=floats(2)))
    new = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(IDS[1:], floats(3)), 9.0)
    return [
        raw.LookupTableFind(table_handle=old, keys=ids, default_value=9.0),
        raw.LookupTableSize(table_handle=old),
        new.lookup(ids),
    ]


test_state = cases_test([
    case("reads", reads, X, ints([1, 0]), fixed=[(), (0,)]),
    *[case(f"writes, resource {resource}", writes(resource), X) for resource in (False, True)],
    *[case(f"scatter {how}, resource {resource}", scatters(resource, how), X)
      for resource in (False, True) for how in ("Update", "Add", "Sub", "Max", "Min")],
    case("scaled rows", scaled_rows, X),
    case("older draws", older_draws, X),
    case("skipped draws", skipped_draws, ints(3, np.int64)),
    case("static tables", static_tables, IDS),
    case("mutable tables", mutable_tables, IDS),
])  # fmt: skip


def internal(op, inputs, **attributes):
    """An op that only TensorFlow's own optimizers write, and so has no Python function."""
    node = v1.NodeDef()
    for name, value in attributes.items():
        items = value if isinstance(value, list) else [value]
        if isinstance(items[0], str):
            field, items = "s", [item.encode() for item in items]
        elif isinstance(items[0], tf.DType):
            field, items = "type", [item.as_datatype_enum for item in items]
        else:
            field = {bool: "b", int: "i"}[type(items[0])]
        if isinstance(value, list):
            getattr(node.attr[name].list, field).extend(items)
        else:
            setattr(node.attr[name], field, items[0])
    node.attr["T"].type = tf.float32.as_datatype_enum
    inputs = [tf.convert_to_tensor(x) for x in inputs]
    graph = v1.get_default_graph()
    return graph.create_op(op, inputs, name="fused", attrs=dict(node.attr)).outputs[0]


def fused_case(op, plain, x, kernel, **attributes):
    bias = floats(3)
    return case(
        op,
        lambda x: internal(
            op, [x, kernel, bias], num_args=1, fused_ops=["BiasAdd", "Relu"], **attributes
        ),
        x,
        reference=lambda x: tf.nn.relu(plain(x, kernel) + bias),
    )


def window(rank):
    return {"strides": [1] * rank, "padding": "SAME"}


def padded_convolutions(x):
    settings = {"paddings": [[0, 0], [1, 1], [2, 0], [0, 0]], "filter": floats(3, 3, 3, 2)}
    return [
        raw.FusedPadConv2D(input=x, mode="REFLECT", **settings, **window(4)),
        raw.FusedResizeAndPadConv2D(
            input=x, size=[12, 10], mode="SYMMETRIC", **settings, **window(4)
        ),
    ]


test_fused_ops = cases_test([
    fused_case("_FusedMatMul", tf.matmul, X, floats(3, 3)),
    fused_case("_FusedConv2D", lambda *a: tf.nn.conv2d(*a, **window(4)), IMAGE, floats(2, 2, 3, 3),
               TArgs=[tf.float32], num_host_args=0, **window(4)),
    fused_case("_FusedConv3D", lambda *a: tf.nn.conv3d(*a, **window(5)), IMAGE[None],
               floats(2, 2, 2, 3, 3), **window(5)),
    fused_case("_FusedDepthwiseConv2dNative", lambda *a: tf.nn.depthwise_conv2d(*a, **window(4)),
               IMAGE, floats(2, 2, 3, 1), **window(4)),
    case("_UnaryOpsComposition",
         lambda x: internal("_UnaryOpsComposition", [x], op_names=["Abs", "Sqrt"]), X),
    case("padded convolutions", padded_convolutions, IMAGE[:1]),
    case("_FusedBatchNormEx", lambda x: internal(
        "_FusedBatchNormEx", [x, *STATISTICS, -x], U=tf.float32, is_training=False,
        num_side_inputs=1, activation_mode="Relu"), floats(2, 3, 3, 4),
         reference=lambda x: tf.nn.relu(v1.nn.fused_batch_norm(
             x, *STATISTICS, epsilon=1e-4, is_training=False)[0] - x)),
    case("BatchNormWithGlobalNormalization", lambda x: retired(
        raw.BatchNormWithGlobalNormalization, 8, t=x, gamma=STATISTICS[0], beta=STATISTICS[1],
        m=STATISTICS[2], v=STATISTICS[3], variance_epsilon=0.01, scale_after_normalization=True),
         floats(2, 3, 3, 4)),
])  # fmt: skip
