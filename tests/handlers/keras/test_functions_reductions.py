"""Nodes of keras.ops that reduce, sort or multiply along axes."""

import numpy as np
from harness.graphs import floats
from harness.keras_cases import keras_test
from harness.keras_functions import each, ops_case

PLAIN = "all amax amin any logsumexp max mean min prod ptp std sum var"
SKIPPING_NAN = "nanmax nanmean nanmin nanprod nanstd nansum nanvar nanmedian"
WITH_NAN = np.float32([[1, np.nan, -2, 4], [np.nan] * 4, [3, 0.5, -1, 2]])
TIES = np.float32([[2, -0.0, 0, 2, -1], [-0.0, 0, -3, -3, -1]])
POSITIVE_DEFINITE = np.float32(
    [[[4, 1, 0], [1, 3, 1], [0, 1, 2]], [[9, 2, 1], [2, 5, 0], [1, 0, 3]]]
)


def quantiles(ops, x):
    methods = ("linear", "lower", "higher", "midpoint", "nearest")
    return [
        ops.median(x),
        ops.median(x, (0, 2), keepdims=True),
        ops.quantile(x, [0, 0.3, 1], 1, keepdims=True),
        ops.quantile(x, 0.3, -1, method="lower"),
        *(ops.percentile(x, [10, 62], 2, method) for method in methods),
    ]


def norms(ops, x):
    return [
        *(ops.norm(x, order, -1) for order in (None, 0, 1, 3, np.inf, -np.inf)),
        *(ops.norm(x, order, (2, 1), keepdims=True) for order in ("fro", 1, -1, np.inf)),
        ops.normalize(x),
        ops.normalize(x * 0, axis=1),
        ops.normalize(x, order=1, epsilon=3.0),
    ]


def normalizations(ops, x):
    scale, shift = floats(4) + 3, floats(4)
    return [
        ops.batch_normalization(x, shift[:3], scale[:3] ** 2, 1, shift[1:], scale[1:]),
        ops.batch_normalization(x, shift, scale**2, -1, epsilon=0.5),
        ops.layer_normalization(x, scale, shift),
        ops.layer_normalization(x, floats(3, 4), axis=[1, 2], epsilon=0.1),
        ops.rms_normalization(x, scale),
        *ops.moments(x, [0, 2], keepdims=True),
    ]


def losses(ops, x, labels):
    hot, chances = ops.one_hot(labels, 4), ops.abs(x) / 9
    return [
        ops.binary_crossentropy(hot, x, from_logits=True),
        ops.binary_crossentropy(hot, chances),
        ops.binary_crossentropy(hot, ops.sigmoid(x * 30)),
        ops.categorical_crossentropy(hot, chances),
        ops.categorical_crossentropy(hot, ops.softmax(x * 30)),
        ops.sparse_categorical_crossentropy(labels, chances),
        ops.sparse_categorical_crossentropy(labels, x, from_logits=True),
        ops.psnr(x, hot, 2.0),
        ops.in_top_k(labels, x, 2),
    ]


def linear_algebra(ops, x):
    return [
        *each("cholesky cholesky_inverse det inv logdet")(ops, x),
        *ops.slogdet(-x),
        ops.cholesky(x, upper=True),
        ops.cholesky_inverse(x, upper=True),
        ops.solve(x, x[:, 0]),
        ops.solve_triangular(x, x + 1, lower=True),
        *(ops.linalg.matrix_power(x, n) for n in (0, 5, -2)),
    ]


def transforms(ops, x, y):
    spectrum = ops.stft(x, 6, 3, 8)
    return [
        *ops.fft((x, y)),
        *ops.fft2((x, y)),
        *ops.ifft2((x, y)),
        *ops.rfft(x),
        *ops.rfft(x, 32),
        ops.irfft((x, y)),
        ops.irfft((x, y), 9),
        *spectrum,
        *ops.stft(x, 5, 2, 8, "hamming", center=False),
        ops.istft(spectrum, 6, 3, 8),
        ops.istft(spectrum, 8, 3, 8, length=11, window=None, center=False),
        ops.extract_sequences(x, 5, 4),
    ]


