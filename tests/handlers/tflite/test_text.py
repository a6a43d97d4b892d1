"""The two operators that turn a text into features."""

import numpy as np
from harness.graphs import floats
from harness.tflite_cases import case, cases_test
from harness.tflite_operands import const

SENTENCE = b"the quick\tbrown  fox jumps\n"


def grams(text, size, skip, include_all):
    options = {"ngram_size": size, "max_skip_size": skip, "include_all_ngrams": include_all}
    name = f"SKIP_GRAM {text} {size} {skip} {include_all}"
    return case(name, np.array([text], object), needs=20, **options)


test_skip_grams = cases_test(
    [
        grams(SENTENCE, 1, 0, False),
        grams(SENTENCE, 2, 2, False),
        grams(SENTENCE, 3, 1, True),
        grams(b"too short", 3, 0, True),
        *(grams(text, 1, 0, True) for text in (b"", b" ", b" one", b" one two", b"  one two")),
    ]
)


def projection(name, shape, *weights, type):
    rows = np.int32(1e8 * floats(*shape))
    seeds = const(floats(3, 9))
    settings = {"gives": np.int32, "fixed": [range(1, len(shape)), ()], "needs": 13}
    return case(f"LSH_PROJECTION {name}", seeds, rows, *weights, type=type, **settings)


SPARSE, DENSE = 1, 2

test_projections = cases_test(
    [
        *(projection(f"rows of {width}", (5, width), type=DENSE) for width in (2, 4, 7, 20)),
        projection("weighted", (5,), floats(5), type=DENSE),
        projection("sparse", (4, 3, 2), type=SPARSE),
    ]
)
