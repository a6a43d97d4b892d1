"""TensorFlow functions that a Keras 2 model calls between its layers."""

import numpy as np
import tensorflow as tf
from harness.graphs import floats
from harness.keras_cases import keras_of, keras_test
from harness.keras_functions import calls_case, each, recorded_as

v1 = tf.compat.v1
INSIDE_ONE = np.float32([[0.1, 0.5, 0.9], [0.3, 0.7, 0.999]])
SIGNED = np.int32([[7, -7, 12], [-9, 1, 0]])
PIXELS = np.random.default_rng(0).random((2, 6, 8, 3), np.float32)
MATRICES = np.float32([[[4, 1, 0], [1, 3, 1], [0, 1, 2]], [[9, 2, 1], [2, 5, 0], [1, 0, 3]]])
REDUCTIONS = "reduce_max reduce_mean reduce_min reduce_prod reduce_sum"


def in_module(module, names, **options):
    return lambda *inputs: each(names, **options)(module, *inputs)


def operators(x, n):
    row = np.float64([1, 2, 3])
    return [
        *(x + 1, 2 - x, x * row, 1 / x, x**2, -x, abs(x), x // 0.3, n % 4, n / 2, n // 2),
        *(x > 0.5, x >= 0.5, n < 1, n <= 1),
        *((x > 0.2) & (n > 0), (x > 0.2) | (n > 0), (x > 0.2) ^ (n > 0), ~(n > 0)),
    ]


def subscripts(x):
    last = tf.shape(x)[1] - 1
    return [x[0], x[:, -1], x[..., ::-1], x[:, None, 1:], x[:, last], x[:, :last], x[x > 0]]


def reductions(x):
    return [
        *each(f"{REDUCTIONS} reduce_logsumexp reduce_std reduce_variance", axis=[0, -1])(
            tf.math, x
        ),
        *each("reduce_euclidean_norm count_nonzero", axis=1, keepdims=True)(tf.math, x),
        *each("reduce_all reduce_any")(tf, x > 0),
        *each("argmax argmin", axis=-1, output_type=tf.int32)(tf, x),
        *tf.nn.moments(x, [1], keepdims=True),
        tf.norm(x, 1),
        tf.norm(x, np.inf, axis=(1, 2)),
        tf.math.l2_normalize(x, -1),
        tf.clip_by_norm(x, 1.5, [2]),
        tf.nn.l2_loss(x),
        *tf.linalg.normalize(x, 1, 2),
    ]


def shapes(x):
    batch = tf.shape(x)[0]
    return [
        tf.reshape(x, [batch, -1]),
        tf.expand_dims(x, -1),
        tf.squeeze(x[:, :1], 1),
        tf.transpose(x, [0, 2, 1]),
        tf.broadcast_to(x[:, :1], tf.shape(x)),
        tf.tile(x, [1, batch, 2]),
        tf.pad(x, [[0, 0], [1, 2], [0, 1]], constant_values=3),
        tf.pad(x, [[0, 0], [1, 2], [0, 1]], "reflect"),
        tf.size(x) + tf.rank(x),
        tf.cast(x * 3, tf.int64),
        tf.saturate_cast(x * 300, tf.uint8),
        tf.concat([x, x * 2], 1),
        tf.stack([x, x * 2], -1),
        tf.stack([batch, 7]),
        *tf.split(x, 2, 2),
        *tf.split(x, [1, -1], 1),
        *tf.unstack(x, axis=1),
        *each("convert_to_tensor identity stop_gradient")(tf, x),
        tf.debugging.check_numerics(x, "finite"),
        tf.bitcast(tf.cast(x * 9, tf.int32), tf.uint32),
        keras_of(2).backend.batch_flatten(x),
        keras_of(2).backend.cast_to_floatx(x > 0),
        tf.ensure_shape(x, [None, 3, 4]),
    ]


def picks(x, n):
    return [
        tf.gather(x, n, axis=2),
        tf.gather(x, n, batch_dims=1),
        tf.gather_nd(x, n % 2),
        tf.gather_nd(x, n[..., None], batch_dims=1),
        tf.nn.embedding_lookup(floats(3, 2), n),
        tf.slice(x, [0, 1, 0], [-1, 2, 3]),
        tf.strided_slice(x, [0, 2], [9, 0], [1, -1], end_mask=2),
        tf.boolean_mask(x, [True, False, True], axis=1),
        tf.where(x > 0, x, 0),
        tf.where(x > 0),
        tf.one_hot(n, 3, 5, -1, axis=1),
        tf.reverse(x, [-1]),
        tf.roll(x, 1, 1),
        tf.reverse_sequence(x, n[:, 0], 1, 0),
        tf.math.in_top_k(n[:, 0], x[:, 0], 2),
        *each("segment_mean segment_sum")(tf.math, x, n[:, 1]),
        tf.repeat(x, 2, 1),
        tf.repeat(x, tf.shape(x)[0], 2),
        tf.signal.frame(x, 2, 1, axis=1),
        tf.scatter_nd(n[:, :1], x[:, 0], [3, 4]),
        tf.tensor_scatter_nd_add(x, [[0, 1]], x[:1, 0]),
        tf.tensor_scatter_nd_update(x, [[0, 1]], x[:1, 0]),
        *each("unsorted_segment_max unsorted_segment_min unsorted_segment_sum")(tf.math, x, n, 3),
    ]


def generators(x):
    batch = tf.shape(x)[0]
    return [
        tf.ones_like(x),
        tf.zeros_like(x, tf.int32),
        tf.fill([batch, 2], 1.5),
        tf.ones([batch, 2]),
        tf.zeros(tf.shape(x), tf.bool),
        tf.eye(batch, 3),
        tf.range(batch),
        tf.linspace(0.0, x[0, 0], 4),
        tf.range(1, batch * 3, 0.5),
        tf.sequence_mask(tf.range(batch) + 1),
        tf.sequence_mask(tf.range(batch), 4, tf.float32),
    ]


def matrices(x):
    return [
        x @ x,
        tf.matmul(x, floats(2, 3), transpose_a=True, adjoint_b=True),
        tf.linalg.matvec(x, x[:, 0]),
        tf.tensordot(x, floats(3, 2), 1),
        tf.linalg.band_part(x, 0, -1),
        tf.linalg.cross(x, x * x),
        tf.linalg.diag(x, k=1),
        tf.linalg.solve(x, x * x),
        tf.linalg.triangular_solve(x, x * x),
        *each("adjoint cholesky det diag_part inv matrix_transpose trace")(tf.linalg, x),
    ]


def windows(x):
    kernel = floats(3, 2, 3, 4)
    return [
        tf.nn.conv2d(x, kernel, [1, 2, 1, 1], "SAME"),
        tf.nn.conv1d(x[:, 0], kernel[0], 2, "VALID"),
        tf.nn.conv3d(x[:, None], kernel[None], [1] * 5, "VALID"),
        tf.nn.convolution(x, kernel, dilations=2),
        tf.nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME", dilations=[2, 1]),
        *each("avg_pool avg_pool2d max_pool max_pool2d")(tf.nn, x, 3, 2, "SAME"),
        *each("avg_pool1d max_pool1d")(tf.nn, x[:, 0], 2, 1, "VALID"),
        *each("avg_pool3d max_pool3d")(tf.nn, x[..., None], 2, 2, "VALID"),
        tf.nn.depth_to_space(tf.nn.space_to_depth(x, 2)[..., ::-1], 2),
        tf.nn.conv2d_transpose(x, floats(3, 3, 2, 3), [tf.shape(x)[0], 11, 16, 2], 2),
        *tf.nn.max_pool_with_argmax(x, 2, 2, "SAME"),
        tf.quantization.fake_quant_with_min_max_args(x, num_bits=6),
        tf.quantization.fake_quant_with_min_max_vars(x, 0.0, 0.8, narrow_range=True),
        tf.nn.bias_add(x, [1.0, 2.0, 3.0]),
        tf.nn.batch_normalization(x, floats(3), floats(3) ** 2, None, floats(3), 0.1),
        tf.nn.local_response_normalization(x, 1, 2.0),
    ]


def images(x):
    return [
        tf.image.resize(x, [9, 5]),
        tf.image.resize(x, tf.shape(x)[1:3] * 2, "nearest"),
        tf.image.resize(x[0], [4, 4], "lanczos3", preserve_aspect_ratio=True, antialias=True),
        v1.image.resize_bilinear(x, [9, 5], align_corners=True),
        v1.image.resize_bicubic(x, [9, 5], half_pixel_centers=True),
        v1.image.resize_nearest_neighbor(x, [9, 5]),
        tf.image.crop_and_resize(x, [[0.1, 0.2, 0.9, 1.1]], [1], [3, 3]),
        tf.image.crop_to_bounding_box(x, 1, 2, 3, 4),
        tf.image.pad_to_bounding_box(x, 1, 2, 9, 10),
        tf.image.extract_patches(x, [1, 2, 2, 1], [1, 2, 3, 1], [1] * 4, "VALID"),
        tf.image.central_crop(x, 0.6),
        tf.image.resize_with_pad(x, 5, 5),
        tf.image.resize_with_crop_or_pad(x, 3, 11),
        v1.image.resize(x, [4, 3], 3),
        v1.image.resize(tf.cast(x * 9, tf.int32), [6, 8]),
        *each("flip_left_right flip_up_down rot90 sobel_edges transpose")(tf.image, x),
    ]


def colors(x):
    levels = tf.image.convert_image_dtype(x * 1.2, tf.uint8, saturate=True)
    adjustments = "adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation"
    spaces = "hsv_to_rgb per_image_standardization rgb_to_hsv rgb_to_yuv yuv_to_rgb"
    return [
        levels,
        tf.image.convert_image_dtype(levels, tf.float32),
        tf.image.adjust_brightness(levels, 0.3),
        tf.image.grayscale_to_rgb(tf.image.rgb_to_grayscale(x)),
        tf.image.psnr(levels, levels // 2, 255),
        *each(adjustments)(tf.image, x, 0.3),
        *each(spaces)(tf.image, x),
    ]


def under_each_name(x):
    """Which of two names a file has depends on the version of TensorFlow that wrote it."""
    kernel, rows = floats(2, 2, 3, 2), [[0, 0], [1, 1], [0, 0], [0, 0]]
    calls = [
        ("shape size ones_like zeros_like transpose norm math.argmax math.argmin", []),
        ("nn.softmax nn.log_softmax " + REDUCTIONS, []),
        ("expand_dims", [1]),
        ("gather nn.embedding_lookup", [[1, 0]]),
        ("gather_nd", [[[1, 0]]]),
        ("boolean_mask", [[True, False]]),
        ("pad", [rows]),
        ("nn.moments", [[1, 2]]),
        ("nn.space_to_depth", [2]),
        ("nn.avg_pool nn.max_pool", [2, 2, "VALID"]),
        ("nn.conv2d nn.depthwise_conv2d", [kernel, [1] * 4, "SAME"]),
        ("nn.convolution", [kernel], {"padding": "SAME"}),
        ("nn.sigmoid_cross_entropy_with_logits", [x * 2]),
    ]
    outputs = [recorded_as(v1.nn.softmax_cross_entropy_with_logits_v2)(x, x * 2)]
    outputs += [
        recorded_as(tf.image.sobel_edges)(x),
        recorded_as(tf.linalg.matvec)(x, x[:, :, 0]),
        recorded_as(tf.math.divide)(x, 3),
        recorded_as(tf.math.floordiv)(x, 0.3),
        recorded_as(tf.math.logical_xor)(x > 0.3, x > 0.6),
        recorded_as(tf.math.scalar_mul)(2.0, x),
        recorded_as(tf.nn.batch_normalization)(x, 0.5, 2.0, [1.0, 2.0, 3.0], 3.0, 0.1),
        recorded_as(tf.nn.softmax_cross_entropy_with_logits)(x, x * 2),
    ]
    for module in (tf, v1):
        for names, arguments, *options in calls:
            for name in names.split():
                outputs.append(recorded_as(name, module)(x, *arguments, **dict(*options)))
        outputs += [
            recorded_as("squeeze", module)(x[:, :1], [1]),
            recorded_as("nn.conv1d", module)(x[:, 0], kernel[0], 1, "SAME"),
            recorded_as("nn.depth_to_space", module)(tf.tile(x, [1, 1, 1, 4]), 2),
            recorded_as("reduce_all", module)(x > 0.5, 1),
            recorded_as("reduce_any", module)(x > 0.5, 1),
            recorded_as("where", module)(x > 0.5, x, -x),
        ]
    return tf.nest.flatten(outputs)


def op_layers(x):
    from tf_keras.src.engine.base_layer import TensorFlowOpLayer

    def layer(name, op, inputs, constants, **attributes):
        node = {
            "name": name,
            "op": op,
            "input": inputs,
            "attr": {"T": {"type": "DT_FLOAT"}, **attributes},
        }
        return TensorFlowOpLayer(node, name, constants)

    scaled = layer("scale", "Mul", ["factor", "x"], {0: np.float32([1, 2, 3, 4])})(x)
    halves = layer("split", "Split", ["axis", "x"], {0: np.int32(1)}, num_split={"i": "2"})(scaled)
    joined = layer("join", "ConcatV2", ["a", "b", "axis"], {2: np.int32(0)}, N={"i": "2"})
    return [joined(halves[::-1]), layer("leak", "LeakyRelu", ["x"], {}, alpha={"f": 0.3})(x)]


test_calls = keras_test(
    calls_case("operators", operators, INSIDE_ONE, SIGNED, needs=9),
    calls_case("subscripts", subscripts, floats(2, 3, 4), free=(0, 1), needs=10),
    calls_case(
        "of_one_operand",
        in_module(
            tf.math,
            "acos asin asinh atan atanh ceil cos cosh digamma erf erfc erfinv exp expm1 floor"
            " is_finite is_inf is_nan lgamma log log1p log_sigmoid ndtri reciprocal"
            " reciprocal_no_nan rint round rsqrt sigmoid sign sin sinh softplus sqrt square tan"
            " tanh bessel_i0 bessel_i0e bessel_i1 bessel_i1e",
        ),
        INSIDE_ONE,
        needs=11,
    ),
    calls_case(
        "of_two_operands",
        lambda x, y: [
            *each(
                "add atan2 divide divide_no_nan equal floordiv maximum minimum multiply_no_nan"
                " not_equal squared_difference xdivy xlog1py xlogy"
            )(tf.math, x, y),
            tf.realdiv(x, y),
            tf.math.acosh(y),
            tf.add_n([x, y, x]),
            tf.math.scalar_mul(2.0, x),
            tf.clip_by_value(x, 0, y - 1),
        ],
        floats(2, 3),
        INSIDE_ONE + 1,
        needs=9,
    ),
    calls_case(
        "integers",
        lambda n: [
            *each("bitwise_and bitwise_or bitwise_xor left_shift right_shift")(tf.bitwise, n, 3),
            *each("truncatediv truncatemod")(tf, n, 4),
            tf.bitwise.invert(n),
        ],
        SIGNED,
        needs=9,
    ),
    calls_case(
        "activations",
        lambda x: [
            *each("elu gelu leaky_relu log_softmax relu relu6 selu silu softmax softsign")(
                tf.nn, x
            ),
            tf.nn.gelu(x, approximate=True),
            tf.nn.silu(x, 2.0),
            tf.nn.softmax(x, 1),
            tf.nn.softmax_cross_entropy_with_logits(abs(x), x),
        ],
        floats(2, 3, 4) * 4,
        needs=9,
    ),
    calls_case("reductions", reductions, floats(2, 3, 4), needs=9),
    calls_case(
        "orders",
        lambda x: [
            *tf.math.top_k(x, 2),
            *each("argsort sort")(tf, x),
            *each("argsort sort", axis=0, direction="DESCENDING")(tf, x),
            *each("cumprod cumsum", axis=1, exclusive=True, reverse=True)(tf.math, x),
        ],
        np.int32([[2, -1, 2, 3], [1, -1, 4, 3], [2, 5, -3, 1]]),
        needs=11,
    ),
    calls_case("shapes", shapes, floats(2, 3, 4), needs=8),
    calls_case("picks", picks, floats(2, 3, 4), np.int32([[0, 2, 1], [2, 2, 0]]), needs=12),
    calls_case("generators", generators, floats(2, 3), needs=11),
    calls_case("matrices", matrices, MATRICES, needs=11),
    calls_case("windows", windows, PIXELS, needs=8),
    calls_case("images", images, PIXELS, needs=9),
    calls_case("colors", colors, PIXELS, needs=9),
    calls_case(
        "suppression",
        lambda x: [
            tf.image.non_max_suppression(x[0, :, :4, 0], x[0, :, 0, 1], 4, 0.1),
            *recorded_as(tf.image.combined_non_max_suppression)(
                x[:, :, None, :4, 0], x[:, :, 0], 2, 5
            ),
        ],
        PIXELS,
        needs=11,
    ),
    calls_case("under_each_name", under_each_name, PIXELS, needs=11),
    calls_case(
        "in_a_keras_file",
        lambda x: [x[:, ::2] * [1, 2], tf.reshape(x, (-1, 2))],
        floats(2, 4),
        path="model.keras",
    ),
    calls_case("op_layers", op_layers, floats(2, 4)),
    calls_case(
        "draws_without_spread",
        lambda x: [
            *each("normal truncated_normal")(tf.random, tf.shape(x), x, 0),
            tf.floor(tf.random.uniform(tf.shape(x), 3, 3.9)),
        ],
        floats(2, 4),
    ),
)
