import itertools

import numpy as np
import tensorflow as tf
from harness.graphs import floats, positives, v1
from harness.op_cases import case, cases_test

raw = tf.raw_ops
CHANNELS = (-1,)
IMAGE = floats(2, 9, 8, 4)
EXPLICIT = [[0, 0], [1, 2], [0, 1], [0, 0]]
ONE_DILATED_CONV = {"Conv": 1, "Pad": 0, "Reshape": 0, "Shape": 0}


def conv(kernel, strides, padding, dilations=1):
    weights = floats(*kernel)
    return lambda x: tf.nn.conv2d(x, weights, strides, padding, dilations=dilations)


def channels_first_case(name, function, image=IMAGE, **options):
    """`function` takes the data format. The CPU kernels run only its channels-last form."""
    first, last = ("NCHW", "NHWC") if image.ndim == 4 else ("NCDHW", "NDHWC")
    to_first = [0, image.ndim - 1, *range(1, image.ndim - 1)]
    to_last = np.argsort(to_first)
    return case(
        name,
        lambda x: function(x, first),
        image.transpose(to_first).copy(),
        reference=lambda x: tf.transpose(function(tf.transpose(x, to_last), last), to_first),
        fixed=(1,),
        ops={"Transpose": 0},
        **options,
    )


def transposed_to(size, kernel, strides, padding):
    def function(x):
        shape = [tf.shape(x)[0], *size, kernel[2]]
        return tf.nn.conv2d_transpose(x, floats(*kernel), shape, strides, padding)

    return function


def doubled(x):
    batch, height, width = tf.unstack(tf.shape(x))[:3]
    return tf.nn.conv2d_transpose(x, floats(3, 3, 5, 4), [batch, 2 * height, 2 * width, 5], 2)


def down_and_up(x):
    small = tf.nn.conv2d(x, floats(4, 3, 4, 6), [3, 2], "SAME")
    return tf.nn.conv2d_transpose(small, floats(4, 3, 4, 6), tf.shape(x), [3, 2], "SAME")


def batch_norm(x, data_format="NHWC", training=False, **options):
    return v1.nn.fused_batch_norm(
        x, floats(4), floats(4, seed=1), floats(4, seed=2), positives(4),
        data_format=data_format, is_training=training, **options,
    )  # fmt: skip


