"""Write tiny_cnn.pb, a frozen image classifier with seeded weights.

tools/python examples/make_tiny_cnn.py
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def build() -> Any:
    generator = np.random.default_rng(0)

    def weights(name: str, *shape: int) -> Any:
        return tf.constant(generator.uniform(-0.3, 0.3, shape), tf.float32, name=name)

    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 32, 32, 3], name="image")
        for index, dilation in enumerate([1, 2]):
            with tf.name_scope(f"block{index}"):
                kernel = weights("kernel", 3, 3, x.shape[-1], 8)
                x = tf.nn.atrous_conv2d(x, kernel, dilation, "SAME")
                mean, variance = weights("mean", 8), 1 + weights("variance", 8)
                x = tf.nn.batch_normalization(x, mean, variance, weights("beta", 8), None, 1e-3)
                x = tf.nn.max_pool2d(tf.nn.relu(x), 2, 2, "VALID")
        logits = tf.reduce_mean(x, [1, 2]) @ weights("dense", 8, 10) + weights("bias", 10)
        tf.nn.softmax(logits, name="scores")
    return graph.as_graph_def()


if __name__ == "__main__":
    path = Path(__file__).with_name("tiny_cnn.pb")
    path.write_bytes(build().SerializeToString(deterministic=True))
