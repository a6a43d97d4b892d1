"""Small TFLite files: written by hand, from TensorFlow's converter, and damaged in their tables."""

from pathlib import Path
from random import Random

import tensorflow as tf
from fuzz.seeding import write_seeds
from harness.graphs import floats
from loader.tflite.containers import add_metadata, add_signature, save_with_weights_at, zipped
from mutation.tflite_edits import edit_tflite

from loader.tflite import samples

EDITED_COPIES = 20


def by_hand():
    signed = samples.adding([-1, 3])
    add_signature(signed.main, "serving_default", [("a", 0)], [("b", 2)])
    yield signed
    yield from (samples.int4_weights(), samples.sparse_blocks(), samples.words())
    yield from (samples.accumulator(), samples.recurrent(), samples.table())
    yield from (samples.accumulator_in_branch(True), samples.accumulator_in_loop(True))
    yield from (samples.flex_leaky_relu(alpha=0.5), samples.flex_tables([{}]))
    yield samples.nested_composites(2, calls=2)


def network(x):
    x = tf.nn.relu6(tf.nn.conv2d(x, floats(2, 2, 2, 2), 1, "SAME") + floats(2))
    x = tf.nn.depthwise_conv2d(
        tf.pad(x, [[0, 0], [1, 1], [0, 0], [0, 0]]), floats(2, 2, 2, 1), [1] * 4, "VALID"
    )
    x = tf.concat([tf.nn.avg_pool2d(x, 2, 2, "SAME"), x[:, ::2, ::2]], 3)
    return tf.nn.softmax(tf.reduce_mean(x, [1, 2]) @ floats(4, 3))


def converted(is_quantized):
    function = tf.function(network)
    trace = function.get_concrete_function(tf.TensorSpec([1, 4, 4, 2]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([trace], function)
    if is_quantized:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[floats(1, 4, 4, 2)]]
    return converter.convert()


def seeds():
    labelled = zipped({"labels.txt": "cat\ndog"}, add_metadata(samples.adding()).to_bytes())
    yield from (labelled, zipped({"model.tflite": labelled}, bytes(2)))
    yield Path(save_with_weights_at(samples.adding(), 601)).read_bytes()
    random = Random(0)
    for content in [*(model.to_bytes() for model in by_hand()), converted(False), converted(True)]:
        yield content
        # The fuzzer can't add a field or lengthen a list by itself.
        edited = (edit_tflite(content, random) for _ in range(EDITED_COPIES))
        yield from (each[0] for each in edited if each)


write_seeds(seeds())
