import numpy as np
import tensorflow as tf
from harness.complexes import complexes
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test

raw = tf.raw_ops
Z, W = complexes(3, 4), complexes(4)
ON_THE_AXES = np.array([0, 2, -2, 3j, -3j, complex(-4, -0.0)], np.complex64)
EXTREMES = np.array([3e30 + 4e30j, 3e-30 - 4e-30j, -1e30 + 1j], np.complex64)


def each(*ops):
    return lambda *arguments: [getattr(raw, op)(**dict(zip("xy", arguments))) for op in ops]


def parts(z):
    return [raw.Real(input=z), raw.Imag(input=z), raw.Conj(input=z), raw.ComplexAbs(x=z)]


def constants(z):
    splat = tf.constant(2 - 1j, tf.complex64, [5000, 4])
    return z * W, z + complexes(200, 3, 4), splat + z[0], tf.ones_like(z), tf.zeros_like(z)


def unchanged(z):
    ops = (raw.Identity, raw.StopGradient, raw.PreventGradient, raw.Snapshot, raw.GuaranteeConst)
    return [op(input=z) for op in ops] + [raw.DeepCopy(x=z), tf.ensure_shape(z, [3, 4])]


def reshaped(z):
    return [
        tf.reshape(z, [-1, 2]), tf.squeeze(tf.expand_dims(z, -1), -1), tf.transpose(z),
        tf.tile(z, [2, 1]), tf.broadcast_to(z, [2, 3, 4]), tf.fill([2], z[0, 0]),
        raw.Shape(input=z), raw.Size(input=z), raw.Rank(input=z), raw.ShapeN(input=[z, z[0]]),
    ]  # fmt: skip


def rearranged(z):
    return [
        z[..., ::-2], tf.slice(z, [1, 1], [-1, 2]), tf.concat([z, -z], -1), tf.stack([z, -z], -1),
        tf.unstack(z, 4, -1), tf.split(z, 2, -1), tf.split(z, [1, -1], -1), tf.reverse(z, [-1]),
        tf.roll(z, 1, -1), tf.pad(z, [[1, 0], [0, 2]]), tf.pad(z, [[1, 1], [1, 1]], "REFLECT"),
        raw.PadV2(input=z, paddings=[[0, 1], [1, 0]], constant_values=z[1, 1]),
    ]  # fmt: skip


def selected(z, i):
    return [
        tf.gather(z, i, axis=-1), tf.gather_nd(z, [i]), tf.linalg.band_part(z, 1, 0),
        tf.where(tf.math.real(z) > 0, z, W), tf.one_hot(i, 3, z[0, 0], z[0, 1]),
        tf.tensor_scatter_nd_update(z, [i], z[0, :1]), tf.dynamic_partition(z, [0, 1, 0], 2),
    ]  # fmt: skip


def diagonals(z):
    row, fill = z[0], z[1, 1]
    band = {"k": 1, "padding_value": fill}
    sizes = {"num_rows": -1, "num_cols": -1}
    return [
        raw.DiagPart(input=raw.Diag(diagonal=row)), raw.MatrixDiag(diagonal=row),
        raw.MatrixDiagV2(diagonal=row, **band, **sizes), raw.MatrixDiagPart(input=z),
        raw.MatrixDiagV3(diagonal=row, **band, **sizes), raw.MatrixDiagPartV2(input=z, **band),
        raw.MatrixDiagPartV3(input=z, **band), raw.MatrixSetDiag(input=z, diagonal=row[1:]),
        raw.MatrixSetDiagV2(input=z, diagonal=row[1:], k=1), tf.linalg.set_diag(z, row[1:]),
    ]  # fmt: skip


def scattered(z):
    rows = [[2], [0], [2]]
    return [
        tf.scatter_nd(rows, z, [4, 4]), tf.tensor_scatter_nd_add(z, rows, z),
        tf.tensor_scatter_nd_sub(z, rows, z), raw.SegmentSum(data=z, segment_ids=[0, 0, 2]),
        raw.SegmentMean(data=z, segment_ids=[0, 0, 1]), tf.dynamic_stitch([[2, 0, 1]], [z]),
        tf.math.unsorted_segment_sum(z, [1, -1, 1], 3), tf.reverse_sequence(z, [2, 0, 4], 1, 0),
        raw.BiasAddGrad(out_backprop=z), tf.map_fn(lambda row: row * z[0], z),
        raw.SparseToDense(sparse_indices=[0, 1, 3, 5], output_shape=[7], sparse_values=z[0],
                          default_value=z[1, 1]),
    ]  # fmt: skip


