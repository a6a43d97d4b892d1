"""Cases for the nodes of a Keras model that are functions and not layers."""

import operator

from harness.keras_cases import keras_case


def ops_case(name, build, *arrays, **options):
    """`build(keras.ops, *inputs)` gives the outputs of a Keras 3 model."""
    return keras_case(
        name, lambda keras, *inputs: build(keras.ops, *inputs), *arrays, generations=(3,), **options
    )


def calls_case(name, build, *arrays, **options):
    """`build(*inputs)` calls TensorFlow on the inputs of a Keras 2 model."""
    return keras_case(name, lambda _, *inputs: build(*inputs), *arrays, generations=(2,), **options)


def each(names, **options):
    """Calls the functions of these names in a module, all on the same arguments."""
    return lambda module, *arguments: [
        getattr(module, name)(*arguments, **options) for name in names.split()
    ]


def recorded_as(function, module=None):
    """A layer that has the function's own name, and not that of one which it calls."""
    from tf_keras.src.layers.core.tf_op_layer import TFOpLambda

    return TFOpLambda(operator.attrgetter(function)(module) if module else function)
