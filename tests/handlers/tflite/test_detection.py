import functools

import numpy as np
from harness.converter import convert
from harness.graphs import floats, positives
from harness.tflite_cases import case, cases_test
from harness.tflite_operands import const, levels

CORNERS = floats(12, 2) / 3
BOXES = np.concatenate([CORNERS, CORNERS + positives(12, 2)], 1)
SCORES = positives(12) / 3
# The second overlaps the first by exactly 0.5, and the third is flipped.
EXACT = np.float32([[0, 0, 2, 2], [0, 0, 2, 1], [9, 9, 7, 7], [7, 7, 9, 8.5]])
EXACT_SCORES = np.float32([0.9, 0.8, 0.5, 0.25])
hard = functools.partial(case, gives=[np.int32] * 2)
soft = functools.partial(case, gives=[np.int32, np.float32, np.int32])

test_suppression = cases_test(
    [
        hard("NON_MAX_SUPPRESSION_V4", BOXES, SCORES, 10, 0.3, 0.15),
        hard("NON_MAX_SUPPRESSION_V4 few slots", BOXES, SCORES, 2, 0.5, 0.0),
        hard(
            "NON_MAX_SUPPRESSION_V4 fed settings",
            BOXES,
            SCORES,
            np.int32(15),
            np.float32(0.4),
            np.float32(0.1),
        ),
        hard("NON_MAX_SUPPRESSION_V4 at the thresholds", EXACT, EXACT_SCORES, 4, 0.5, 0.25),
        hard("NON_MAX_SUPPRESSION_V4 no overlap allowed", EXACT, EXACT_SCORES, 4, 0.0, 0.0),
        hard("NON_MAX_SUPPRESSION_V4 none left", BOXES, SCORES, 3, 0.5, 9.0),
        soft("NON_MAX_SUPPRESSION_V5 hard", BOXES, SCORES, 10, 0.3, 0.15, 0.0),
        soft("NON_MAX_SUPPRESSION_V5 soft", BOXES, SCORES, 10, 1.0, 0.1, 0.5),
        soft("NON_MAX_SUPPRESSION_V5 soft and hard", BOXES, SCORES, 10, 0.4, 0.05, 0.5),
        soft("NON_MAX_SUPPRESSION_V5 at the thresholds", EXACT, EXACT_SCORES, 4, 0.5, 0.25, 0.5),
    ]
)

ENCODINGS = floats(1, 12, 4)
ANCHORS = np.concatenate([CORNERS, positives(12, 2)], 1)
CLASS_SCORES = positives(1, 12, 4) / 3
# Few levels, as a quantized model has them, so many scores are equal.
TIED_SCORES = np.round(CLASS_SCORES * 8) / 8


def detection(name, encodings=ENCODINGS, scores=CLASS_SCORES, anchors=None, **changes):
    options = {
        "max_detections": 4,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "nms_score_threshold": 0.125,
        "nms_iou_threshold": 0.4,
        **{f"{axis}_scale": scale for axis, scale in zip("yxhw", (10.0, 8.0, 5.0, 4.0))},
    }
    operands = (encodings, scores, anchors or const(ANCHORS))
    return case(
        f"TFLite_Detection_PostProcess {name}",
        *operands,
        gives=[np.float32] * 4,
        **options | changes,
    )


QUANTIZED = (
    levels(ENCODINGS, np.uint8, 0.03, 120),
    levels(CLASS_SCORES, np.uint8, 1 / 256),
    levels(ANCHORS, np.uint8, 0.02, 60, "constant"),
)

# The fast mode leaves spare slots unwritten, so these cases have none.
test_post_processing = cases_test(
    [
        detection("fast"),
        detection("fast without background", num_classes=4),
        detection("fast with keypoints", floats(1, 12, 6)),
        detection("fast with two classes a box", max_classes_per_detection=2),
        detection("fast with ties", scores=TIED_SCORES),
        detection("fast in uint8", *QUANTIZED),
        detection("regular", use_regular_nms=True, max_detections=7),
        detection(
            "regular with spare slots",
            use_regular_nms=1,
            max_detections=40,
            nms_score_threshold=0.4,
        ),
        detection("regular with one a class", use_regular_nms=True, detections_per_class=1),
        detection(
            "regular with ties",
            scores=TIED_SCORES,
            use_regular_nms=True,
            max_detections=30,
            nms_score_threshold=0.25,
        ),
        detection("regular with none left", use_regular_nms=True, nms_score_threshold=9.0),
        detection("regular in uint8", *QUANTIZED, use_regular_nms=True),
        detection("regular dequantized", *QUANTIZED, use_regular_nms=True, flags=("--dequantize",)),
    ]
)


def test_the_fast_mode_has_zeros_in_spare_slots():
    (few,) = detection("few", max_detections=20, nms_score_threshold=0.4)[0].values
    ((*lists, count),) = few.expected()
    assert 0 < count[0] < 20
    for slots in lists:
        slots[:, int(count[0]) :] = 0
    few.compare(convert(few.model().save()), [[*lists, count]])
