"""What can tell whether float16 was rounded between two ops."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats
from harness.op_cases import case, cases_test

LARGE, STEP = np.float16([2048, 1000, 3]), np.float16([1, 0.2, -0.0001])

test = cases_test([
    case("comparison", lambda x, y: [x + y > x, tf.equal((x + y) * 2, x * 2)], LARGE, STEP),
    case("floor", lambda x, y: tf.floor(x + y) - x, LARGE, STEP),
    case("cast", lambda x, y: tf.cast(x + y, tf.int32), LARGE, STEP),
    case("after a cast", lambda x: tf.floor(tf.cast(x, tf.float16)), np.float32([2.9999, 1.5])),
    case("after a sum", lambda x: tf.cast(tf.reduce_sum(x, 0), tf.int32), np.stack([LARGE, STEP])),
    case("through a reshape", lambda x, y: tf.reshape(x + y, [-1, 1]) > x[:, None], LARGE, STEP),
    case("overflow", lambda x: tf.math.is_inf(x * x), LARGE),
    case("largest of products", lambda x: (lambda y: tf.equal(y, tf.reduce_max(y, 1, True)))(x * x),
         floats(4, 5, dtype="f2")),
])  # fmt: skip
