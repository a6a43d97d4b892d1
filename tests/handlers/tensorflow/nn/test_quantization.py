import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, positives
from harness.op_cases import case, cases_test, retired

raw = tf.raw_ops
MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
TYPES = (tf.qint8, tf.quint8, tf.qint16, tf.quint16)
X = floats(2, 3, 40) * 2
# With a range of -128 to 127, these lie exactly between two levels.
TIES = np.float32([-np.inf, -200, -2.5, -1.5, -0.5, 0, 0.49999997, 0.5, 1.5, 2.5, 126.5, np.inf])
LOWS, HIGHS = np.float32([-1, 0.5, 0]), np.float32([2.5, 0.5, 0])


def there_and_back(x, low, high, dtype, round_mode="HALF_AWAY_FROM_ZERO", **options):
    # On some CPUs oneDNN takes over these two modes, and rounds by other rules. It leaves a narrow
    # range to TensorFlow's own kernel.
    if options["mode"] == "MIN_FIRST" or round_mode == "HALF_TO_EVEN":
        options["narrow_range"] = True
    levels, low, high = raw.QuantizeV2(
        input=x, min_range=low, max_range=high, T=dtype, round_mode=round_mode, **options
    )
    return levels, low, high, raw.Dequantize(input=levels, min_range=low, max_range=high, **options)


def weights(x):
    levels = np.arange(6000).reshape(-1, 40) % 256
    constants = [tf.constant(levels, tf.quint8), tf.constant(np.array([-7]), tf.qint32, [150, 40])]
    return [
        x + tf.quantization.dequantize(constant, low, 2.0, mode)
        for constant in constants
        for mode in MODES
        for low in (-1.3, 2.0)
    ]


def rounded(op, x, low=-1.0, high=2.5, **options):
    low, high = tf.cast(low, x.dtype), tf.cast(high, x.dtype)
    return op(input=x, input_min=low, input_max=high, **options)


def settings(x):
    return [
        rounded(raw.QuantizeAndDequantizeV2, x, range_given=given, signed_input=signed,
                narrow_range=narrow, num_bits=4)
        for given in (True, False)
        for signed, narrow in [(True, True), (True, False), (False, False)]
    ]  # fmt: skip


test_quantization = cases_test([
    *[case(mode, lambda x, mode=mode: [there_and_back(x, -1.1, 2.3, t, mode=mode) for t in TYPES],
           X) for mode in MODES],
    # With oneDNN, TensorFlow can dequantize a scaled qint32 only if it is constant.
    case("qint32", lambda x: [
        *[there_and_back(x, -9.0, 9.0, tf.qint32, mode=m) for m in MODES[:2]],
        raw.QuantizeV2(input=x, min_range=-9.0, max_range=9.0, T=tf.qint32, mode="SCALED")], X),
    case("ties", lambda x: [
        *[there_and_back(x, -128.0, 127.0, t, mode=m) for t in TYPES[:2] for m in MODES],
        there_and_back(x, -128.0, 127.0, tf.qint8, "HALF_TO_EVEN", mode="SCALED")], TIES),
    case("run-time ranges for channels", lambda x, low, high: [
        there_and_back(x, low, high, tf.qint8, mode=mode, axis=1, narrow_range=True)
        for mode in ("MIN_COMBINED", "SCALED")], X, LOWS, HIGHS),
    case("constants", weights, floats(40)),
    case("settings", settings, X),
    case("first version", lambda x: [
        retired(raw.QuantizeAndDequantize, 21, input=x, range_given=given, input_min=-1.0,
                input_max=2.5, num_bits=4) for given in (True, False)], X),
    case("float64", settings, X.astype(np.float64)),
    case("zeros", settings, X * 0),
    case("rounding", lambda x: [
        rounded(raw.QuantizeAndDequantizeV4, x, -128.0, 127.0, range_given=True, round_mode=mode)
        for mode in ("HALF_TO_EVEN", "HALF_UP")], TIES),
    case("channels, run-time bits", lambda x, bits: [
        rounded(raw.QuantizeAndDequantizeV3, x, -positives(3), HIGHS, num_bits=bits, axis=1,
                range_given=given) for given in (True, False)], X, ints(5)),
])  # fmt: skip