test_reductions = keras_test(
    ops_case("over_all_axes", each(PLAIN), floats(2, 3, 4), needs=9),
    ops_case("over_two_axes", each(PLAIN, axis=(0, -1), keepdims=True), floats(2, 3, 4), needs=9),
    ops_case("over_no_axis", each("max mean sum", axis=()), floats(2, 3)),
    ops_case("small_integers", each("max mean prod sum var", axis=1), np.int8([[100, 90, -7]])),
    ops_case(
        "bools", each("max mean min sum count_nonzero cumsum", axis=1), floats(2, 5) > 0, needs=11
    ),
    ops_case("skipping_nan", each(SKIPPING_NAN, axis=1), WITH_NAN, needs=11),
    ops_case(
        "positions_skipping_nan",
        lambda ops, x: [
            *each("nanargmax nanargmin nancumprod nancumsum", axis=1)(ops, x),
            ops.nanquantile(x, [0.25, 0.9], 0),
            ops.nanpercentile(x, 40, method="higher"),
            ops.median(x, 1),
        ],
        WITH_NAN,
        needs=11,
    ),
    ops_case(
        "with_options",
        lambda ops, x: [
            ops.max(x, 1, initial=0.5),
            ops.average(x, 1, np.float32([1, 2, 3])),
            ops.average(x, weights=x * x),
            ops.average(x, 0),
            ops.cumsum(x),
            ops.cumprod(x, -1),
            ops.cumsum(x * 5, 1, "int32"),
            ops.diff(x, 2),
            ops.diff(x > 0, axis=1),
            ops.trapezoid(x, dx=0.5, axis=1),
            ops.trapezoid(x, [0, 1, 3, 7]),
        ],
        floats(2, 3, 4),
        needs=11,
    ),
    ops_case(
        "ties",
        lambda ops, x: [
            *each("argmax argmin", axis=1)(ops, x),
            ops.argmax(x, keepdims=True),
            *each("argsort sort")(ops, ops.round(x + 5)),
            *each("argsort sort", axis=0)(ops, ops.cast(x, "int8")),
            ops.argpartition(x + 5, 2),
            *ops.top_k(x + 5, 3),
        ],
        TIES,
        needs=11,
    ),
    ops_case("quantiles", quantiles, floats(2, 3, 6), needs=11),
    ops_case(
        "counting",
        lambda ops, x, n: [
            ops.digitize(x, np.float32([-1, 0, 1])),
            ops.searchsorted(np.int32([0, 1, 1, 3]), n, "right"),
            ops.searchsorted(ops.sort(n), n),
            ops.bincount(n),
            ops.bincount(n, [0.5] * 6, minlength=9),
            *ops.histogram(x, 4),
            *ops.histogram(x, 3, (-1, 1)),
            *ops.unique(n, return_index=True, return_inverse=True, return_counts=True),
            ops.unique(n, sorted=False, size=6, fill_value=-1),
            *each("segment_max segment_min segment_prod segment_sum")(ops, x, n),
            ops.segment_sum(x, ops.sort(n), sorted=True),
        ],
        floats(6),
        np.int32([3, 0, 1, 3, 2, 0]),
        needs=11,
    ),
    ops_case("norms", norms, floats(2, 3, 4)),
    ops_case("normalizations", normalizations, floats(2, 3, 4)),
    ops_case("losses", losses, floats(3, 4), np.int32([0, 3, 1]), needs=11),
    ops_case(
        "attention",
        lambda ops, query, key: [
            ops.dot_product_attention(query, key, key + 1),
            ops.dot_product_attention(
                query, key, key, floats(1, 4, 3, 5), scale=0.3, is_causal=True
            ),
            ops.dot_product_attention(query, key, key, mask=key[:, None, None, :, 0, 0] > 0),
        ],
        floats(2, 3, 4, 6),
        floats(2, 5, 2, 6),
        needs=9,
    ),
    ops_case(
        "products",
        lambda ops, x, y: [
            x @ y,
            x @ floats(4, 2),
            ops.matmul(x, floats(4)),
            ops.matmul(floats(3), x),
            ops.matmul(ops.cast(x * 40, "int8"), ops.cast(y * 40, "int8")),
            ops.dot(x, y),
            ops.inner(x, x),
            ops.vdot(x, x),
            ops.outer(x, y),
            ops.kron(x, floats(2, 2)),
            ops.tensordot(x, y, [[2, 0], [1, 0]]),
            ops.tensordot(x, floats(3, 4, 2)),
            ops.einsum("...ij,...jk->...ik", x, y),
            ops.einsum("kj,ji", x[0], y[0]),
            ops.einsum("bij,bjk,blk->bil", x, y, y),
            ops.einsum("bij->jb", x),
            ops.cdist(x, x + 1),
        ],
        floats(2, 3, 4),
        floats(2, 4, 5),
        needs=9,
    ),
    ops_case(
        "of_vectors",
        lambda ops, x: [
            ops.cross(x[:, :3], x[:, 1:4]),
            ops.cross(x[:, :2], x[:, 2:]),
            ops.cross(x[:, :2], x[:, 2:4]),
            ops.cov(x),
            ops.corrcoef(x),
            *(ops.correlate(x[0], x[1, :2], mode) for mode in ("valid", "same", "full")),
            ops.correlate(x[0, :2], x[1], "same"),
            ops.vander(x[0], 3),
        ],
        floats(3, 5),
        needs=11,
    ),
    ops_case("linear_algebra", linear_algebra, POSITIVE_DEFINITE, needs=11),
    ops_case(
        "diagonals",
        lambda ops, x: [
            ops.diagonal(x, 1, 2, 1),
            ops.trace(x, -1, 1, 2),
            ops.diag(x[0], 1),
            ops.diag(x[0, 0], -1),
            ops.diagflat(x[0]),
            ops.tril(x, -1),
            ops.triu(x, 2),
        ],
        floats(2, 3, 4),
        needs=9,
    ),
    ops_case("transforms", transforms, floats(2, 3, 20), floats(2, 3, 20) + 1, needs=8),
)
