"""How TensorFlow's functions round. One that is not listed has a small relative error."""

from __future__ import annotations

import re

from random_graphs.direction import Rounding

MOVING = """
    identity stop_gradient reshape transpose expand_dims squeeze concat stack unstack split slice
    tile broadcast_to reverse roll pad gather gather_nd boolean_mask where one_hot fill shape size
    zeros_like ones_like space_to_depth depth_to_space space_to_batch batch_to_space band_part
    diag diag_part reverse_sequence tensor_scatter_nd_update extract_patches ResizeNearestNeighbor
    ensure_shape Select complex real imag conj cond switch_case sequence_mask repeat unique range
    cast
"""
COMPARING = """
    equal not_equal less less_equal greater greater_equal logical_not logical_and logical_or
    maximum minimum clip_by_value relu relu6 reduce_max reduce_min reduce_any reduce_all argmax
    argmin top_k sort argsort searchsorted max_pool1d max_pool2d max_pool3d unsorted_segment_max
    unsorted_segment_min negative floor ceil round rint is_finite is_nan count_nonzero
"""
ROUNDINGS = {
    **dict.fromkeys((MOVING + COMPARING).split(), Rounding.NONE),
    **dict.fromkeys(
        ["elu", "selu", "log_softmax", "reduce_logsumexp", "lgamma", "digamma"], Rounding.OF_ONE
    ),
    **dict.fromkeys(["ResizeBilinear", "ResizeBicubic", "ResizeArea", "fft"], Rounding.OF_LARGEST),
}


def rounding_of(code: str) -> Rounding:
    functions = re.findall(r"tf\.(?:\w+\.)*(\w+)", code)
    if {"scan", "matmul"} <= set(functions):
        # A recurrent cell adds up terms of about 1, and errors go in only around the whole loop.
        return Rounding.OF_ONE
    roundings = [ROUNDINGS.get(function, Rounding.RELATIVE) for function in functions]
    return max(roundings, key=lambda rounding: rounding.value, default=Rounding.NONE)
