"""TensorFlow's two forms of control flow."""

import contextlib

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from harness.graphs import v1
from harness.op_cases import case


@contextlib.contextmanager
def switches_and_frames():
    """Inside, cond and while_loop make Switch, Merge, Enter and Exit, and TensorArrayV3."""
    v1.disable_control_flow_v2()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def old_form(function):
    def build(*inputs):
        with switches_and_frames():
            return function(*inputs)

    return build


def in_both_forms(name, function, *arrays, **options):
    return [
        case(name, function, *arrays, **options),
        case(f"{name}, old form", old_form(function), *arrays, **options),
    ]


def frozen_by_tensorflow(function, *specs):
    """Its freezing turns If and While into the old form, but keeps the TensorLists."""
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(concrete)
    flags = ["--inputs", ",".join(x.name for x in frozen.inputs)]
    flags += ["--outputs", ",".join(y.name for y in frozen.outputs)]
    return frozen.graph.as_graph_def(), flags
