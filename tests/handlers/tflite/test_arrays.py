import functools

import numpy as np
from harness.graphs import floats, ints
from harness.tflite_cases import ALL_KINDS, EIGHT_BITS, INT8, case, cases_test
from harness.tflite_operands import const, levels, result

X = floats(2, 3, 4)
IMAGE = floats(2, 4, 6, 8)
WORDS = np.array([[b"a", b"", b"cd"], [b"e", b"fg", b"h"]], object)
PADS = [[0, 1], [2, 0], [1, 2]]
# A fed vector of sizes or positions keeps its length.
VECTORS = [(), (0,), (0,), (0,)]
moves = functools.partial(case, kinds=INT8, one_scale=True)

test_shapes = cases_test(
    [
        moves("RESHAPE", X, [4, -1], kinds=ALL_KINDS),
        case("RESHAPE by options", X, new_shape=[-1, 2, 6]),
        case("RESHAPE to a scalar", floats(1, 1), new_shape=[0]),
        case("RESHAPE by options beside a matrix", X, [[24]], new_shape=[3, 8]),
        case("RESHAPE fed", X, ints([-1, 3]), fixed=VECTORS),
        case("RESHAPE strings", WORDS, [-1]),
        case(
            "RESHAPE to another scale",
            X,
            [-1],
            kinds=("int8", "dequantized"),
            output_range=(-1, 9),
            levels_off=0,
        ),
        moves("EXPAND_DIMS", X, -1),
        case("EXPAND_DIMS by a vector", X, [1]),
        moves("SQUEEZE", floats(1, 3, 1, 1), squeeze_dims=[0, -2]),
        case("SQUEEZE all", floats(1, 3, 1), fixed=None),
        case("SHAPE", X, gives=np.int32, out_type=2, kinds=INT8),
        case("SHAPE int64", X, gives=np.int64, out_type=4),
        case("RANK", X, gives=np.int32, kinds=INT8),
        moves("TRANSPOSE", X, [2, 0, 1], kinds=ALL_KINDS),
        case("TRANSPOSE negative axes", X, [-1, 0, -2]),
        moves("BROADCAST_TO", floats(3, 1), [2, 3, 4], version=2),
        case("BROADCAST_TO fed", floats(3, 1), np.int64([2, 3, 4]), fixed=VECTORS, version=2),
        case("BROADCAST_ARGS", ints([2, 1, 4]), ints([3, 1]), fixed=(0,)),
        moves("TILE", X, [2, 1, 3]),
        case("TILE strings", WORDS, const(np.int64([1, 2]))),
        moves("FILL", ints([2, 3]), np.float32(1.5), fixed=(0,)),
        case("FILL int64", [2], np.int64(1 << 40), gives=np.int64),
        case("RANGE", np.int32(9), np.int32(-2), np.int32(-3)),
        case("RANGE floats", 0.5, np.float32(3), 0.75),
        moves("ONE_HOT", ints([[0, 3], [-1, 4]]), 4, 2.5, -1.0, axis=-1),
        case("ONE_HOT first axis", np.int64([2, 0]), [3], [7], [1], gives=np.int32, axis=0),
        case("ONE_HOT bool", ints([2, 0]), 3, True, False, gives=bool, axis=1),
    ]
)

test_joins_and_splits = cases_test(
    [
        moves(
            "CONCATENATION", X, floats(2, 1, 4), const(floats(2, 2, 4)), axis=-2, kinds=ALL_KINDS
        ),
        case("CONCATENATION of other scales", X, 3 * X, axis=0, kinds=("uint8",)),
        case("CONCATENATION of one", X, axis=1),
        case("CONCATENATION with nothing", X > 0, floats(2, 0, 4) > 0, axis=1),
        moves("PACK", X, -X, values_count=2, axis=-1),
        case("PACK scalars", np.int32(3), 4, values_count=2),
        moves("UNPACK", X, gives=[np.float32] * 3, num=3, axis=-2),
        moves("SPLIT", -1, X, gives=[np.float32] * 2, num_splits=2, kinds=ALL_KINDS),
        moves("SPLIT_V", X, [1, -1, 0], [2], gives=[np.float32] * 3, num_splits=3),
        case(
            "SPLIT_V fed", X, ints([2, 1]), -2, gives=[np.float32] * 2, num_splits=2, fixed=VECTORS
        ),
    ]
)

