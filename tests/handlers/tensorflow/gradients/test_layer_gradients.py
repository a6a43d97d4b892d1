"""The gradients that heat maps take through the layers of a network."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives, v1
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
X = floats(2, 7, 6, 3)
# With equal maxima in most windows.
COARSE = np.round(X)
VOLUME = floats(2, 4, 5, 3, 2)
WINDOWS = [(2, 2, "VALID"), (3, 2, "SAME"), ((2, 4), 1, "SAME"), (1, (3, 2), "VALID")]


def back(y, *sources):
    """Each element of `y` gets a gradient of its own."""
    weights = tf.sin(tf.cast(tf.range(tf.size(y)), y.dtype))
    return tf.gradients(y, sources, tf.reshape(weights, tf.shape(y)))


def pools(x):
    return [back(pool(x, *w), x) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d) for w in WINDOWS]


def other_max_pools(x, window, strides):
    pooled = [tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [2, 0], [0, 0]])]
    pooled += [raw.MaxPoolV2(input=x, ksize=window, strides=strides, padding="SAME")]
    for whole in (True, False):
        pooled += [tf.nn.max_pool_with_argmax(x, 3, 2, "SAME", include_batch_in_index=whole)[0]]
    return [back(y, x) for y in pooled]


def volume_pools(x, one):
    options = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 1, 2, 2, 1], "padding": "SAME"}
    # The product keeps oneDNN, which treats equal maxima otherwise, away from the gradient.
    y = tf.nn.max_pool3d(x, **options) * one
    largest = raw.MaxPool3DGrad(orig_input=x, orig_output=y, grad=y + 3, **options)
    return largest, back(tf.nn.avg_pool3d(x, **options), x)


def batch_norms(x, scale):
    results = []
    for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2, raw.FusedBatchNormV3):
        for training in (True, False):
            offset = tf.constant(floats(3))
            mean, variance = ([], []) if training else (floats(3, seed=1), positives(3))
            y = op(x=x, scale=scale, offset=offset, mean=mean, variance=variance,
                   is_training=training, epsilon=0.01)[0]  # fmt: skip
            results += back(y, x, scale, offset)
    return results


def activations(x):
    ys = [tf.nn.selu(x), tf.nn.softsign(x), tf.nn.lrn(x, 1, 2.0, 0.3, 0.75), tf.nn.lrn(x)]
    softplus = raw.SoftplusGrad(gradients=x, features=x * 50)
    selu = raw.SeluGrad(gradients=x + 1, outputs=x)
    return [back(y, x) for y in ys], softplus, selu, raw.InvGrad(y=x, dy=x + 1)


def mirrors(x, pads):
    return [back(tf.pad(x, p, mode), x) for mode in ("REFLECT", "SYMMETRIC")
            for p in (pads, [[0, 0], [6, 2], [0, 1], [0, 0]])]  # fmt: skip


def resizes(x, size):
    ops = (raw.ResizeBilinear, raw.ResizeNearestNeighbor, raw.ResizeBicubic)
    modes = ({"half_pixel_centers": True}, {"align_corners": True}, {})
    return [back(op(images=x, size=size, **mode), x) for op, mode in zip(ops, modes)]


def samplings(x):
    boxes = np.float32([[0.1, 0.2, 0.9, 0.7], [1.2, 0.9, 0.3, -0.2], [0.2, 0.2, 0.4, 0.4]])
    ys = [tf.image.crop_and_resize(x, boxes, [1, 0, 1], [4, 3], m) for m in ("bilinear", "nearest")]
    return [back(y, x) for y in (*ys, tf.image.resize(x, [3, 8], "lanczos3", antialias=True))]


def roundings(x, low, high):
    quantization = tf.quantization
    ends = low[0], high[0]
    return [
        back(quantization.fake_quant_with_min_max_args(x, -1, 0.7, 3), x),
        back(quantization.fake_quant_with_min_max_vars(x, *ends, narrow_range=True), x, *ends),
        back(quantization.fake_quant_with_min_max_vars_per_channel(x, low, high), x, low, high),
        back(quantization.quantize_and_dequantize_v2(x, *ends, range_given=True), x, *ends),
        back(quantization.quantize_and_dequantize_v2(x, low, high, range_given=True, axis=3), x),
    ]


def filters(x, volume):
    flat, deep = tf.constant(floats(3, 2, 3, 4)), tf.constant(floats(2, 2, 1, 2, 3))
    options = {"strides": [1, 2, 1, 1, 1], "padding": "SAME"}
    y = tf.nn.conv3d(volume, deep, **options)
    old = {"input": volume, "filter": deep, "out_backprop": y, **options}
    return [
        back(tf.nn.conv2d(x, flat, 2, "SAME"), flat),
        back(tf.nn.conv2d(x, flat, 1, [[0, 0], [1, 2], [0, 3], [0, 0]]), flat),
        back(v1.nn.depthwise_conv2d_native(x, flat, [1, 2, 2, 1], "VALID"), flat),
        back(y, deep),
        retired(raw.Conv3DBackpropFilter, 9, **old),
        retired(raw.Conv3DBackpropInput, 9, **old),
    ]


test_gradients = cases_test([
    case("pools", pools, COARSE),
    # oneDNN aborts on these.
    case("pools of no images", lambda x: [
        back(pool(x, 3, 2, "SAME"), x) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)], X[:0],
        reference=lambda x: [x, x]),
    case("other max pools", other_max_pools, COARSE, ints([1, 4, 3, 1]), ints([1, 1, 2, 1])),
    case("volume pools", volume_pools, np.round(VOLUME), np.float32(1)),
    case("batch norms", batch_norms, X, floats(3)),
    case("activations", activations, X),
    case("mirrors", mirrors, X, ints([[1, 0], [0, 0], [5, 5], [1, 2]])),
    case("resizes", resizes, X, ints([4, 13])),
    case("samplings", samplings, X),
    case("roundings", roundings, X, np.float32([-1, 0, -0.3]), np.float32([0.5, 0, 1])),
    case("filters", filters, X, VOLUME, fixed=(-1,)),
])  # fmt: skip
