import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def random_boxes(*shape):
    corners = 0.3 * floats(*shape, 2) + 0.3
    return np.concatenate([corners, corners + 0.4 * positives(*shape, 2, seed=1)], -1)


BOXES, SCORES = random_boxes(40), floats(40)
# One with half of its area, the first with its corners swapped, two without area, and a far one.
ODD_BOXES = np.float32([[0, 0, 1, 1], [0, 0, 1, 0.5], [1, 1, 0, 0], [0] * 4, [0] * 4, [5, 5, 6, 6]])


def hard(boxes, scores, most=12):
    given = {"boxes": boxes, "scores": scores, "max_output_size": most}
    iou, least, zero = (tf.constant(number, scores.dtype) for number in (0.5, -0.5, 0))
    results = [raw.NonMaxSuppressionV2(**given, iou_threshold=iou)]
    if scores.dtype == tf.float32:
        results.append(raw.NonMaxSuppression(**given, iou_threshold=0.1))
    given |= {"iou_threshold": iou, "score_threshold": least}
    return [
        *results,
        raw.NonMaxSuppressionV3(**given),
        raw.NonMaxSuppressionV4(**given),
        raw.NonMaxSuppressionV4(**given, pad_to_max_output_size=True),
        raw.NonMaxSuppressionV5(**given, soft_nms_sigma=zero, pad_to_max_output_size=True),
    ]


def soft(boxes, scores, sigma=0.3):
    return [
        raw.NonMaxSuppressionV5(
            boxes=boxes, scores=scores, max_output_size=35, iou_threshold=0.4,
            score_threshold=least, soft_nms_sigma=sigma, pad_to_max_output_size=padded,
        )
        for least, padded in [(0.2, True), (-np.inf, False)]
    ]  # fmt: skip


def combined(boxes, scores, per_class=4, total=15):
    return [
        raw.CombinedNonMaxSuppression(
            boxes=boxes, scores=scores, max_output_size_per_class=per_class, max_total_size=total,
            iou_threshold=0.2, score_threshold=least, pad_per_class=flag, clip_boxes=flag,
        )
        for least, flag in [(0.8, True), (-np.inf, False)]
    ]  # fmt: skip


test_box_suppression = cases_test([
    case("hard", hard, BOXES, SCORES, needs=(10, 10), ops={"Loop": 0}),
    case("float16", hard, BOXES.astype(np.float16), SCORES.astype(np.float16)),
    *[case(f"at most {most}, by an input", hard, BOXES, SCORES, ints(most)) for most in (0, 50)],
    case("ties and odd boxes", lambda *inputs: hard(*inputs) + soft(*inputs),
         ODD_BOXES, np.float32([1, 1, 1, 1, 1, -np.inf])),
    case("NaN scores", lambda *inputs: hard(*inputs) + soft(*inputs),
         ODD_BOXES, np.float32([np.nan, 1, 2, np.nan, -0.5, 0])),
    case("no boxes", lambda *inputs: hard(*inputs) + soft(*inputs), BOXES[:0], SCORES[:0]),
    case("soft", soft, BOXES, SCORES),
    *[case(f"sigma {sigma}, by an input", soft, BOXES, SCORES, np.float32(sigma))
      for sigma in (0, 0.5)],
    case("combined", combined, random_boxes(2, 20, 1), floats(2, 20, 3), fixed=[{2}, ()]),
    case("combined, with boxes for each class", combined, random_boxes(2, 20, 3), floats(2, 20, 3)),
    case("combined, with more room than boxes", combined,
         random_boxes(3, 6, 1), 2 * floats(3, 6, 2), ints(8), ints(20)),
    case("combined, with no boxes", combined, random_boxes(2, 0, 1), floats(2, 0, 3),
         fixed=[{2}, ()]),
    case("combined, with no images", combined, random_boxes(0, 5, 1), floats(0, 5, 2),
         fixed=[{2}, ()]),
    case("combined, with no score high enough", combined,
         random_boxes(1, 5, 1), floats(1, 5, 2) / 10),
])  # fmt: skip