test_slices = cases_test(
    [
        moves("SLICE", X, [1, 0, 1], [1, -1, 2], kinds=ALL_KINDS),
        case("SLICE fed", X, np.int64([0, 1, 1]), np.int64([-1, 2, 1]), fixed=VECTORS),
        case("SLICE strings", WORDS, [0, 1], [-1, 2]),
        moves("STRIDED_SLICE", X, [0, -1, 1], [9, -9, 4], [1, -2, 2], kinds=ALL_KINDS),
        case("STRIDED_SLICE masks", X, [1, 1, 1], [1, 1, 2], [1, -1, 1], begin_mask=5, end_mask=3),
        case("STRIDED_SLICE shrink", X, [-1, 1], [0, 3], [1, 1], shrink_axis_mask=1),
        case(
            "STRIDED_SLICE shrink with a mask",
            X,
            [1, 1],
            [0, 3],
            [1, 1],
            shrink_axis_mask=1,
            begin_mask=1,
        ),
        case(
            "STRIDED_SLICE ellipsis",
            X,
            [0, 0, 1],
            [0, 0, 3],
            [1, 1, 1],
            ellipsis_mask=1,
            new_axis_mask=2,
        ),
        case("STRIDED_SLICE to nothing", X, [0, 2], [2, 1], [1, 1]),
        case("STRIDED_SLICE fed", X, ints([1, -2]), ints([2, 0]), ints([1, -1]), fixed=VECTORS),
        case(
            "STRIDED_SLICE offset",
            X,
            ints([1, -2, 3]),
            [1, 2, -2],
            [1, 1, -1],
            offset=True,
            fixed=VECTORS,
        ),
        case(
            "STRIDED_SLICE offset and shrink",
            X,
            ints([-1, 0, 1]),
            [1, 3, 3],
            [1, 2, 1],
            offset=True,
            shrink_axis_mask=1,
            fixed=VECTORS,
        ),
        case(
            "STRIDED_SLICE offset and masks",
            X,
            ints([1, 1, 1]),
            [1, 2, 2],
            [1, 1, 1],
            offset=True,
            begin_mask=2,
            end_mask=1,
            fixed=VECTORS,
        ),
        case(
            "STRIDED_SLICE offset back from the end",
            X,
            ints([0, 0, 1]),
            [2, 3, -2],
            [1, 1, -1],
            offset=True,
            begin_mask=4,
            fixed=VECTORS,
        ),
        moves("DYNAMIC_UPDATE_SLICE", X, floats(1, 3, 2), ints([1, 0, 1]), fixed=[(), (), (0,)]),
        case("DYNAMIC_UPDATE_SLICE clamped", X, floats(1, 2, 2), const(np.int64([-3, 2, 9]))),
        moves("REVERSE_V2", X, [-1]),
        case("REVERSE_V2 two axes", X, [0, 1]),
        moves(
            "REVERSE_SEQUENCE", X, ints([4, 2]), seq_dim=2, batch_dim=0, kinds=("float", "uint8")
        ),
        case("REVERSE_SEQUENCE batch last", X, np.int64([2, 0, 1, 2]), seq_dim=0, batch_dim=2),
    ]
)

test_pads = cases_test(
    [
        moves("PAD", X, PADS, kinds=ALL_KINDS),
        case("PAD fed", X, np.int64(PADS), fixed=[(), (0, 1)]),
        moves("PADV2", X, PADS, 1.5, kinds=ALL_KINDS),
        case("PADV2 int32", np.int32(9 * X), PADS, ints([-4])),
        *(moves(f"MIRROR_PAD {mode}", X, PADS, mode=mode) for mode in ("REFLECT", "SYMMETRIC")),
        moves("DILATE", X, [1, 2, 3], 1.5),
        case("DILATE int8", np.int8(9 * X), [2, 1, 1], np.int8(-3)),
    ]
)

test_blocks = cases_test(
    [
        moves("DEPTH_TO_SPACE", IMAGE, block_size=2, kinds=EIGHT_BITS),
        moves("SPACE_TO_DEPTH", IMAGE, block_size=2, kinds=EIGHT_BITS),
        moves("SPACE_TO_BATCH_ND", IMAGE, [2, 3], [[1, 1], [0, 3]], kinds=ALL_KINDS),
        case("SPACE_TO_BATCH_ND 3d", X, [2], [[1, 0]]),
        moves("BATCH_TO_SPACE_ND", floats(6, 2, 3, 2), [2, 3], [[1, 0], [2, 1]]),
        case("BATCH_TO_SPACE_ND 3d", X, [2], [[0, 1]]),
    ]
)

test_scatters = cases_test(
    [
        moves("MATRIX_DIAG", X),
        moves("MATRIX_SET_DIAG", X, floats(2, 3)),
        moves("SCATTER_ND", ints([[3], [0], [1]]), floats(3, 2), [5, 2], fixed=(1,)),
        case(
            "SCATTER_ND repeats",
            ints([[1, 0], [0, 2], [1, 0]]),
            floats(3),
            [2, 3],
            fixed=[(1,), ()],
            needs=16,
        ),
        case("SPARSE_TO_DENSE", ints([[0, 1], [2, 0]]), [3, 2], floats(2), 0.5, fixed=[(1,), ()]),
        case("SPARSE_TO_DENSE one value", ints([3, 1]), [5], np.int32(7), -1),
        case("SPARSE_TO_DENSE one index", np.int32(2), [4], 1.5, 0.0),
        case(
            "SPARSE_TO_DENSE levels",
            ints([3, 1]),
            [5],
            levels(floats(2), np.int8, 0.1, 5),
            levels(0.7, np.int8, 0.1, 5),
            gives=result(np.int8, 0.1, 5),
            levels_off=0,
        ),
    ]
)

CORNERS = {"plain": {}, "aligned": {"align_corners": True}, "centred": {"half_pixel_centers": True}}

test_resizes = cases_test(
    [
        *(
            # Integer interpolation rounds its weights to 10 bits.
            case(
                f"RESIZE_BILINEAR {name} {size}",
                IMAGE,
                size,
                kinds=EIGHT_BITS,
                one_scale=True,
                levels_off=1,
                **options,
            )
            for name, options in CORNERS.items()
            for size in ([8, 12], [3, 13])
        ),
        *(
            moves(f"RESIZE_NEAREST_NEIGHBOR {name} {size}", IMAGE, size, **options)
            for name, options in (
                CORNERS | {"both": CORNERS["aligned"] | CORNERS["centred"]}
            ).items()
            for size in ([7, 11], [3, 1])
        ),
        *(
            case(f"{op} fed", IMAGE, ints([5, 9]), half_pixel_centers=True, fixed=VECTORS)
            for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
        ),
    ]
)
