"""ONNX Runtime's attention ops."""

import numpy as np
import pytest
from harness.converter import Model, assert_same
from harness.exports import assert_like_onnx_runtime, each_target, export, export_refusal
from harness.graphs import floats
from harness.microsoft_ops import FusedGraph, levels
from harness.onnx_networks import ints

COSINES, SINES = np.cos(floats(32, 8)), np.sin(floats(32, 8))


def int32(*numbers):
    return np.array(numbers, np.int32)


def flags(*shape):
    mask = (levels(*shape) > 80).astype(np.int32)
    mask[..., 0] = 1
    return mask


def check_at_sizes(build, target, *sizes):
    """`build` gives a graph with free sizes and its outputs, and differs only in its feeds."""
    graph, outputs = build(*sizes[0])
    model = graph.check(outputs, target)
    for each in sizes[1:]:
        assert_like_onnx_runtime(model, "model.onnx", build(*each)[0].feeds)


def packed_attentions(n, t, p):
    g = FusedGraph()
    x = g.floats(n, t, 6, names=["n", "t"])
    past = g.input(floats(2, n, 2, p, 4), [2, "n", 2, "p", 4])
    scores = g.input(floats(1, 2, t, t), [1, 2, "t", "t"])

    def attention(*inputs, width=24, **attributes):
        weights = floats(6, width) / 2, floats(width)
        return g.fused("Attention", x, *weights, *inputs, num_heads=2, **attributes)

    ends = np.arange(n, dtype=np.int32) + 1
    masks = [
        g.input(ends, ["n"]),
        g.input(ends, ["either"]),
        g.input(np.concatenate([ends + 1, ends - 1]), ["both"]),
        g.input(flags(n, t), ["n", "t"]),
        g.input(flags(n, t, t), ["n", "t", "t"]),
    ]
    return g, [
        attention(),
        *map(attention, masks),
        attention(masks[3], unidirectional=1, mask_filter_value=-2.0, scale=0.3),
        attention(None, None, scores, width=28, qkv_hidden_sizes=[8, 8, 12]),
        *attention(g.input(flags(n, p + t), ["n", "all"]), past, unidirectional=1, outputs=2),
    ]


@each_target
def test_attention_with_its_projection(target):
    check_at_sizes(packed_attentions, target, (2, 3, 2), (1, 1, 4), (3, 5, 0))


def multi_head_attentions(n, t, p):
    g = FusedGraph()
    q, k, v = (g.floats(n, t, 8, names=["n", "t"]) for _ in range(3))
    other = g.floats(n, 5, 8, names=["n"]), g.floats(n, 5, 12, names=["n"])
    past = [g.input(floats(n, 2, p, 4, seed=seed), ["n", 2, "p", 4]) for seed in (1, 2)]
    cached = [g.floats(n, 2, 5, 4, names=["n"]) for _ in range(2)]
    scores = g.input(floats(n, 1, t, t + p), ["n", 1, "t", "all"])

    def attention(*inputs, **attributes):
        return g.fused("MultiHeadAttention", q, *inputs, num_heads=2, **attributes)

    return g, [
        attention(k, v, unidirectional=1),
        attention(*other, floats(28), g.input(flags(n, 5), ["n", 5]), scale=0.2),
        attention(*other, None, g.input(np.full(n, 3, np.int32), ["n"])),
        attention(*cached, floats(24)),
        *attention(k, v, floats(24), None, scores, *past, unidirectional=1, outputs=3),
    ]


@each_target
def test_multi_head_attention(target):
    check_at_sizes(multi_head_attentions, target, (2, 3, 2), (1, 1, 4), (1, 4, 0))


def test_packed_heads_equal_separate_ones():
    """ONNX Runtime's CPU kernel takes only the separate ones."""
    g, plain = FusedGraph(), FusedGraph()
    packed = floats(2, 3, 2, 3, 4)
    parts = [plain.input(packed[:, :, :, i].reshape(2, 3, 8)) for i in range(3)]
    path = plain.save(plain.fused("MultiHeadAttention", *parts, num_heads=2), "plain.onnx")
    inputs = [[packed], [plain.feeds["x0"], packed[:, :, :, 1:]]]
    outputs = [g.fused("MultiHeadAttention", *map(g.input, x), num_heads=2) for x in inputs]
    results = export(g.save(outputs), "tflite")(g.feeds)
    assert_same(list(results.values()), Model(path).session.run(None, plain.feeds) * 2)


