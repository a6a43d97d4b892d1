"""Replacing, joining and n-grams, and the ops on bytes and characters."""

import string

import numpy as np
import pytest
import tensorflow as tf
from harness.converter import assert_same, convert, refusal
from harness.graphs import Frozen, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
FROM_20 = {"needs": (20, 20)}
EXTENSIONS = ["--extra_opset", "ai.onnx.contrib:1"]


def texts(*values):
    return np.array(values, object)


# The model marks places with \x1f, or else with \x1e.
PROSE = texts(
    ["The cat,, the hat!", "", "?!...", " \t¿Qué\u00a0tal?\n\v "],
    ["aaa<br /><p>aaaa", "\x1f", "1\x1f\x1f,22\x1e 日本😀", "\x1f.a\\b-]"],
)
GRID = np.array([*"ab", "", "é", *"cdefgh", "", "ij"], object).reshape(2, 3, 2)
WORDS = texts("a", "bb", "", "é", "c", "d", "e")
SPLITS = ints([0, 0, 1, 3, 3, 7], np.int64)
LITERALS = [
    ("aa", "-"),
    ("(?:aa)+", r"<\0\\\0>"),
    ("<br />|<p>|[Tt]he|a\x1f", " <p>"),
    (r"([.?!,¿])", r" \1 "),
    (r"[\s\x1f]+", " "),
    (r"([]\d\\-]+)", r"(\1)"),
]
# All of these take the text's characters.
CLASSES = [(r"[^a-z ]", "_"), (r"(?i)[\p{Han}T]+", r"[\0]")]
OTHER_PATTERNS = [(r"^\s+|\.$", ""), (r"(\w+) (\w+)", r"\2 \1"), ("a*", "-"), ("", "é")]


def replacing(rules, modes=(True, False)):
    return lambda x: [tf.strings.regex_replace(x, *rule, mode) for rule in rules for mode in modes]


def stripped(x):
    pattern = "[[:punct:]]"
    return [raw.RegexReplace(input=x, pattern=pattern, rewrite=""), tf.strings.strip(x)]


def ngrams(words, splits):
    settings = [([1, 2], 0, False), ([3, 2], -1, False), ([5, 6], 1, True), ([], 0, True)]
    return [
        raw.StringNGrams(
            data=words, data_splits=tf.cast(splits, tf.int32) if short else splits, separator="|",
            ngram_widths=widths, left_pad="<", right_pad=">", pad_width=pad,
            preserve_short_sequences=short)
        for widths, pad, short in settings
    ]  # fmt: skip


def joined(x):
    settings = [(-1, False, ""), ([0, 2], True, ", "), (None, False, "-"), ([], False, "-")]
    return [tf.strings.reduce_join(x, *each) for each in settings]


def segments(x, ids):
    return [
        raw.UnsortedSegmentJoin(inputs=x, segment_ids=ids, num_segments=4, separator="-"),
        raw.UnsortedSegmentJoin(inputs=x, segment_ids=ids[:, 0], num_segments=3),
    ]


def in_units(x):
    return [
        tf.strings.length(x),
        tf.strings.substr(x + "abc", [0, -3, 1, 3], [2, 9, -1, 0], unit="UTF8_CHAR"),
    ]


def decoded(x):
    return raw.UnicodeDecodeWithOffsets(
        input=x, input_encoding="UTF-8", errors="ignore", replace_control_characters=True
    )


def encoded(points, splits):
    return [
        raw.UnicodeEncode(
            input_values=points, input_splits=splits, output_encoding="UTF-8", errors=errors
        )
        for errors in ("replace", "ignore")
    ]


POINTS = ints([0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xE000, 0x10000, 0x10FFFF,
               0x110000, -1])  # fmt: skip

test_text_ops = cases_test([
    case("stripped", stripped, PROSE, **FROM_20),
    case("stripped of nothing", lambda x: [tf.strings.strip(x), *replacing(LITERALS[3:5])(x)],
         texts(), **FROM_20),
    case("ngrams", ngrams, WORDS, SPLITS, **FROM_20),
    case("ngrams of no words", ngrams, texts(), SPLITS * 0, **FROM_20),
    case("joined", joined, GRID, **FROM_20),
    case("joined of nothing", joined, GRID[:, :, :0], **FROM_20),
    case("segments", segments, GRID, ints([[2, 0, 2], [0, 3, 0]]), **FROM_20),
    case("encoded", encoded, POINTS, ints([0, 0, 3, 7, 13], np.int64), **FROM_20),
])  # fmt: skip


