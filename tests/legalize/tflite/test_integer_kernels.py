"""Quantized ops become integer kernels, each within one step of ONNX Runtime's result."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness.onnx_networks import ints
from harness.qdq_graphs import QdqGraph, operators_of

f32 = np.float32
IMAGE = (2, 4, 9, 8)
# What builds an op on rounded data, and the operator that it must become.
CASES = {}


def case(name, operator, build):
    CASES[name] = operator, build


def conv(g, x=None, shape=(6, 4, 3, 3), op="Conv", weights=None, bias="levels", **attributes):
    x = x or g.data(*IMAGE)
    axis = int(op == "ConvTranspose")
    w = g.weights(*shape, **{"axis": axis, **(weights or {})})
    count = shape[axis]
    given = {"levels": lambda: g.bias(x, w, count), "floats": lambda: g.floats(count)}
    return g.add(op, x, w, given[bias]() if bias else None, **attributes)


def unary(op, *inputs, shape=IMAGE, **attributes):
    return lambda g: g.add(op, g.data(*shape), *inputs, **attributes)


def binary(op, shape=IMAGE, first=IMAGE, **attributes):
    return lambda g: g.add(op, g.data(*first), g.data(*shape), **attributes)


def moved(op, *inputs, **attributes):
    """The op between a layer and its rounding."""
    return lambda g: g.add(op, conv(g), *inputs, **attributes)


def on_integers(op, *inputs, **attributes):
    def build(g):
        x = g.data(*IMAGE)
        levels = g.add("QuantizeLinear", x, *g.grids[x])
        return g.dequantized(g.add(op, levels, *inputs, **attributes), g.grids[x])

    return build


def same_grid(op, *inputs, **attributes):
    def build(g):
        x = g.data(*IMAGE)
        return g.rounded(g.add(op, x, *inputs, **attributes), g.grids[x])

    return build


def trained_conv(g):
    w = g.floats(6, 4, 3, 3)
    grid = np.abs(w).max((1, 2, 3)) / f32(127.5), np.zeros(6, np.int8)
    w = g.add("DequantizeLinear", g.add("QuantizeLinear", w, *grid, axis=0), *grid, axis=0)
    y = g.add("Conv", g.data(*IMAGE), w)
    moments = g.floats(6) ** 2 + f32(0.5), g.floats(6), g.floats(6), g.floats(6) ** 2 + f32(1)
    return g.add("Relu", g.add("BatchNormalization", y, *moments))


def dead_channel(g):
    """Training left one channel with tiny weights, and its bias at the end of int32."""
    x = g.data(*IMAGE)
    scales = f32([4e-9, 1e-3, 2e-3])
    levels = g.random.integers(-127, 128, (3, 4, 3, 3)).astype(np.int8)
    w = g.add("DequantizeLinear", levels, scales, axis=0)
    steps = np.int32([-(2**31), 900, -900])
    return g.add("Conv", x, w, g.add("DequantizeLinear", steps, scales * g.grids[x][0], axis=0))


def gemm(g):
    x, w = g.data(3, 20), g.weights(7, 20, axis=0)
    return g.add("Gemm", x, w, g.bias(x, w, 7), transB=1)


def product(g, **weights):
    return g.add("MatMul", g.data(2, 3, 20, free=[0, 1]), g.weights(20, 7, **weights))


def joined(g):
    return g.add("Concat", g.data(*IMAGE), g.data(*IMAGE), g.floats(2, 1, 9, 8), axis=1)


def looked_up(g, **weights):
    return g.add("Gather", g.weights(50, 8, **weights), g.input(ints(3, -1, 7)))


WHOLE = {"axis": None}
LOPSIDED = {"axis": None, "dtype": np.uint8, "symmetric": False}
DOUBLE = np.array([1, 1, 2, 2], f32)
POOL = {"kernel_shape": [3, 3], "strides": [2, 2]}
PADS = ints(0, 0, 1, 2, 0, 0, 2, 1)

case("conv", "CONV_2D", lambda g: conv(g, pads=[1] * 4))
case("conv_padded", "PAD", lambda g: conv(g, pads=[2, 0, 1, 1], strides=[2, 2]))
case("conv_dilated", "CONV_2D", lambda g: conv(g, dilations=[2, 2], bias=None))
case("conv_one_scale", "CONV_2D", lambda g: conv(g, weights=WHOLE, bias="floats"))
case("conv_unsigned", "CONV_2D", lambda g: conv(g, weights={"dtype": np.uint8}))
case("conv_lopsided", "CONV_2D", lambda g: conv(g, weights=LOPSIDED, pads=[2, 0, 1, 1]))
case("conv_groups", "CONV_2D", lambda g: conv(g, shape=(6, 2, 3, 3), group=2))
case("groups_lopsided", "CONV_2D", lambda g: conv(g, None, (6, 2, 3, 3), weights=LOPSIDED, group=2))
case("conv_1d_free", "CONV_2D", lambda g: conv(g, g.data(2, 4, 9, free=[0, 2]), (6, 4, 3)))
case("conv_trained", "CONV_2D", trained_conv)
case("depthwise", "DEPTHWISE_CONV_2D", lambda g: conv(g, shape=(8, 1, 3, 3), group=4))
case(
    "depthwise_lopsided",
    "DEPTHWISE_CONV_2D",
    lambda g: conv(g, shape=(4, 1, 3, 3), group=4, weights=LOPSIDED),
)
for kind, weights in {"channels": None, "one_scale": WHOLE, "lopsided": LOPSIDED}.items():
    case(
        f"transposed_{kind}",
        "TRANSPOSE_CONV",
        lambda g, weights=weights: conv(
            g, None, (4, 5, 3, 3), "ConvTranspose", weights, strides=[2, 2], pads=[1, 0, 1, 1]
        ),
    )
case(
    "transposed_groups",
    "CONV_2D",
    lambda g: g.add(
        "ConvTranspose", g.data(*IMAGE), g.weights(4, 3, 2, 2), group=2, strides=[2, 2]
    ),
)
case("sigmoid_finer", "LOGISTIC", lambda g: g.spanning(unary("Sigmoid")(g), 0, 0.98))
case("gemm", "FULLY_CONNECTED", gemm)
case("product", "FULLY_CONNECTED", lambda g: g.add("Add", product(g, axis=1), g.floats(7)))
case("product_lopsided", "FULLY_CONNECTED", lambda g: product(g, **LOPSIDED))
case("batch_product", "BATCH_MATMUL", binary("MatMul", (2, 4, 8, 5)))
case("scores", "BATCH_MATMUL", lambda g: g.add("Div", binary("MatMul", (8, 5))(g), f32(3)))
case("add", "ADD", binary("Add"))
case("add_relu", "ADD", lambda g: g.add("Relu", binary("Add", (4, 1, 1))(g)))
case("add_floats", "ADD", lambda g: g.add("Add", g.data(*IMAGE), g.floats(4, 1, 1) / 4))
case("sub", "SUB", binary("Sub", (8,), (2, 2, 3, 4, 8)))
case("mul", "MUL", binary("Mul", (2, 4, 1, 1)))
case("mul_weights", "MUL", lambda g: g.add("Mul", g.weights(4, 1, 1), g.data(*IMAGE)))
case("mul_negative", "MUL", unary("Mul", f32(-0.3)))
case("maximum", "MAXIMUM", binary("Max"))
case("concat", "CONCATENATION", joined)
case("max_pool", "MAX_POOL_2D", same_grid("MaxPool", **POOL, pads=[1] * 4))
case("average_pool", "AVERAGE_POOL_2D", same_grid("AveragePool", **POOL))
case("average_pool_finer", "DEPTHWISE_CONV_2D", unary("AveragePool", **POOL))
case("average_pool_whole", "MEAN", unary("AveragePool", kernel_shape=[9, 8]))
case("global_pool", "MEAN", unary("GlobalAveragePool"))
case("mean", "MEAN", unary("ReduceMean", ints(1), keepdims=0))
case("hard_swish", "HARD_SWISH", unary("HardSwish"))
case("hard_swish_large", "MUL", unary("HardSwish", shape=(4, 4096)))
case("hard_sigmoid", "ADD", unary("HardSigmoid"))
case("leaky_relu", "LEAKY_RELU", unary("LeakyRelu", alpha=0.1))
case("prelu", "PRELU", lambda g: g.add("PRelu", g.data(*IMAGE), g.weights(4, 1, 1)))
case("gelu", "GELU", unary("Gelu"))
case("elu", "ELU", unary("Elu"))
case("relu", "ADD", same_grid("Relu"))
case("clip", "MINIMUM", same_grid("Clip", f32(-0.2), f32(0.7)))
case("linear_resize", "RESIZE_BILINEAR", same_grid("Resize", None, DOUBLE, mode="linear"))
case("nearest_resize", "RESIZE_NEAREST_NEIGHBOR", same_grid("Resize", None, DOUBLE))
case("lookup", "GATHER", looked_up)
case("then_pad", "PADV2", moved("Pad", PADS, f32(0.5)))
case("then_mirror", "MIRROR_PAD", moved("Pad", PADS, mode="reflect"))
case("then_slice", "STRIDED_SLICE", moved("Slice", ints(1), ints(5), ints(1)))
case("then_tile", "TILE", moved("Tile", ints(1, 2, 1, 1)))
case("then_reduce_max", "REDUCE_MAX", moved("ReduceMax", ints(2)))
case("then_relu6", "CONV_2D", moved("Clip", f32(0), f32(6)))
case("integers_pool", "MAX_POOL_2D", on_integers("MaxPool", **POOL, pads=[1] * 4))
case("integers_pad", "PAD", on_integers("Pad", PADS))
case("integers_blocks", "DEPTH_TO_SPACE", on_integers("DepthToSpace", blocksize=2))
case("integers_flatten", "RESHAPE", on_integers("Flatten"))
for op, operator, low in (
    ("Sigmoid", "LOGISTIC", 0),
    ("Softmax", "SOFTMAX", 0),
    ("Tanh", "TANH", -1),
):
    case(op.lower(), operator, lambda g, op=op, low=low: g.spanning(unary(op)(g), low, 1))
case("dead_channel", "CONV_2D", dead_channel)


def build(g, name, share=1.0):
    y = CASES[name][1](g)
    return y if y in g.grids else g.rounded(y, share=share)


@pytest.mark.parametrize("name", CASES)
def test_an_op_becomes_its_integer_kernel(name):
    seed = list(CASES).index(name)
    g = QdqGraph(seed, [np.int8, np.uint8][seed % 2])
    operators = g.check_tflite([build(g, name)])
    assert any(each.startswith(CASES[name][0]) and "int8" in each for each in operators), operators
    assert {each for each in operators if "float" in each} <= {
        "DEQUANTIZE:float32",
        "TRANSPOSE:float32",
        "RESHAPE:float32",
    }
    assert operators["DEQUANTIZE:float32"] == 1


@pytest.mark.parametrize(
    ("width", "filter_width", "stride", "filter_shape"),
    [
        (12, 7, 2, [6, 3, 4, 6]),
        (8, 5, 2, [6, 3, 3, 6]),
        (11, 7, 2, [6, 3, 7, 3]),
        (12, 6, 2, [6, 3, 6, 3]),
        (12, 7, 3, [6, 3, 7, 3]),
    ],
)
def test_a_wide_filter_reads_pairs_of_pixels(width, filter_width, stride, filter_shape):
    g = QdqGraph()
    y = conv(g, g.data(2, 3, 9, width), (6, 3, 3, filter_width), strides=[2, stride])
    g.check_tflite([g.rounded(y)])
    tensors = Interpreter(model_path="model.tflite").get_tensor_details()
    assert filter_shape in [each["shape"].tolist() for each in tensors]


def on_grid(build, scale, zero=0):
    return lambda g: g.rounded(build(g), (f32(scale), np.int8(zero)))


def lowest_weights(g):
    levels = np.full((6, 4, 3, 3), -128, np.int8)
    w = g.add("DequantizeLinear", levels, np.linspace(0.01, 0.02, 6, dtype=f32), axis=0)
    return g.add("Conv", g.data(*IMAGE), w)


def scaled_weights(scales):
    def build(g):
        levels = g.random.integers(-127, 128, (3, 4, 1, 1)).astype(np.int8)
        w = g.add("DequantizeLinear", levels, np.array(scales, f32), axis=0)
        return g.add("Conv", g.data(*IMAGE), w, f32([1, 2, 3]))

    return build


def read_twice(g):
    y = conv(g)
    return g.add("Add", y, g.add("Neg", g.add("Abs", y)))


NEAR_MISSES = {
    "zero_points_by_channel": lambda g: conv(g, weights={"dtype": np.uint8, "symmetric": False}),
    "scales_by_input": lambda g: conv(g, weights={"axis": 1}, bias="floats"),
    "lowest_weights": lowest_weights,
    "huge_bias": on_grid(scaled_weights([0.01, 1e-12, 0.01]), 2e-5),
    "scale_of_zero": scaled_weights([0.01, 0, 0.01]),
    "negative_scale": scaled_weights([0.01, -0.01, 0.01]),
    "huge_multiplier": on_grid(conv, 1e-8),
    "far_scales": on_grid(binary("Add"), 1e3),
    "read_twice": read_twice,
    "fine_sigmoid": on_grid(unary("Sigmoid"), 1e-3),
    "odd_resize": same_grid("Resize", None, None, ints(2, 4, 14, 13), mode="linear"),
    "finer_resize": on_grid(unary("Resize", None, DOUBLE, mode="linear"), 1e-3),
    "padded_pool": on_grid(unary("AveragePool", kernel_shape=[3, 3], pads=[1] * 4), 1e-3),
    "wide_constant": on_grid(lambda g: unary("Add", g.floats(8) * 100)(g), 0.02),
    "volume": lambda g: conv(g, g.data(1, 4, 4, 4, 4), (6, 2, 2, 2, 2), group=2),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_an_op_that_no_kernel_fits_runs_in_floats(name):
    g = QdqGraph()
    y = NEAR_MISSES[name](g)
    operators = g.check_tflite([y if y in g.grids else g.rounded(y)])
    conversions = {"QUANTIZE", "DEQUANTIZE", "TRANSPOSE", "RESHAPE", "STRIDED_SLICE"}
    assert {each.split(":")[1] for each in operators if each.split(":")[0] not in conversions} == {
        "float32"
    }


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_data_of_16_bits_is_rounded_in_floats(dtype):
    g = QdqGraph(dtype=dtype)
    operators = g.check_tflite([g.rounded(conv(g, pads=[1] * 4, bias="floats"))])
    assert operators["CONV_2D:float32"] == operators["DEQUANTIZE:float32"] == 1


@pytest.mark.parametrize("flags", [[], ["--integer-io"]])
def test_a_large_product_leaves_xnnpack_only_for_integer_ports(flags):
    g = QdqGraph()
    y = g.rounded(binary("MatMul", (2, 8, 128), (2, 128, 8))(g))
    g.export_tflite([y], *flags)
    assert operators_of("model.tflite", delegated=True) == (
        {"BATCH_MATMUL:int8": 1} if flags else {}
    )


def rearranged(g, x):
    """A random op that moves, picks or bounds the elements of an image."""
    steps = [
        lambda: g.add("Transpose", x, perm=[0, 1, 3, 2]),
        lambda: g.add("Pad", x, PADS),
        lambda: g.add("Pad", x, PADS, mode="edge"),
        lambda: g.add("Slice", x, ints(-1), ints(0), ints(3), ints(-1)),
        lambda: g.add("MaxPool", x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
        lambda: g.add("Concat", x, x, axis=0),
        lambda: g.add("Concat", *g.add("Split", x, axis=2, num_outputs=2, outputs=2)[::-1], axis=2),
        lambda: g.add("Reshape", g.add("Flatten", x), g.add("Shape", x)),
    ]
    return steps[g.random.integers(len(steps))]()


def random_graph(seed):
    """Each output has one inexact op above it, among others that share its tensors."""
    g = QdqGraph(seed, [np.int8, np.uint8][seed % 2])
    draw = g.random.integers
    exact = [g.data(*IMAGE, free=[0, 3] if draw(2) else [])]
    grid = g.grids[exact[0]]
    for _ in range(4):
        x, form = exact[draw(len(exact))], draw(3)
        if form == 0:
            exact.append(g.dequantized(rearranged(g, g.add("QuantizeLinear", x, *grid)), grid))
        else:
            exact.append(g.rounded(rearranged(g, x), grid) if form == 1 else rearranged(g, x))
    outputs = [g.add("QuantizeLinear", exact[-1], *grid), exact[draw(1, len(exact))]]
    for _ in range(3):
        x = exact[draw(len(exact))]
        y = [
            lambda x: conv(g, x, bias="floats", pads=[1, 2, 1, 0]),
            lambda x: conv(g, x, (4, 1, 2, 2), weights=LOPSIDED, bias=None, group=4),
            lambda x: g.add("Mul", x, x),
            lambda x: g.add("LeakyRelu", x),
            lambda x: x,
        ][draw(5)](x)
        for _ in range(draw(4)):
            bounds = [(f32(0), None), (f32(0), f32(6)), (f32(-0.5), f32(1.5))][draw(3)]
            y = rearranged(g, y) if draw(2) else g.add("Clip", y, *bounds)
        outputs.append(g.rounded(y, share=g.random.choice([0.5, 1, 1, 3])))
    return g, outputs


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    g, outputs = random_graph(seed)
    g.check_tflite(outputs, *["--no-optimize"] * (seed % 3 == 0))
