"""Beam search, the CTC loss, and the edit distance that scores their results."""

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
LENGTHS = ints([9, 0, 4, 1])
# The 4 is the blank, which ends a row. The fourth row is too long for its frames, the fifth only
# because its labels repeat.
LABELS = ints([[0, 0, 2, 1], [3, -1, -1, -1], [1, 4, 4, -1], [0, 1, 2, -1], [2, 2, -1, -1]])
FRAMES = ints([7, 0, 5, 2, 2])


def searched(scores, lengths, width, paths=1, merge=False):
    return raw.CTCBeamSearchDecoder(
        inputs=scores, sequence_length=lengths, beam_width=width, top_paths=paths,
        merge_repeated=merge,
    )  # fmt: skip


def sparse(dense):
    return tf.sparse.map_values(lambda x: x - 1, tf.sparse.from_dense(dense + 1))


def lost(scores, labels, lengths, **options):
    labels = sparse(labels)
    return raw.CTCLoss(
        inputs=scores, labels_indices=labels.indices, labels_values=labels.values,
        sequence_length=lengths, ignore_longer_outputs_than_inputs=True, **options,
    )  # fmt: skip


def distances(guess, truth):
    guess, truth = sparse(guess), sparse(truth)
    return [tf.edit_distance(guess, truth, normalize) for normalize in (True, False)]


def assert_same_as_float32(results, expected):
    """TensorFlow's float64 kernels add probabilities in float32."""
    assert [y.dtype for y in results] == [y.dtype for y in expected]
    assert_same(*([y.astype(np.float32) for y in ys] for ys in (results, expected)))


test_ctc = cases_test([
    case("beams", lambda x, n: [searched(x, n, 1), searched(x, tf.maximum(n, 1), 30, 3, True)],
         floats(9, 4, 5) * 2, LENGTHS),
    case("losses", lambda *x: [
        lost(*x), lost(*x, preprocess_collapse_repeated=True, ctc_merge_repeated=False)],
        floats(7, 5, 5) * 3, LABELS, FRAMES),
    case("float64", lambda x, labels, n: [lost(x, labels, n)[0], searched(x, n, 4)],
         floats(7, 5, 5, dtype=np.float64), LABELS, FRAMES, assert_same=assert_same_as_float32),
    case("edit distances", distances,
         ints([[[1, 2, -1, 3], [-1] * 4, [4, 4, 0, 1]], [[2, -1, -1, -1], [-1] * 4, [0, 1, 2, 3]]]),
         ints([[[2, 3, 1, 1, 3], [5, 5, -1, -1, -1]], [[-1] * 5, [-1] * 5], [[7] * 5] * 2])),
])  # fmt: skip


@pytest.mark.parametrize(("width", "classes"), [(3, 3), (8, 4), (20, 30)])
def test_the_whole_beam_is_tensorflows(width, classes):
    """In long searches prefixes leave the beam and return, and some are wiped before their turn."""
    scores = floats(40, 24, classes) * np.linspace(0.5, 4, 24, dtype=np.float32)[:, None]
    graph = Frozen(lambda x, n: searched(x, n, width, width), scores, ints(np.arange(17, 41)))
    model = convert(graph.save(), *graph.flags)
    assert_same(model(*graph.arrays), graph.expected())


def test_no_sequences_give_no_labels():
    """TensorFlow rejects them, but the runtime's TopK would abort."""
    graph = Frozen(lambda x, n: searched(x, n, 2), floats(3, 0, 4), ints([]),
                   shapes=[[3, None, 4], [None]])  # fmt: skip
    results = convert(graph.save(), *graph.flags)(*graph.arrays)
    assert [y.shape for y in results] == [(0, 2), (0,), (2,), (0, 1)]


def test_too_wide_a_beam_is_refused():
    graph = Frozen(lambda x, n: searched(x, n, 5000), floats(9, 4, 5), LENGTHS)
    assert "narrower beam" in refusal(4, graph.save(), *graph.flags)


def test_the_wrappers_convert_from_a_saved_model():
    import keras
    import tf_keras

    def serve(scores, labels):
        chances = tf.nn.softmax(scores)
        frames = tf.fill(tf.shape(scores)[:1], 6)
        counts = tf.reduce_sum(tf.cast(labels > 0, tf.int32), 1)
        results = [
            tf.nn.ctc_loss(sparse(labels), scores, None, frames, False, blank_index=-1),
            keras.ops.ctc_loss(labels, scores, counts, frames),
            keras.ops.ctc_decode(scores, frames, "beam_search", beam_width=5, top_paths=2),
            tf_keras.backend.ctc_batch_cost(labels, chances, frames[:, None], counts[:, None]),
            tf_keras.backend.ctc_decode(chances, frames, greedy=False, beam_width=5),
        ]
        return {f"y{i}": y for i, y in enumerate(tf.nest.flatten(results))}

    specs = [tf.TensorSpec([None, 6, 5], name="a"), tf.TensorSpec([None, 3], tf.int32, name="b")]
    module = tf.Module()
    module.serve = tf.function(serve, input_signature=specs, autograph=False)
    tf.saved_model.save(module, "model", module.serve)
    arrays = floats(2, 6, 5), ints([[1, 1, 3], [2, 0, 0]])
    expected = [y.numpy() for y in module.serve(*arrays).values()]
    assert_same(convert("model")(*arrays), expected)
