import numpy as np
import pytest
import tensorflow as tf
from harness.converter import refusal
from harness.graphs import Frozen, floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
FROM_20 = {"needs": (20, 20)}


def texts(*values):
    return np.array(values, object)


WORDS = texts(["Pear", "", "ÉTÉ\x1f été"], ["fig 7", "Fig", "Pear"])
LINES = texts("", " a  b\tc\nd ", ",a,,b,", "  ", "é, è", "")
INTEGERS = ints([0, -1, 9, 10, -999, 1000, 2**53 + 1, 2**63 - 1, -(2**63)], np.int64)


def splits(x):
    settings = [(",", -1), (", ", -1), (" ", 2), ("", 0), ("", -1)]
    return [
        *[raw.StringSplitV2(input=x, sep=sep, maxsplit=most) for sep, most in settings],
        *[raw.StringSplit(input=x, delimiter=", ,", skip_empty=skip) for skip in (True, False)],
    ]


def both_cases(x):
    return raw.StringLower(input=x), raw.StringUpper(input=x)


test_strings = cases_test([
    case("as string", lambda x: [tf.as_string(y) for y in (
        x, tf.cast(x, tf.int8), tf.cast(x, tf.uint64), x > 0, tf.as_string(x))], INTEGERS),
    case("with a width", lambda x: [
        tf.as_string(y, width=width, fill=fill) for y in (x, tf.cast(x, tf.uint64))
        for width, fill in [(4, ""), (4, "0"), (22, "0")]], INTEGERS, **FROM_20),
    case("to integers", lambda x: [tf.strings.to_number(x, t) for t in (tf.int32, tf.int64)],
         texts(" 12 ", "+3", "-010", "2147483647")),
    case("to large integers", lambda x: tf.strings.to_number(x, tf.int64), texts(str(2**53 + 1))),
    case("to floats", lambda x: [tf.strings.to_number(x, t) for t in (tf.float32, tf.float64)],
         texts("1e3", ".5", " -5. ", "0x10", "-Infinity", "nan")),
    case("case", both_cases, WORDS),
    case("case of a scalar", both_cases, np.array("aB", object)),
    case("case of nothing", both_cases, texts()),
    case("equal", lambda x, y: [x == y, x != "Pear", tf.equal(x, [[""], ["Fig"]])],
         WORDS, WORDS[1]),
    case("equal, of nothing", lambda x: x == x, texts()),
    case("rows", lambda x, i: [x[1], tf.gather(x, i), x[:, None, 2]], WORDS, ints([1, 1, 0])),
    case("join", lambda x: [tf.strings.join([x, "-", x[::-1]], "/"), x + x],
         WORDS, **FROM_20),
    case("format", lambda x: tf.strings.format("{} of {}%", [x[1], tf.size(x)]), INTEGERS,
         **FROM_20),
    case("match", lambda x: [raw.RegexFullMatch(input=x, pattern=r"(?i)f\w+"),
                             raw.StaticRegexFullMatch(input=x, pattern=".T. .*|")],
         WORDS, **FROM_20),
    case("split", splits, LINES, **FROM_20),
    case("split empty strings", splits, texts("", ""), **FROM_20),
    case("split at three", lambda x: raw.StringSplit(input=x, delimiter="\t,b"), LINES, **FROM_20),
    case("split nothing", splits, texts(), **FROM_20),
])  # fmt: skip


@pytest.mark.parametrize(
    ("function", "array", "words"),
    [
        (tf.as_string, floats(2), "floats are not supported"),
        (lambda x: tf.as_string(x, width=3, fill="+"), INTEGERS, "the fill '+'"),
        (lambda x: tf.strings.format("{}", x), INTEGERS, "only scalars"),
        (lambda x: tf.strings.lower(x, "utf-8"), WORDS, "only ASCII"),
        (lambda x: raw.StringSplitV2(input=x, sep="", maxsplit=1), LINES, "maxsplit"),
        (lambda x: raw.RegexFullMatch(input=x, pattern=x[0]), LINES, "pattern must be constant"),
    ],
)
def test_modes_that_would_differ_are_refused(function, array, words):
    graph = Frozen(function, array)
    assert words in refusal(4, graph.save(), *graph.flags)
