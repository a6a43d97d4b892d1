import numpy as np
import tensorflow as tf
from harness.graphs import floats, ints, v1
from harness.op_cases import case, cases_test

raw = tf.raw_ops
X = floats(4, 5, 6)
IMAGE = floats(2, 4, 6, 8)
LENGTH = [(), (0,), (0,), (0,)]  # The inputs after the first keep their length.
PADS = [[0, 0], [2, 1], [0, 3]]

test_shapes = cases_test([
    case("shape", lambda x: [tf.shape(x), tf.shape(x, tf.int64), tf.size(x), tf.rank(x)], X),
    case("ShapeN", lambda x, y: raw.ShapeN(input=[x, y]), X, IMAGE),
    case("Rank", lambda x: raw.Rank(input=x), X),
    case("reshape", lambda x: tf.reshape(x, [-1, 3, 2]), X, needs=(7, 7)),
    case("flatten", lambda x: tf.reshape(x, [tf.shape(x)[0], -1]), X, fixed=(1, 2),
         ops={"Shape": 0}),
    case("merge free axes", lambda x: tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], -1]), X),
    case("reshape by an input", tf.reshape, X, ints([2, -1, 5]), fixed=LENGTH),
    case("reshape empty", lambda x: tf.reshape(x, [3, 0]), floats(0, 5)),
    case("expand_dims", lambda x: tf.expand_dims(x, -2), X),
    case("squeeze", lambda x: tf.squeeze(x, [-1, 0]), floats(1, 3, 1, 1)),
    case("squeeze all", tf.squeeze, floats(1, 3, 1, 2)),
    case("transpose", lambda x: tf.transpose(tf.transpose(x), [0, 2, 1]), X, ops={"Transpose": 1}),
    case("broadcast_to", lambda x: tf.broadcast_to(x, [2, 3, 4]), floats(3, 1)),
    case("tile", lambda x: tf.tile(x, [2, 1, 3]), X),
    case("linspace", lambda x: tf.linspace(x, 2.0, 5), floats(3)),
    case("broadcast shapes", lambda x, y: tf.broadcast_dynamic_shape(tf.shape(x), tf.shape(y)),
         floats(2, 1, 3), floats(0, 1)),
    case("tile by an input", tf.tile, X, ints([1, 2, 1]), fixed=LENGTH),
    case("fill", lambda x: tf.fill(tf.shape(x), 2.5), X),
    case("large fill", lambda x: x + tf.ones([300, 300]), floats(300), needs=(7, 7)),
    case("like", lambda x: [raw.ZerosLike(x=x), raw.OnesLike(x=tf.cast(x, tf.int8))], X),
    case("range", lambda x: tf.range(tf.shape(x)[1], -2, -2), X),
    case("float range", lambda x: tf.range(0.5, x, 0.1), np.array(3.04, np.float32)),
    case("pass through", lambda x: tf.identity_n(
        [tf.stop_gradient(x), tf.debugging.check_numerics(raw.Snapshot(input=x), "")]), X),
    case("ensure_shape", lambda x: tf.shape(tf.ensure_shape(x, [4, 5, 6])), X, ops={"Shape": 0}),
    case("strings", lambda x: tf.concat([x[1:], [b"z"]], 0), np.array(["a", "bc"], object)),
])  # fmt: skip

test_joins_and_splits = cases_test([
    case("concat", lambda x, y: tf.concat([x, y, x], -2), X, floats(4, 2, 6), needs=(7, 7)),
    case("concat with an empty part", lambda x, y: tf.concat([y, x], 0), X, floats(0, 5, 6)),
    case("old Concat", lambda x: raw.Concat(concat_dim=1, values=[x, -x]), X),
    case("stack", lambda x: tf.stack([x, -x], -2), X),
    case("unstack", lambda x: tf.unstack(x, 5, -2), X),
    case("split", lambda x: tf.split(x, 3, -1), X, needs=(7, 7)),
    case("split by sizes", lambda x: tf.split(x, [1, -1, 0, 2], 1), X),
    case("split by an input", lambda x, s: tf.split(x, s, 2, num=2), X, ints([-1, 2])),
])  # fmt: skip

S = np.s_
SLICES = [
    S[1:3], S[:, -2:], S[-9:9], S[3:1], S[::2, 1::3], S[::-1], S[:, 3::-2], S[:, :1:-1], S[9::-1],
    S[:, -9::-1], S[:, -2:-9:-1], S[-2:2**31 - 1:-1], S[2], S[-1], S[1, :, -2], S[..., 1],
    S[None, ..., None, 2:], S[:, None, 0], S[1, ..., None, ::-1], S[...], S[0, 1, 2],
]  # fmt: skip