test_convolutions = cases_test([
    *[case(f"conv {k}x{k + 1} stride {s} {padding}", conv((k, k + 1, 4, 3), s, padding), IMAGE)
      for k, s, padding in itertools.product((1, 2, 3), (1, 2, 5), ("SAME", "VALID"))],
    case("explicit", conv((3, 3, 4, 3), [2, 1], EXPLICIT), IMAGE, needs=(7, 7)),
    case("grouped", conv((3, 3, 2, 6), 1, "SAME"), IMAGE, fixed=CHANNELS, needs=(7, 7)),
    case("dilations", conv((3, 2, 4, 3), 1, "SAME", [2, 3]), IMAGE, needs=(7, 7)),
    case("dilations and strides", conv((3, 2, 4, 3), 2, "SAME", 2), IMAGE),
    case("weights as input", lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), IMAGE, floats(3, 3, 4, 2),
         fixed=[(), (0, 1, 2, 3)]),
    case("float16", lambda x: tf.nn.conv2d(x, floats(3, 3, 4, 2, dtype=np.float16), 1, "SAME"),
         IMAGE.astype(np.float16)),
    case("depthwise", lambda x: tf.nn.depthwise_conv2d(x, floats(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
         IMAGE, needs=(7, 7)),
    case("1-D", lambda x: tf.nn.relu(tf.nn.conv1d(x, floats(3, 4, 5), 2, "SAME") + floats(5)),
         floats(2, 8, 4), ops={"Squeeze": 0, "Unsqueeze": 0, "Add": 0}),
    case("3-D", lambda x: tf.nn.conv3d(x, floats(2, 3, 3, 2, 3), [1, 1, 2, 1, 1], "SAME"),
         floats(1, 4, 6, 5, 2)),
    channels_first_case(
        "NCHW", lambda x, f: tf.nn.conv2d(x, floats(3, 2, 4, 3), [2, 1], "SAME", f)),
    channels_first_case(
        "NCHW depthwise",
        lambda x, f: tf.nn.depthwise_conv2d(x, floats(3, 3, 4, 1), [1] * 4, "VALID", f)),
])  # fmt: skip

test_space_to_batch_becomes_dilation = cases_test([
    *[case(f"rate {rate} {padding}",
           lambda x, r=rate, p=padding: v1.nn.convolution(
               x, floats(3, 2, 4, 3), p, dilation_rate=r),
           IMAGE, fixed=CHANNELS, needs=(7, 7), ops=ONE_DILATED_CONV)
      for rate, padding in itertools.product(([2, 2], [3, 1]), ("SAME", "VALID"))],
    case("atrous", lambda x: tf.nn.atrous_conv2d(x, floats(3, 3, 4, 3), 4, "SAME"), IMAGE,
         fixed=CHANNELS, needs=(7, 7), ops=ONE_DILATED_CONV),
    case("depthwise", lambda x: tf.nn.depthwise_conv2d(
             x, floats(3, 3, 4, 2), [1] * 4, "SAME", dilations=[2, 2]),
         IMAGE, fixed=CHANNELS, needs=(7, 7), ops=ONE_DILATED_CONV),
    case("1-D", lambda x: tf.nn.convolution(x, floats(3, 4, 3), padding="SAME", dilations=3),
         floats(2, 11, 4), fixed=CHANNELS, needs=(7, 7), ops=ONE_DILATED_CONV),
    case("crops more than it pads", lambda x: tf.batch_to_space(
             conv((1, 1, 4, 3), 1, "VALID")(tf.space_to_batch(x, [2, 2], [[1, 0], [0, 0]])),
             [2, 2], [[2, 1], [0, 3]]), IMAGE),
    case("dilated pool", lambda x: tf.nn.pool(x, [2, 2], "MAX", dilations=[2, 2]), IMAGE,
         fixed=CHANNELS),
])  # fmt: skip

test_transposed_convolutions = cases_test([
    *[case(f"to {size} {kernel[:2]} {padding}", transposed_to(size, kernel, strides, padding),
           floats(2, 3, 4, 4))
      for size, kernel, strides, padding in [
          ((6, 8), (3, 4, 2, 4), 2, "SAME"), ((5, 7), (3, 4, 2, 4), 2, "SAME"),
          ((9, 10), (1, 2, 2, 4), 3, "SAME"), ((7, 10), (3, 3, 2, 4), 2, "VALID"),
          ((5, 8), (3, 3, 2, 4), 2, EXPLICIT)]],
    case("doubled", doubled, IMAGE, needs=(7, 7), ops={"Shape": 0}),
    case("to the size of another tensor", down_and_up, IMAGE),
    case("1-D", lambda x: tf.nn.conv1d_transpose(x, floats(3, 2, 4), [2, 10, 2], 2),
         floats(2, 5, 4)),
    case("3-D", lambda x: tf.nn.conv3d_transpose(x, floats(2, 2, 3, 2, 4), [1, 4, 6, 4, 2], 2),
         floats(1, 2, 3, 2, 4)),
    case("depthwise", lambda x: tf.nn.depthwise_conv2d_backprop_input(
             [2, 18, 16, 2], floats(3, 3, 2, 2), x, [1, 2, 2, 1], "SAME"), IMAGE),
])  # fmt: skip

test_pools = cases_test([
    *[case(f"{pool.__name__} {k} stride {s} {padding}",
           lambda x, a=(k, s, padding), pool=pool: pool(x, *a), IMAGE - 2)
      for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
      for k, s, padding in [(2, 2, "VALID"), (3, 2, "SAME"), (2, 1, "SAME"), (2, 4, "SAME"),
                            (1, 3, "SAME"), (12, 3, "SAME")]],
    case("explicit", lambda x: tf.nn.max_pool2d(x, 3, 2, EXPLICIT), IMAGE - 2),
    case("zeros padded and added", lambda x: tf.nn.max_pool2d(
        tf.pad(conv((1, 1, 4, 3), 1, "SAME")(x), EXPLICIT) + 0.0, 2, 2, "VALID"), IMAGE),
    case("padded by the window's size", lambda x: tf.nn.avg_pool2d(
        tf.pad(x, EXPLICIT), 2, 2, "VALID"), IMAGE),
    case("zeros padded after a relu", lambda x: tf.nn.max_pool2d(
        tf.pad(tf.nn.relu(x), EXPLICIT), 3, 2, "VALID"), IMAGE - 1, ops={"Pad": 0}),
    case("zeros padded first", lambda x: tf.nn.max_pool2d(tf.pad(x, EXPLICIT), 3, 2, "VALID"),
         IMAGE - 2),
    case("zeros padded before SAME average",
         lambda x: tf.nn.avg_pool2d(tf.pad(x, EXPLICIT), 3, 1, "SAME"), IMAGE - 2),
    case("MaxPoolV2", lambda x: raw.MaxPoolV2(
        input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"), IMAGE),
    case("uint8", lambda x: tf.nn.max_pool2d(x, 2, 3, "SAME"), (IMAGE * 9 + 99).astype(np.uint8)),
    case("1-D", lambda x: tf.nn.avg_pool1d(x, 3, 2, "SAME"), floats(2, 8, 3), ops={"Squeeze": 0}),
    case("max 3-D", lambda x: tf.nn.max_pool3d(x, 2, 2, "SAME"), floats(1, 3, 4, 5, 2)),
    case("average 3-D", lambda x: tf.nn.avg_pool3d(x, 2, 2, "SAME"), floats(1, 3, 4, 5, 2)),
    channels_first_case("NCHW", lambda x, f: tf.nn.avg_pool2d(x, [3, 2], [2, 1], "SAME", f)),
])  # fmt: skip

test_normalizations = cases_test([
    case("inference", lambda x: batch_norm(x)[0], IMAGE, needs=(7, 7)),
    case("training", lambda x: batch_norm(x, training=True), IMAGE),
    case("running average", lambda x: batch_norm(x, training=True, exponential_avg_factor=0.1),
         IMAGE),
    case("float16", lambda x: batch_norm(x)[0], IMAGE.astype(np.float16)),
    channels_first_case("NCHW", lambda x, f: batch_norm(x, f)[0]),
    channels_first_case("NCDHW", lambda x, f: batch_norm(x, f)[0], floats(2, 3, 2, 3, 4)),
    case("LRN", lambda x: tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.75), IMAGE),
    case("LRN wider than the channels", tf.nn.local_response_normalization, IMAGE),
])  # fmt: skip
