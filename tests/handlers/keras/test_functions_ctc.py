"""keras.ops.ctc_decode and ctc_loss."""

from harness.graphs import floats, ints
from harness.keras_cases import keras_test
from harness.keras_functions import ops_case


def decoded(ops, x, lengths):
    return [
        *ops.ctc_decode(x, lengths),
        *ops.ctc_decode(x, lengths, merge_repeated=False, mask_index=None),
        *ops.ctc_decode(x, lengths, "beam_search", beam_width=6, top_paths=2),
        *ops.ctc_decode(x, lengths, "beam_search", beam_width=2, mask_index=-2),
    ]


def losses(ops, x, frames, labels, counts):
    return [ops.ctc_loss(labels, x, counts, frames, mask_index=mask) for mask in (0, 2, -1)]


test_ctc = keras_test(
    ops_case("decode", decoded, floats(3, 7, 5) * 2, ints([7, 1, 4]), needs=11),
    # The last three rows have no labels, too few frames, and no frames.
    ops_case("loss", losses, floats(5, 6, 5), ints([6, 4, 3, 2, 0]),
             ints([[1, 1, 3], [4, 2, -1], [0, 0, 0], [3, 1, 4], [1, 0, 0]]), ints([3, 2, 0, 3, 1]),
             needs=11),
)  # fmt: skip