def check_once(case, _):
    """With free sizes only, as these models are large and depend on no opset."""
    graph = case.graph(case.free_shapes())
    model = convert(graph.save(), *graph.flags)
    assert model.opset == 20
    case.compare(model, case.expected())


test_large_models = cases_test([
    case("literals", replacing(LITERALS), PROSE, **FROM_20),
    case("units", in_units, PROSE, **FROM_20),
    case("decoded", decoded, texts("", "a\x00\x1fé", "\u07ff\u0800\uffff😀", "\n"), **FROM_20),
    case("split", lambda x: tf.strings.unicode_split(x, "UTF-8").to_tensor(), PROSE[1], **FROM_20),
    case("class", replacing(CLASSES[:1], [True]), PROSE, **FROM_20),
], check_once)  # fmt: skip


def check(function, array, *flags):
    graph = Frozen(function, array, shapes=[[None] * array.ndim])
    model = convert(graph.save(), *graph.flags, *flags)
    for results in model.in_each_runtime(array):
        assert_same(results, graph.expected())
    return model


def test_first_run_of_a_class_that_is_not_listed():
    check(replacing(CLASSES[1:], [False]), PROSE[:, ::-1])


def test_classes_by_name_hold_the_characters_of_re2():
    rules = [(pattern, "") for pattern in (r"\w", r"[[:space:][:xdigit:]]", r"[\a\x{e9}-ë\v]")]
    check(replacing(rules, [True]), texts(string.printable + "\aèéêëì"))


def test_rows_of_very_different_lengths():
    lines = texts(*("a," * count for count in (0, 32, 33, 1, 1024, 1025, 32768, 32769, 31)))

    def split(x):
        return [raw.StringSplitV2(input=x, sep=",", maxsplit=most) for most in (-1, 32, 1025)]

    check(split, lines)


def test_extensions_replace_any_pattern():
    def replace(x):
        computed = raw.RegexReplace(input=x, pattern=x[0, 1], rewrite=x[0, 2])
        return [*replacing(OTHER_PATTERNS)(x), computed, *replacing(LITERALS[:1])(x)]

    model = check(replace, PROSE, *EXTENSIONS, "--opset", 20)
    assert model.ops["StringRegexReplace"] == 2 * len(OTHER_PATTERNS) + 1


@pytest.mark.parametrize("array", [PROSE, PROSE[:0]], ids=["prose", "nothing"])
def test_extensions_stand_in_below_opset_20(array):
    def everything(x):
        lines = tf.reshape(x, [-1])
        words = tf.strings.split(lines)
        return [
            *stripped(x), *in_units(x), *decoded(x), x + "!",
            tf.strings.reduce_join(x, 1, True, "-"),
            *replacing(CLASSES)(x), tf.strings.ngrams(words, [1, 2]).to_tensor(),
            tf.strings.substr(x + "abc", [0, -2, 1, 0], [0, 1, -1, 0])[:, 1],
            raw.StringSplitV2(input=lines, sep=","),
            tf.strings.bytes_split(lines).row_splits,
            raw.StringSplit(input=lines, delimiter=",.", skip_empty=False),
        ]  # fmt: skip

    assert check(everything, array, *EXTENSIONS, "--opset", 13).opset == 13


@pytest.mark.parametrize(
    ("pattern", "rewrite", "words"),
    [
        (r"\d+\.\d+", "", r"its pattern '\d+\.\d+'"),
        ("ab+", "", "its pattern 'ab+'"),
        ("a+?", "", "its pattern 'a+?'"),
        ("ab|bc", "", "its pattern 'ab|bc'"),
        ("(?i)ab", "", "its pattern '(?i)ab'"),
        ("(a)+", r"\1", r"its rewrite '\1'"),
    ],
)
def test_other_patterns_are_quoted_in_the_refusal(pattern, rewrite, words):
    graph = Frozen(lambda x: tf.strings.regex_replace(x, pattern, rewrite), WORDS)
    message = refusal(4, graph.save(), *graph.flags)
    assert words in message
    assert " ".join(EXTENSIONS) in message


def test_other_encodings_are_refused():
    graph = Frozen(lambda x: raw.UnicodeDecode(input=x, input_encoding="UTF-16-BE"), WORDS)
    assert "only UTF-8" in refusal(4, graph.save(), *graph.flags)
