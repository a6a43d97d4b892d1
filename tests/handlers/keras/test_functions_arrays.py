"""Nodes of keras.ops that move, pick or make elements."""

import numpy as np
from harness.graphs import floats
from harness.keras_cases import keras_test
from harness.keras_functions import each, ops_case


def subscripts(ops, x):
    return [x[0], x[:, -1], x[..., ::-1], x[:, None, 1:, ..., None], x[:, -9:2, 3:0:-2], x[:, 5:]]


def pads(ops, x):
    widths = ((0, 0), (2, 1), (0, 3))
    return [
        ops.pad(x, 1),
        ops.pad(x, (0, 2), constant_values=7),
        ops.pad(x, widths, "reflect"),
        ops.pad(x, widths, "symmetric"),
    ]


def joins(ops, x, n):
    return [
        *(join([x, n]) for join in (ops.column_stack, ops.dstack, ops.hstack, ops.vstack)),
        *(join([x[0], n[0]]) for join in (ops.column_stack, ops.dstack)),
        ops.concatenate([x, n, x], -1),
        ops.stack([x, n], -1),
        ops.append(x, n),
        ops.append(x, n, 1),
        *ops.meshgrid(x[0], x[:, 0]),
    ]


def splits(ops, x):
    return [
        *ops.split(x, 2, -1),
        *ops.split(x, [1, 3], 1),
        *ops.array_split(x, 3, 1),
        *ops.hsplit(x, 2),
        *ops.dsplit(x, [5]),
        *ops.vsplit(x[0], 2),
        *ops.unstack(x, axis=1),
    ]


def gathers(ops, x, n):
    return [
        ops.take(x, n, 2),
        ops.take(x, n),
        ops.take(floats(4, 2), n, 0),
        ops.take_along_axis(x, n[:, None], -1),
        ops.take_along_axis(x[:, :1], n[:, :, None], 2),
        ops.slice(x, [0, 1, 1], [1, 2, 2]),
        ops.one_hot(n, 3, axis=1, dtype="int32"),
        ops.multi_hot(n, 4),
        *ops.nonzero(n),
        ops.stack(ops.nonzero(n > 0)),
        *ops.unravel_index(n + 4, (2, 5)),
    ]


def scatters(ops, x, points):
    values = x[:, 0]
    return [
        ops.scatter(points, values, (3, 4)),
        *(ops.scatter_update(x, points, values, how) for how in (None, "add", "max", "min")),
        ops.slice_update(x, [1, 1], x[:1, :2] * 2),
    ]


def generators(ops, x):
    return [
        *each("empty_like ones_like zeros_like")(ops, x),
        ops.ones_like(x, "bool"),
        ops.full_like(x, 2.5, "int32"),
        ops.full((2, 2), x[0, 0]),
        ops.linspace(x, x * 3, 4, axis=1),
        ops.linspace(x, x + 1, 3, endpoint=False),
        ops.logspace(x, x + 1, 3, base=2),
        ops.geomspace(x, x * 8, 4),
    ]


def classes_of_older_versions(ops, x):
    """No function of Keras 3.16 makes these nodes."""
    import keras

    def node(name, function, **config):
        members = {
            "__module__": "keras.src.ops.numpy",
            "call": lambda _, x: ops.convert_to_tensor(function(x)),
            "compute_output_spec": lambda *_: keras.KerasTensor(()),
            "get_config": lambda self: {"name": self.name, **config},
        }
        return type(name, (keras.Operation,), members)()(x)

    return [
        *(node(name, getattr(ops, name.lower())) for name in ("Abs", "Amax", "Amin", "Conj")),
        node("Ndim", ops.ndim),
        node("Size", ops.size),
        node("ExtractPatches3D", lambda x: ops.image.extract_patches_3d(x, 2), size=2),
    ]


test_arrays = keras_test(
    ops_case("subscripts", subscripts, floats(2, 3, 4), free=(0, 1)),
    ops_case(
        "axes",
        lambda ops, x: [
            ops.reshape(x, (-1, 2, 6)),
            ops.expand_dims(x, (1, -1)),
            ops.squeeze(x[:, :1], 1),
            ops.transpose(x, (0, -1, 1)),
            ops.moveaxis(x, (0, 1), (-1, 0)),
            ops.swapaxes(x, 1, -1),
            ops.broadcast_to(x[0], (2, 3, 4)),
            ops.rearrange(x[0], "h (w c) -> (h c) w", c=2),
            *each("ravel transpose view_as_real")(ops, x),
        ],
        floats(2, 3, 4),
    ),
    ops_case(
        "reorderings",
        lambda ops, x: [
            *each("flip fliplr flipud")(ops, x),
            ops.flip(x, (1, -1)),
            ops.roll(x, 5),
            ops.roll(x, -1, (1, 2)),
            *(ops.rot90(x, turns, (2, 1)) for turns in (1, 2, -1)),
            ops.tile(x, (2, 3)),
            ops.tile(x, (2, 1, 1, 2)),
            ops.repeat(x, 2),
            ops.repeat(x, 3, 1),
            ops.repeat(x, [2, 0, 1], 1),
        ],
        floats(2, 3, 4),
        needs=11,
    ),
    ops_case("pads", pads, floats(2, 3, 4)),
    ops_case("joins", joins, floats(2, 3), np.int32([[1, 2, 3], [4, 5, 6]]), needs=8),
    ops_case("splits", splits, floats(2, 4, 6)),
    ops_case("gathers", gathers, floats(2, 3, 4), np.int32([[0, -1, 3], [2, 0, -4]]), needs=11),
    ops_case("scatters", scatters, floats(3, 4), np.int32([[0, 1], [2, 3], [1, 1]]), needs=11),
    ops_case("classes_of_older_versions", classes_of_older_versions, floats(2, 2, 4, 3), needs=11),
    ops_case("generators", generators, floats(2, 3), needs=9),
)
