"""Small Keras models that are saved, converted, and compared with the Keras that wrote them."""

import dataclasses
import importlib
import warnings
from collections.abc import Callable

import numpy as np
import pytest

from harness.converter import assert_same, convert, run
from harness.op_cases import cases_test

PACKAGES = {3: "keras", 2: "tf_keras"}
USUAL_PATHS = {3: "model.keras", 2: "model.h5"}


def keras_of(generation):
    return importlib.import_module(PACKAGES[generation])


def randomize(model, seed=0):
    """Gives every float weight its own values, so that no mix-up of two can pass."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        old = weight.numpy()
        if old.dtype.kind != "f":
            continue
        values = rng.normal(size=old.shape) / np.sqrt(max(np.prod(old.shape[:-1]), 4))
        weight.assign((np.abs(values) + 0.5 if "var" in weight.name else values).astype(old.dtype))
    return model


def save(model, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.save(path)
    return path


def predict(model, arrays):
    """The results of an eager call, in the order of the model's outputs."""
    import tensorflow as tf

    inputs = tf.nest.pack_sequence_as(model.input, [tf.constant(array) for array in arrays])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [np.asarray(y) for y in tf.nest.flatten(model(inputs, training=False))]


@dataclasses.dataclass
class KerasCase:
    """`build(keras, *inputs)` gives the outputs of a Functional model, which is fed `arrays`."""

    build: Callable
    arrays: list
    generation: int
    # The axes whose sizes the model leaves open.
    free: tuple = (0,)
    # The first opset that has to work.
    needs: int = 7
    # How often each of these ONNX ops must occur at the default opset.
    ops: dict = dataclasses.field(default_factory=dict)
    path: str = ""
    # Readies the model before it is saved.
    prepare: Callable = randomize
    compare: Callable = assert_same

    def model(self):
        keras = keras_of(self.generation)
        keras.backend.clear_session()
        inputs = [
            keras.Input(
                batch_shape=[None if i in self.free else n for i, n in enumerate(array.shape)],
                dtype="string" if array.dtype.kind in "OU" else array.dtype.name,
                name=f"x{number}",
            )
            for number, array in enumerate(self.arrays)
        ]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = keras.Model(inputs if inputs[1:] else inputs[0], self.build(keras, *inputs))
        self.prepare(model)
        return model

    def save(self, model):
        return save(model, self.path or USUAL_PATHS[self.generation])


def check_keras_case(case, opsets):
    model = case.model()
    path = case.save(model)
    expected = predict(model, case.arrays)
    usual = convert(path)
    assert {op: usual.ops[op] for op in case.ops} == case.ops, usual.ops
    for results in usual.in_each_runtime(*case.arrays):
        case.compare(results, expected)
    for opset in sorted({case.needs, *opsets} - {usual.opset}):
        if opset >= case.needs or run("convert", path, "--opset", opset).returncode != 4:
            case.compare(convert(path, "--opset", opset)(*case.arrays), expected)


def keras_case(name, build, *arrays, generations=(3, 2), **options):
    """A case for each generation of Keras; see KerasCase for the options."""
    return [
        pytest.param(KerasCase(build, list(arrays), each, **options), id=f"{name}-keras{each}")
        for each in generations
    ]


def keras_test(*groups):
    """The test function for what keras_case() gave."""
    return cases_test([case for group in groups for case in group], check_keras_case)


def side_by_side(layers):
    """Builds a model that runs each of `layers(keras)` on its one input."""
    return lambda keras, x: [layer(x) for layer in layers(keras)]
