import numpy as np
from harness.graphs import floats, ints, positives
from harness.tflite_cases import ALL_KINDS, EIGHT_BITS, INT8, case, cases_test
from harness.tflite_operands import const

X = floats(2, 3, 4, 5)
WHOLE = ints([[-7, -6, -1, 0], [1, 5, 6, 9]])
TIES = np.float32([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]])
ROWS = floats(5, 3)
EXTREMES = ("REDUCE_MAX", "REDUCE_MIN")
UNSORTED = [f"UNSORTED_SEGMENT_{name}" for name in ("MAX", "MIN", "PROD", "SUM")]

test_reductions = cases_test(
    [
        case("MEAN", X, [1, 2], keep_dims=True, kinds=ALL_KINDS),
        case("MEAN of the last axis", X, -1, kinds=INT8),
        case("SUM", X, [0, -1], kinds=ALL_KINDS),
        case("REDUCE_PROD", positives(3, 3), [1], keep_dims=True, kinds=INT8),
        *(case(op, X, [-3, 3], kinds=ALL_KINDS, one_scale=True) for op in EXTREMES),
        *(
            case(op, X > 0, [0, -3], keep_dims=op == "REDUCE_ALL")
            for op in ("REDUCE_ALL", "REDUCE_ANY")
        ),
        *(case(f"{op} int32", WHOLE, [1]) for op in ("MEAN", "SUM", "REDUCE_PROD", *EXTREMES)),
        *(case(f"{op} repeated axis", X, [1, -3, 2]) for op in ("MEAN", "SUM")),
        case("MEAN fed repeated axis", X, ints([1, -3, 2]), keep_dims=True, fixed=[(), (0,)]),
        case("SUM of no axes", X, const(ints([]))),
        case("SUM of all axes", X, [0, 1, 2, 3]),
        case("SUM fed axes", X, ints([2]), fixed=[(), (0,)]),
        case("SUM of a scalar", np.float32(3), [0]),
        *(case(f"{op} of nothing", floats(2, 0), [1]) for op in ("SUM", "REDUCE_PROD")),
        *(
            case(f"CUMSUM {exclusive} {reverse}", X, -2, exclusive=exclusive, reverse=reverse)
            for exclusive in (False, True)
            for reverse in (False, True)
        ),
        case("CUMSUM int32", WHOLE, [1]),
    ]
)

test_searches = cases_test(
    [
        *(
            case(op, X, [-2], gives=np.int64, output_type=4, kinds=EIGHT_BITS)
            for op in ("ARG_MAX", "ARG_MIN")
        ),
        *(
            case(f"{op} ties", TIES, 1, gives=np.int32, output_type=2)
            for op in ("ARG_MAX", "ARG_MIN")
        ),
        case("ARG_MAX bool", TIES > 1, 1, gives=np.int32, output_type=2),
        case("TOPK_V2", X, 3, gives=[np.float32, np.int32], kinds=ALL_KINDS, one_scale=True),
        case("TOPK_V2 ties", TIES, np.int32(4), gives=[np.float32, np.int32]),
        case("TOPK_V2 int16 indices", WHOLE, [2], gives=[np.int32, np.int16]),
        case("UNIQUE", TIES.ravel(), gives=[np.float32, np.int32], kinds=INT8, one_scale=True),
        case("UNIQUE int64", ints([4, -1, 4, 9, -1]), gives=[np.int32, np.int64], idx_out_type=4),
        case("WHERE", X > 1, gives=np.int64),
        case("WHERE numbers", TIES, gives=np.int64, kinds=INT8),
    ]
)

test_segments = cases_test(
    [
        case("SEGMENT_SUM", ROWS, ints([0, 0, 1, 2, 2])),
        case("SEGMENT_SUM int32", WHOLE, [0, 0]),
        *(case(op, ROWS, ints([2, 0, -1, 2, 0]), 4) for op in UNSORTED),
        *(case(f"{op} int32", WHOLE, ints([[0, 1, 0, 3], [3, 3, 1, 0]]), [4]) for op in UNSORTED),
    ]
)


def windows(name, x, start, function, **settings):
    sizes, strides, dilations = (
        const(np.int64(each)) for each in ([1, 2, 3], [1, 2, 1], [1, 1, 2])
    )
    return case(
        f"REDUCE_WINDOW {name}",
        x,
        start,
        sizes,
        strides,
        dilations,
        reduce_function=function,
        **settings,
    )


test_windows = cases_test(
    [
        *(
            windows(name, floats(2, 5, 7), 0.5, name)
            for name in ("ADD", "MUL", "MINIMUM", "MAXIMUM")
        ),
        windows("int32", np.int32(9 * floats(2, 5, 7)), 3, "ADD"),
        windows("ALL", floats(2, 5, 7) > -1, True, "ALL"),
        windows("ANY", floats(2, 5, 7) > 1, False, "ANY"),
    ]
)

test_random = cases_test(
    [
        case(
            "RANDOM_UNIFORM", ints([20, 30]), gives=np.float32, seed=1, seed2=2, draws=5, fixed=(0,)
        ),
        case(
            "RANDOM_STANDARD_NORMAL",
            ints([20, 30]),
            gives=np.float32,
            seed=1,
            seed2=2,
            draws=5,
            fixed=(0,),
        ),
        case("MULTINOMIAL", floats(2, 4), 300, gives=np.int64, seed=1, seed2=2, draws=5),
    ]
)
