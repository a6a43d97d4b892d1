import numpy as np
import pytest
import tensorflow as tf
from harness.converter import NEWEST_OPSET, convert
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
# Enough values to tell a truncated normal distribution from a whole one.
SHAPE = ints([300, 200])
LOGITS = np.float32([[0, 1, -np.inf, 2, np.nan], [500, 499, 0, 500, 498]])
BOXES = np.float32([[[0.1, 0.1, 0.4, 0.3], [0.5, 0.6, 0.9, 1], [0.2, 0.2, 0.2, 0.9]]])


def random_case(name, function, *arrays, draws=1):
    return case(name, function, *arrays, draws=draws, fixed=[(0,)] + [()] * (len(arrays) - 1))


def crop_numbers(sample):
    return [tf.unstack(tf.reshape(part, [length])) for part, length in zip(sample, (3, 3, 4))]


def by_rows(classes):
    return tf.unstack(classes, 2)


test_distributions = cases_test([
    random_case("uniform", lambda shape: [
        raw.RandomUniform(shape=shape, dtype=t) for t in (tf.float16, tf.float32)], SHAPE // 2),
    random_case("normal", lambda shape: [
        raw.RandomStandardNormal(shape=shape, dtype=t) for t in (tf.float32, tf.float64)],
        SHAPE // 2),
    random_case("truncated", lambda shape: [
        raw.TruncatedNormal(shape=shape, dtype=t) for t in (tf.float16, tf.float32)], SHAPE),
    random_case("integers", lambda shape, low: [
        raw.RandomUniformInt(shape=shape, minval=low, maxval=3),
        raw.RandomUniformInt(shape=shape, minval=-(2**31), maxval=2**31 - 1),
        raw.RandomUniformInt(shape=shape, minval=np.int64(5), maxval=np.int64(9))],
        SHAPE // 3, ints(-2)),
    random_case("large integers", lambda shape, limit: [
        (x := tf.random.uniform(shape, -limit, limit, tf.int64)), x % 4],
        SHAPE // 3, ints(2**62, np.int64)),
    case("two draws are independent", lambda x: [
        draw(tf.shape(x)) - draw(tf.shape(x)) for draw in (tf.random.uniform, tf.random.normal)],
         floats(5000), draws=1),
    case("scalars and nothing", lambda x: [
        tf.random.normal([]) + x, tf.random.uniform([0, 2]), tf.random.shuffle(x)],
         floats(), draws=500),
    case("multinomial", lambda logits: [
        by_rows(raw.Multinomial(logits=logits, num_samples=5000, output_dtype=t))
        for t in (tf.int32, tf.int64)], LOGITS, draws=1),
    case("a run-time number of samples", lambda *a: by_rows(tf.random.categorical(*a)),
         LOGITS, ints(5000), draws=1),
    case("empty batches", lambda x: [tf.random.categorical(x, 3), tf.random.shuffle(x)],
         LOGITS[:0], draws=1),
    case("shuffle", lambda x: raw.RandomShuffle(value=x)[:2000], np.arange(20_000).reshape(-1, 1),
         draws=1),
    random_case("crops", lambda size, boxes: crop_numbers(raw.SampleDistortedBoundingBoxV2(
        image_size=size, bounding_boxes=boxes, min_object_covered=0.8, max_attempts=4,
        aspect_ratio_range=[0.5, 2], area_range=[0.1, 0.6])), ints([40, 60, 3]), BOXES, draws=800),
    random_case("crops without boxes", lambda size, boxes: crop_numbers(
        raw.SampleDistortedBoundingBox(
            image_size=size, bounding_boxes=boxes, max_attempts=9,
            min_object_covered=0.4, use_image_if_no_bounding_boxes=True)),
        ints([30, 20, 3], np.int64), BOXES[:, :0], draws=400),
])  # fmt: skip


@pytest.mark.parametrize("opset", [15, NEWEST_OPSET])
def test_a_shuffle_keeps_every_row_and_noise_keeps_its_bounds(opset):
    def function(x):
        return tf.random.shuffle(x), tf.random.truncated_normal([20_000])

    graph = Frozen(function, floats(300, 2))
    rows, noise = convert(graph.save(), *graph.flags, "--opset", opset)(*graph.arrays)
    assert sorted(rows.tolist()) == sorted(graph.arrays[0].tolist())
    assert 1.98 < np.abs(noise).max() <= 2