def rotations(n, t):
    g = FusedGraph()
    x = g.floats(n, t, 32, names=["n", "t"])
    heads = g.input(floats(n, 2, t, 16), ["n", 2, "t", 16])
    places = g.input(levels(n, t, dtype=np.int64, most=31) % 32, ["n", "t"])
    partly = {"num_heads": 2, "rotary_embedding_dim": 8}
    return g, [
        g.fused("RotaryEmbedding", data, given, *tables, interleaved=interleaved, **settings)
        for data, given in [(x, places), (heads, places), (x, g.input(ints(t)))]
        for tables, settings in [((COSINES, SINES), {}), ((COSINES[:, :4], SINES[:, :4]), partly)]
        for interleaved in (0, 1)
    ]


@each_target
def test_rotary_embedding(target):
    check_at_sizes(rotations, target, (2, 3), (1, 1))


def grouped_attentions(totals, t, p):
    """`totals` has the length of each sample with this run, and `p` is the cache's."""
    g, n = FusedGraph(), len(totals)
    q, k, v, packed = (g.floats(n, t, width, names=["n", "t"]) for width in (64, 32, 32, 128))
    cache = [g.input(floats(n, 2, p, 16, seed=seed), ["n", 2, "p", 16]) for seed in (1, 2)]
    lengths = g.input(int32(*totals) - 1, ["n"]), g.input(np.array(max(totals), np.int32))
    places = g.input(np.arange(t) + 2 * ints(*totals)[:, None], ["n", "t"])
    scores = g.input(floats(1, 4, t, max(totals)), [1, 4, "t", "all"])

    def attention(parts, *inputs, **attributes):
        attributes |= {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
        return g.fused("GroupQueryAttention", *parts, *cache, *lengths, *inputs, **attributes)

    return g, [
        *attention([q, k, v]),
        *attention([packed, None, None], COSINES, SINES, do_rotary=1, scale=0.1),
        attention([q, k, v], COSINES, SINES, do_rotary=1, rotary_interleaved=1)[0],
        attention([q, k, v], COSINES, SINES, places, do_rotary=1)[1],
        attention([q, k, v], local_window_size=2, softcap=1.5)[0],
        attention([q, k, v], smooth_softmax=1)[0],
        attention([q, k, v], None, None, None, scores, floats(4), softcap=1.5)[0],
    ]


@each_target
def test_grouped_attention_from_the_prompt_on(target):
    prompt, step, uneven_step, more_prompt = ([4], 4, 0), ([5], 1, 4), ([3, 6], 1, 5), ([7], 3, 4)
    roomy_cache = ([4, 2], 1, 8)
    check_at_sizes(grouped_attentions, target, step, prompt, uneven_step, more_prompt, roomy_cache)


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "code", "words"),
    [
        ("Attention", [floats(8, 24)], {"num_heads": 0}, 3, "its num_heads is 0"),
        ("Attention", [floats(8, 24)], {"num_heads": 3}, 3, "can't be split into 3 heads"),
        ("Attention", [floats(8, 24)], {"num_heads": 2, "do_rotary": 1}, 4, "do_rotary"),
        ("Attention", [floats(8, 24), None, flags(1, 1, 3, 3)], {"num_heads": 2}, 4, "with 4 axes"),
        ("MultiHeadAttention", ["x0", "x0"], {"num_heads": 2, "outputs": 4}, 4, "its output qk"),
        ("RotaryEmbedding", [ints(0), COSINES, SINES], {}, 3, "its tables don't fit"),
        (
            "GroupQueryAttention",
            [None, None, None, None, int32(2), int32(3), *[None] * 5, floats(1)],
            {"num_heads": 2, "kv_num_heads": 1},
            4,
            "its input 12 is not supported",
        ),
    ],
)
def test_refusals(op, inputs, settings, code, words):
    g = FusedGraph()
    assert words in export_refusal(
        code, g.save(g.fused(op, g.floats(1, 3, 8), *inputs, **settings))
    )
