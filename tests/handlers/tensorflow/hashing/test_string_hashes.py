"""The StringToHashBucket ops, and Fingerprint."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints, v1
from harness.op_cases import case, cases_test

EXTENSIONS = ("--extra_opset", "ai.onnx.contrib:1")
MOST = 2**63 - 1
POWERS = [sign * (10**n - less) for n in range(19) for less in (0, 1) for sign in (1, -1)]
EDGES = np.int64([*POWERS, MOST, -MOST - 1])
# Every length at which one of the hashes changes its formula, or starts a block.
TEXTS = np.array(
    ["".join(chr(33 + (7 * i + n) % 90) for i in range(n)) for n in [*range(131), 192, 193, 1000]]
    + ["é", "日本語" * 9, "😀 \t\n\x7f" * 20, "".join(map(chr, range(1, 2100))), ""],
    object,
)
fast = tf.strings.to_hash_bucket_fast


def each_hash(text, buckets=MOST):
    return [
        fast(text, buckets),
        tf.strings.to_hash_bucket(text, buckets),
        tf.strings.to_hash_bucket_strong(text, buckets, [-3, 2**62 + 5]),
    ]


def limits_of(dtype):
    return np.array([np.iinfo(dtype).min, 0, 9, 10, 100, np.iinfo(dtype).max], dtype)


def moved(x, picks):
    text = tf.as_string(x)
    table = tf.constant([["a", "bc"], ["", "12"], ["é", "x" * 70]])
    return [
        fast(tf.gather(tf.transpose(tf.reshape(text, [-1, 2])), picks, axis=1)[::-1], 1000),
        fast(tf.gather(table, picks), 1000),
        fast(text, 1),
    ]


def mixed(x):
    text = tf.as_string(x)
    names = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(np.int64([1, 9]), ["one", "007"]), "?"
    )
    parts = [
        tf.where(x > 5, text, "small"),
        names.lookup(x),
        tf.as_string(x > 0),
        tf.pad(tf.as_string(tf.cast(x, tf.int8)), [[1, 0]]),
    ]
    return [fast(tf.concat(parts, 0), MOST), fast(parts[1], 77)]


def in_control_flow(x, flag):
    text = tf.as_string(x)
    chosen = tf.cond(flag, lambda: text[::-1], lambda: tf.fill(tf.shape(x), "none"))
    _, carried = tf.while_loop(
        lambda i, _: i < 3, lambda i, last: (i + 1, tf.where(x > 9, last, text)), (0, chosen)
    )
    return [fast(carried, 1000), tf.map_fn(lambda one: fast(one, 99), text, tf.int64)]


def joined(x, y):
    left, right = tf.as_string(x), tf.as_string(y)
    pair = tf.strings.join([left, right], "_")
    return [
        *each_hash(pair),
        fast(
            "user " + tf.where(x > 5, left, "none") + " of a rather long list of users " + left,
            MOST,
        ),
        fast(tf.as_string(y, width=6, fill="0"), 1000),
    ]


def unknown_ids(x):
    known = tf.lookup.KeyValueTensorInitializer(np.int64([10, -1]), np.int64([0, 1]))
    return tf.lookup.StaticVocabularyTable(known, 7).lookup(x)


def fused(x):
    attributes = {
        "T": v1.AttrValue(type=x.dtype.as_datatype_enum),
        "num_buckets": v1.AttrValue(i=1000),
    }
    op = x.graph.create_op(
        "_TensorToHashBucketFast", [x], [tf.int64], name="hash", attrs=attributes
    )
    return op.outputs


def fingerprints(x):
    rows = tf.tile(tf.reshape(x, [-1, 2]), [1, 9])
    return [
        tf.fingerprint(part)
        for part in (
            x > 0,
            tf.cast(x, tf.int32),
            tf.cast(tf.reshape(rows, [-1, 6, 3]), tf.int16),
            rows,
            tf.as_string(x),
            tf.as_string(rows[:, :3]),
        )
    ]


test_hashes = cases_test(
    [
        case("int64", lambda x: each_hash(tf.as_string(x), 1000), EDGES.reshape(-1, 2)),
        case(
            "other_types",
            lambda *xs: [fast(tf.as_string(x), MOST) for x in xs],
            *map(limits_of, [np.int8, np.uint16, np.int32, np.uint64]),
            np.array(-7),
        ),
        case("constants", lambda x: [y + x for y in each_hash(TEXTS)], np.array(0)),
        case("moved", moved, EDGES, ints([2, 0, 2])),
        case("mixed", mixed, EDGES),
        case("in_control_flow", in_control_flow, EDGES[:12], np.array(True)),
        case("joined", joined, EDGES, EDGES[::-1].astype(np.int32)),
        case("unknown_ids", unknown_ids, EDGES),
        case("fused", fused, limits_of(np.int16)),
        case("fingerprints", fingerprints, EDGES),
    ]
)


def converted(function, *arrays, flags=()):
    graph = Frozen(function, *arrays, shapes=[None] * len(arrays))
    return graph, convert(graph.save(), *graph.flags, *flags)


@pytest.mark.parametrize("opset", [15, 18])
def test_gives_the_buckets_of_100_000_ids(opset):
    generator = np.random.default_rng(19)
    bits = generator.integers(-MOST - 1, MOST, 100_000, endpoint=True)
    ids = np.concatenate([EDGES, bits >> generator.integers(0, 64, bits.size)])
    assert {len(str(number)) for number in ids} == set(range(1, 21))
    graph, model = converted(lambda x: each_hash(tf.as_string(x)), ids, flags=["--opset", opset])
    assert [used.domain for used in model.proto.opset_import] == [""]
    for some in (ids, ids[:0]):
        expected = graph.expected(some)
        for results in model.in_each_runtime(some):
            assert_same(results, expected)


def test_hashes_any_string_with_the_extensions():
    def hashes(text):
        return [*each_hash(text), tf.fingerprint(tf.reshape(text, [-1]))]

    graph, model = converted(hashes, TEXTS[None], flags=EXTENSIONS)
    for some in (TEXTS[None], TEXTS[:20].reshape(4, 5), TEXTS[:1, None], TEXTS[:0, None]):
        assert_same(model(some), graph.expected(some))


def refusal_of(function, array):
    graph = Frozen(function, array)
    return refusal(4, graph.save(), *graph.flags)


def test_refuses_other_strings_without_the_extensions():
    message = refusal_of(lambda text: fast(tf.concat([text, ["a"]], 0), 5), TEXTS)
    assert "StringToHashBucketFast" in message
    assert " ".join(EXTENSIONS) in message


def test_knows_nothing_of_strings_that_are_fed_at_a_cut():
    graph = Frozen(lambda x: fast(tf.as_string(x, name="text"), 5), EDGES)
    assert "made from integers" in refusal(
        4, graph.save(), "--inputs", "text:0", "--outputs", "y0:0"
    )


def test_refuses_the_fingerprint_of_floats():
    assert "can't read their bits" in refusal_of(tf.fingerprint, floats(2, 3))
