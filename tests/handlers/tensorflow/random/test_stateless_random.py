import numpy as np
import tensorflow as tf
from harness.converter import convert, refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
SHAPE = ints([7, 9])
SEED = ints([-5, 2])
WIDE_SEED = ints([2**62 + 3, -(2**40)], np.int64)
LOGITS = np.float32([[0, 1, -np.inf, 2, np.nan], [500, 499, 0, 500, 498]])
BOXES = np.float32([[[0.1, 0.1, 0.4, 0.3], [0.5, 0.6, 0.9, 1], [0.2, 0.2, 0.2, 0.9]]])
FLOATS = (tf.float16, tf.float32, tf.float64)


def seeded(name, function, *arrays, **options):
    return case(name, function, *arrays, fixed=(0,), **options)


def generator(seed):
    key, counter = raw.StatelessRandomGetKeyCounter(seed=seed)
    return {"key": key, "counter": counter, "alg": raw.StatelessRandomGetAlg()}


def both_versions(old, new):
    def function(shape, seed):
        keys = raw.StatelessRandomGetKeyCounterAlg(seed=seed)._asdict()
        return [old(shape=shape, seed=seed), *(new(shape=shape, dtype=t, **keys) for t in FLOATS)]

    return function


def integers(shape, seed):
    keys = generator(seed)
    return [
        raw.StatelessRandomUniformInt(shape=shape, seed=seed, minval=-(2**31), maxval=2**31 - 1),
        *(
            raw.StatelessRandomUniformIntV2(shape=shape, minval=-limit, maxval=limit, **keys)
            for limit in (np.int32(3), np.int64(5), np.int64(2**63 - 7))
        ),
    ]


def all_bits(shape, key, counter):
    return [
        raw.StatelessRandomUniformFullIntV2(shape=shape, key=key, counter=counter, alg=3, dtype=t)
        for t in (tf.int32, tf.uint32, tf.int64, tf.uint64)
    ]


def crops(size, boxes, seed):
    return [
        raw.StatelessSampleDistortedBoundingBox(
            image_size=size,
            bounding_boxes=boxes,
            min_object_covered=covered,
            seed=seed + attempts,
            max_attempts=attempts,
            aspect_ratio_range=[0.5, 2],
        )
        for covered, attempts in [(0.1, 1), (1.0, 2), (0.9, 20), (1.0, 100)]
    ]


test_same_values = cases_test([
    seeded("uniform", both_versions(raw.StatelessRandomUniform, raw.StatelessRandomUniformV2),
           SHAPE, SEED),
    seeded("normal", both_versions(raw.StatelessRandomNormal, raw.StatelessRandomNormalV2),
           SHAPE, WIDE_SEED),
    seeded("truncated", both_versions(raw.StatelessTruncatedNormal, raw.StatelessTruncatedNormalV2),
           SHAPE * 3, SEED),
    seeded("bfloat16", lambda seed: tf.cast(
        tf.random.stateless_uniform([9], seed, dtype=tf.bfloat16), tf.float32), SEED),
    seeded("integers", integers, SHAPE, WIDE_SEED),
    seeded("the counter carries and wraps", all_bits, SHAPE, np.uint64([2**63 + 5]),
           np.uint64([2**64 - 3, 2**64 - 1])),
    seeded("split and fold in", lambda seed: [
        tf.random.split(seed, 3), tf.random.fold_in(seed, 9),
        raw.StatelessRandomUniformFullInt(shape=[3], seed=seed)], SEED),
    case("static sizes need no new opset", lambda x, seed: x + tf.random.stateless_normal(
        [3, 5], seed), floats(5), SEED, fixed=(0,), needs=(9, 9)),
    case("a constant seed folds", lambda x: x + tf.random.stateless_normal([3, 5], [1, 2]),
         floats(5), needs=(7, 7), ops={"Loop": 0, "Add": 1, "Sin": 0}),
    case("dropout", lambda x: tf.nn.experimental.stateless_dropout(x, 0.5, [3, 4]), floats(6, 7)),
    case("scalars and nothing", lambda x, seed: [
        tf.random.stateless_normal([], seed), tf.random.stateless_uniform(tf.shape(x), seed),
        tf.random.stateless_categorical(x, 2, seed),
        raw.StatelessShuffle(value=x, **generator(seed))], floats(0, 3), SEED),
    case("classes", lambda logits, count, seed: tf.random.stateless_categorical(
        logits, count, seed), LOGITS, ints(13), SEED),
    case("shuffle", lambda x, seed: [
        raw.StatelessShuffle(value=x[:n], **generator(seed)) for n in (1, 2, 500)],
         np.arange(1000).reshape(-1, 2), SEED),
    seeded("crops", crops, ints([40, 60, 3]), BOXES, SEED),
])  # fmt: skip


def test_each_run_follows_its_seed():
    graph = Frozen(lambda seed: tf.random.stateless_uniform([50], seed), SEED)
    model = convert(graph.save(), *graph.flags)
    assert "warning" not in model.messages
    for seed in (SEED, SEED + 1, SEED):
        np.testing.assert_array_equal(model(seed), graph.expected(seed))


def test_another_generator_is_refused():
    graph = Frozen(lambda seed: tf.random.stateless_uniform([3], seed, alg="threefry"), SEED)
    assert "only the Philox generator" in refusal(4, graph.save(), *graph.flags)
