"""Runs the tests that tools/check_random prints, with that tool's comparison."""

import ast
import inspect
import textwrap
from pathlib import Path

import numpy as np
from random_graphs.campaign import load_direction
from random_graphs.program import Input, Program, Step
from random_graphs.trial import try_program
from random_graphs.verdicts import Verdict

from harness.converter import BINARY


def program_of(function, arrays, shapes, settings):
    """Each line of the function is a constant `cN = ...`, a step `tN = ...`, or its return."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    *assignments, returned = definition.body
    inputs = {}
    for argument, array, shape in zip(definition.args.args, arrays, shapes, strict=True):
        free_axes = frozenset(i for i in range(array.ndim) if shape is None or shape[i] is None)
        inputs[argument.arg] = Input(array, free_axes, has_rank=shape is not None)
    constants, steps = {}, []
    for line in assignments:
        names = tuple(node.id for node in ast.walk(line.targets[0]) if isinstance(node, ast.Name))
        if names[0].startswith("c"):
            constants[names[0]] = eval(ast.unparse(line.value.args[0]), {"np": np})
        else:
            steps.append(Step(names, ast.unparse(line.value)))
    outputs = tuple(name.id for name in returned.value.elts)
    return Program(inputs, constants, tuple(steps), outputs, settings)


def assert_converts_right(function, *arrays, shapes=None, opset=None, optimize=True):
    """In both runtimes, each element is as near to TensorFlow's as rounding explains."""
    shapes = shapes or [array.shape for array in arrays]
    program = program_of(function, arrays, shapes, {"opset": opset, "optimize": optimize})
    outcome = try_program(load_direction("convert", Path(BINARY)), program)
    assert outcome.verdict is Verdict.RIGHT, outcome
