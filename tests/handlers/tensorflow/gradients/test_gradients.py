import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives
from harness.op_cases import case, cases_test

raw = tf.raw_ops
MASKED = np.float32([[1, -np.inf, 200], [0, 3, -np.inf]])


def dense(logits, labels):
    return raw.SoftmaxCrossEntropyWithLogits(features=logits, labels=labels)


def sparse(logits, labels):
    return raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)


def activations(x, y):
    relu = raw.ReluGrad(gradients=x, features=y)
    elu = raw.EluGrad(gradients=x, outputs=y)
    return [relu, elu, raw.SigmoidGrad(y=y, dy=x), raw.TanhGrad(y=y, dy=x)]


def biases(x):
    return [raw.BiasAddGrad(out_backprop=x, data_format=order) for order in ("NHWC", "NCHW")]


def slices(x):
    parts = (x[1:, ::-2], x[..., None, -1], x[0, 1, 2], x[:, 2:1])
    return [tf.gradients(part, x, part) for part in parts]


def broadcast_axes(*shapes):
    return [raw.BroadcastGradientArgs(s0=shapes[0], s1=other) for other in shapes]


def saliency(x, scale):
    hidden = tf.nn.relu(tf.nn.bias_add(x @ floats(4, 5), floats(5)))
    return tf.gradients(tf.tanh(hidden[:, 1:]) * tf.sigmoid(scale), [x, scale])


def through_more_layers(x):
    parts = [tf.nn.relu6(x * 5), tf.nn.leaky_relu(x[:, 1:]), tf.nn.elu(x)]
    y = tf.concat(parts, -1) ** 2 + 1
    return tf.gradients(tf.sqrt(y) + tf.math.rsqrt(y) + tf.math.reciprocal(y), x)


test_losses = cases_test([
    case("cross entropy", dense, floats(3, 4), positives(3, 4), needs=(7, 8)),
    case("broadcast logits", dense, floats(3, 1), positives(4)),
    case("masked", lambda x, p, i: [dense(x, p), sparse(x, i)],
         MASKED, positives(2, 3), ints([0, 2])),
    case("no examples", sparse, floats(0, 3), ints([], np.int64)),
    case("float16", lambda x, i: [*sparse(x, i), raw.L2Loss(t=x)], floats(2, 3, dtype=np.float16),
         ints([2, 1])),
    case("l2", lambda x: [raw.L2Loss(t=part) for part in (x, x[0, 0], x[:0])], floats(3, 4)),
])  # fmt: skip

test_gradients = cases_test([
    case("activations", activations, np.float32([2, 3, np.inf, 4, 5]),
         np.float32([0.3, 0, -1, np.nan, -0.5]), needs=(9, 9)),
    case("biases", biases, floats(2, 3, 4), needs=(7, 7)),
    case("slices", slices, floats(2, 3, 4)),
    case("broadcast axes", broadcast_axes,
         ints([1, 3, 1]), ints([2, 1, 3, 1]), ints([1, 1]), ints([])),
    case("saliency", saliency, floats(3, 4), floats(1, 4), fixed=(1,)),
    case("more layers", through_more_layers, floats(3, 4)),
    case("saliency of nothing", saliency, floats(0, 4), floats(1, 4), fixed=(1,)),
])  # fmt: skip