def blocks(z):
    patches = tf.image.extract_patches(z, [1, 2, 2, 1], [1] * 4, [1] * 4, "SAME")
    return tf.nn.depth_to_space(z, 2), tf.nn.space_to_depth(z, 2), patches


def summed(z):
    return [
        tf.reduce_sum(z, -1), tf.reduce_mean(z), tf.cumsum(z, -1), tf.add_n([z, z * z]),
        tf.nn.bias_add(z, W),
    ]  # fmt: skip


def products(x, y):
    return [
        raw.MatMul(a=x[0], b=y[0], transpose_b=True), raw.BatchMatMul(x=x, y=y, adj_x=True),
        raw.BatchMatMulV2(x=x, y=y[0], adj_y=True), tf.einsum("bij,bkj->ik", x, y),
        tf.einsum("bij->jb", x),
    ]  # fmt: skip


def casts(z, x):
    wanted = (tf.complex128, tf.float32, tf.int32, tf.bool)
    return [raw.Cast(x=z, DstT=dtype) for dtype in wanted] + [
        raw.Cast(x=source, DstT=tf.complex64) for source in (x, tf.cast(x, tf.int32))
    ]


def adjoints(z):
    return [raw.ConjugateTranspose(x=x, perm=[1, 0]) for x in (z, tf.abs(z))]


ARITHMETIC = each("Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "SquaredDifference", "Pow")
POWERS = each("Neg", "Square", "Reciprocal", "Inv", "Sqrt", "Rsqrt", "Sign", "Exp", "Log")
WAVES = each("Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Sigmoid")

test_complex_numbers = cases_test([
    case("parts", parts, Z, needs=(7, 7)),
    case("parts of a scalar and of nothing", lambda x, y: parts(x) + parts(y),
         complexes(), complexes(0, 2)),
    case("Complex broadcasts", lambda x, y: raw.Complex(real=x, imag=y), floats(3, 1), floats(4)),
    case("casts", casts, ON_THE_AXES, 3 * floats(5)),
    case("constants", constants, Z),
    case("unchanged", unchanged, Z),
    case("reshaped", reshaped, Z),
    case("rearranged", rearranged, Z),
    case("selected", selected, Z, ints([2, 1]), fixed=[(), {0}]),
    case("diagonals", diagonals, Z, fixed={0, 1}),
    case("scattered", scattered, Z),
    case("blocks", blocks, complexes(1, 2, 4, 4)),
    case("summed", summed, Z),
    case("products", products, complexes(2, 3, 4), complexes(2, 3, 4, seed=1)),
    case("adjoints", adjoints, Z),
    case("comparisons", lambda x, y: [*each("Equal", "NotEqual")(x, y), tf.where(x)],
         ON_THE_AXES, np.array([0, 2 + 1j, -2, 3j, 1 - 3j, -4], np.complex64)),
    case("a chain keeps its parts apart", lambda x: tf.abs(tf.square(tf.complex(x, x + 1)) * W),
         floats(4), ops={"Concat": 0}),
    *[case(f"functions of {z.dtype}",
           lambda x, y: [ARITHMETIC(x, y), POWERS(x), WAVES(x), tf.math.angle(x), tf.abs(x)],
           z, W.astype(z.dtype)) for z in (Z, Z.astype(np.complex128))],
    case("on the axes",
         lambda z: [each("Sqrt", "Sign")(z[:-1]), raw.Angle(input=z), z ** (2 + 1j),
                    each("MulNoNan", "DivNoNan")(z + 1, z)], ON_THE_AXES),
    case("near 0 and far from it", lambda *zs: [each("Log1p", "Expm1")(z) for z in zs], Z, Z / 1e6),
    case("no overflow on the way",
         lambda z: [tf.math.log(tf.abs(z)), z / (2 * z), tf.tanh(z[2])], EXTREMES),
])  # fmt: skip