test_slices = cases_test([
    *[case(str(index), lambda x, index=index: x[index], X) for index in SLICES],
    *[case(f"run-time {bounds}", lambda x, *b: tf.strided_slice(x, *b), X,
           *map(ints, bounds), fixed=LENGTH)
      for bounds in [([1, -1], [9, -9], [2, -2]), ([-9, 9], [-9, 1], [-1, -1])]],
    case("run-time index", lambda x, i: x[i, i:], X, ints(-2)),
    case("run-time stride with open ends", lambda x, i: x[::i], X, ints(-3)),
    case("Slice", lambda x: tf.slice(x, [1, 0, 2], [2, -1, 0]), X, needs=(7, 7)),
    case("Slice by inputs", tf.slice, X, ints([1, 0, 2]), ints([2, -1, 3])),
    case("reverse", lambda x: tf.reverse(x, [0, -1]), X),
    case("roll", lambda x: tf.roll(x, [-1, 13, 0], [0, -1, 1]), X),
    case("roll by an input", lambda x, shift: tf.roll(x, shift, 1), X, ints(-7)),
])  # fmt: skip

INDICES = ints([[0, 3], [2, 2], [1, 0], [3, 1]])

test_gathers = cases_test([
    case("gather", lambda x, i: tf.gather(x, i, axis=-2), X, INDICES, needs=(7, 7)),
    case("old Gather", lambda x, i: raw.Gather(params=x, indices=i), X, ints(2, np.int64)),
    case("batch_dims", lambda x, i: tf.gather(x, i, batch_dims=1), X, INDICES),
    case("batch_dims, later axis", lambda x, i: tf.gather(x, i, axis=2, batch_dims=1), X, INDICES),
    case("gather_nd", tf.gather_nd, X, INDICES, fixed=[(), (1,)]),
    case("where", lambda x: [tf.where(x > 0), tf.where(tf.nn.relu(x[0])), tf.where(x > 9)], X),
    *[case(f"band {band}", lambda x, band=band: tf.linalg.band_part(x, *band), X)
      for band in [(-1, 0), (1, 2), (0, -1)]],
    case("one_hot", lambda i: tf.one_hot(i, 3), INDICES - 1),
    case("partition", lambda x, i: tf.dynamic_partition(x, i, 5), floats(4, 2, 3), INDICES),
    case("stitch, the later row wins", lambda x, i: tf.dynamic_stitch([i, 4], [x, -x[0, 0]]),
         floats(4, 2, 3), INDICES),
    case("one_hot on an axis", lambda i: tf.one_hot(i, 4, 5, -1, axis=1), INDICES),
])  # fmt: skip

ROWS = ints([[3], [0], [3]])

test_scatters = cases_test([
    case("update", lambda x, i: tf.tensor_scatter_nd_update(x, i, [1, 2, 3, 4]), X[:, :, 0],
         INDICES, fixed=[(), (1,)]),
    *[case(f"{how} repeated rows", lambda x, i, u, how=how:
           getattr(tf, f"tensor_scatter_nd_{how}")(x, i, u), X, ROWS, floats(3, 5, 6),
           fixed=[(), (1,), ()])
      for how in ("add", "sub", "max", "min")],
    case("strided slice", lambda x: raw.TensorStridedSliceUpdate(
        input=x, begin=[1, -1], end=[2, 0], strides=[1, -2], value=floats(2, 6),
        shrink_axis_mask=1), X),
])  # fmt: skip

test_pads = cases_test([
    case("zeros", lambda x: tf.pad(x, PADS), X, needs=(7, 7)),
    case("value", lambda x: tf.pad(x, PADS, constant_values=-np.inf), X, needs=(7, 7)),
    case("int32", lambda x: tf.pad(x, [[1, 1], [0, 2]], constant_values=2**30 + 1), INDICES),
    case("run-time", tf.pad, X, ints(PADS)),
    case("reflect", lambda x: tf.pad(x, PADS, "REFLECT"), X, needs=(7, 7)),
    case("symmetric", lambda x: tf.pad(x, [[4, 0], [2, 1], [0, 6]], "SYMMETRIC"), X),
    case("symmetric by one", lambda x: tf.pad(x, [[1, 0], [1, 1], [0, 0]], "SYMMETRIC"), X),
    case("symmetric at run time", lambda x, p: tf.pad(x, p, "SYMMETRIC"), X, ints(PADS)),
])  # fmt: skip

test_blocks = cases_test([
    case("depth_to_space", lambda x: tf.nn.depth_to_space(x, 2), IMAGE, needs=(7, 7)),
    case("space_to_depth", lambda x: tf.nn.space_to_depth(x, 2), IMAGE, needs=(7, 7)),
    case("space_to_batch", lambda x: tf.space_to_batch(x, [3, 2], [[1, 1], [0, 2]]), IMAGE,
         needs=(7, 7)),
    *[case(f"patches {padding}", lambda x, padding=padding: tf.image.extract_patches(
        x, [1, 2, 3, 1], [1, 3, 2, 1], [1, 2, 1, 1], padding), IMAGE)
      for padding in ("SAME", "VALID")],
    case("space_to_batch 1-D", lambda x, p: tf.space_to_batch(x, [3], p), X, ints([[0, 1]])),
    case("batch_to_space", lambda x: tf.batch_to_space(x, [1, 2], [[1, 0], [2, 1]]), IMAGE,
         needs=(7, 10)),
    case("old forms", lambda x: v1.batch_to_space(
        -raw.SpaceToBatch(input=x, paddings=[[0, 0], [2, 0]], block_size=2), [[1, 0], [0, 1]], 2),
         IMAGE),
])  # fmt: skip
