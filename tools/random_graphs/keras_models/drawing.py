"""Draws a Functional model, layer by layer. Keras itself rejects a layer that does not fit."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from random_graphs.program import Array

T = TypeVar("T")
BATCH = 3
STEPS = 5
VOCABULARY = 6
ACTIVATIONS = (None, "relu", "tanh", "sigmoid", "hard_sigmoid", "swish", "gelu", "elu", "softplus")


class Drawing:
    def __init__(self, keras: Any, random: np.random.Generator, depth: int = 0) -> None:
        self.keras = keras
        self.random = random
        self.depth = depth
        self.is_keras3 = keras.__name__ == "keras"
        self.tensors: list[Any] = []
        # Each layer that takes one tensor, with that tensor's shape, so that it can be shared.
        self.used: list[tuple[Any, tuple[Any, ...]]] = []

    def one_of(self, *choices: T) -> T:
        return choices[self.random.integers(len(choices))]

    def flag(self) -> bool:
        return self.one_of(True, False)

    def layer(self, kind: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self.keras.layers, kind)(*arguments, **options)

    def pick(self, fits: Callable[[Any], bool] = lambda _: True) -> Any:
        """Prefers the newest, so that models are deep."""
        fitting = [x for x in self.tensors if fits(x)]
        return fitting[-min(self.random.geometric(0.5), len(fitting))]

    def add_input(self, name: str) -> tuple[Any, Array]:
        kind = self.one_of("ids", "ids", "padded", "sequence", "image", "row")
        shape = {"ids": (STEPS,), "image": (6, 5, 2), "row": (4,)}.get(kind, (STEPS, 4))
        kept = self.random.random((BATCH, STEPS)) < 0.7
        array: Array = self.random.normal(size=(BATCH, *shape)).astype(np.float32)
        if kind == "ids":
            array = (self.random.integers(1, VOCABULARY, kept.shape) * kept).astype(np.int32)
        x = tensor = self.keras.Input(shape, name=name, dtype=array.dtype.name)
        if kind == "ids":
            tensor = self.layer("Embedding", VOCABULARY, 4, mask_zero=self.random.random() < 0.8)(x)
        if kind == "padded":
            array = np.where(kept[..., None], array, -1)
            tensor = self.layer("Masking", -1.0)(x)
        self.tensors.append(tensor)
        return x, array

    def grow(self, count: int) -> None:
        for _ in range(count):
            with contextlib.suppress(ValueError, IndexError, TypeError):
                results = self.one_of(*GROWERS)(self)
                results = results if isinstance(results, (list, tuple)) else [results]
                self.tensors += [y for y in results if 0 < np.prod(y.shape[1:]) <= 2000]

    def apply(self, layer: Any, x: Any) -> Any:
        y = layer(x)
        layer.trainable = self.random.random() < 0.8
        self.used.append((layer, tuple(x.shape)))
        return y


def of_rank(*ranks: int) -> Callable[[Any], bool]:
    return lambda x: len(x.shape) in ranks


def shaped_as(other: Any) -> Callable[[Any], bool]:
    return lambda x: tuple(x.shape) == tuple(other.shape)


def pointwise_layer(d: Drawing) -> Any:
    makers: Sequence[Callable[[], Any]] = (
        lambda: d.layer("Dense", d.one_of(2, 4), d.one_of(*ACTIVATIONS), use_bias=d.flag()),
        lambda: d.layer("Dense", 4),
        lambda: d.layer("BatchNormalization", center=d.flag(), scale=d.flag()),
        lambda: d.layer("LayerNormalization", center=d.flag(), scale=d.flag()),
        lambda: d.layer("Activation", d.one_of("linear", "softmax", "selu", "mish", "softsign")),
        lambda: d.layer("ReLU", d.one_of(None, 1.0), d.one_of(0.0, 0.1)),
        lambda: d.layer(d.one_of("PReLU", "LeakyReLU", "ELU", "Identity", "UnitNormalization")),
        lambda: d.layer(d.one_of("Dropout", "GaussianNoise"), 0.3),
        lambda: d.layer("Rescaling", 0.5, 0.25),
    )
    return d.one_of(*makers)()


def pointwise(d: Drawing) -> Any:
    return d.apply(pointwise_layer(d), d.pick())


def windowed(d: Drawing) -> Any:
    x = d.pick(of_rank(3, 4))
    axes, size, padding = f"{len(x.shape) - 2}D", d.one_of(1, 2, 3), d.one_of("same", "valid")
    spacing = {d.one_of("strides", "dilation_rate"): d.one_of(1, 2)}
    makers: Sequence[Callable[[], Any]] = (
        lambda: d.layer(f"Conv{axes}", 4, size, padding=padding, use_bias=d.flag(), **spacing),
        lambda: d.layer(f"SeparableConv{axes}", 2, size, padding=padding, **spacing),
        lambda: d.layer(f"DepthwiseConv{axes}", size, padding=padding, depth_multiplier=2),
        lambda: d.layer(f"Conv{axes}Transpose", 2, size, d.one_of(1, 2), padding),
        lambda: d.layer(
            d.one_of("Max", "Average") + f"Pooling{axes}", size, d.one_of(1, 2), padding
        ),
        lambda: d.layer(d.one_of("GlobalMaxPooling", "GlobalAveragePooling") + axes),
        lambda: d.layer(d.one_of("ZeroPadding", "Cropping", "UpSampling") + axes, 2),
    )
    return d.apply(d.one_of(*makers)(), x)


def reshaping(d: Drawing) -> Any:
    x = d.pick()
    order = [int(axis) + 1 for axis in d.random.permutation(len(x.shape) - 1)]
    choices: Sequence[tuple[str, list[Any]]] = (
        ("Flatten", []),
        ("Reshape", [(-1, 2)]),
        ("Permute", [order]),
        ("RepeatVector", [STEPS]),
    )
    kind, arguments = d.one_of(*choices)
    return d.apply(d.layer(kind, *arguments), x)


def recurrent(d: Drawing) -> Any:
    x = d.pick(of_rank(3))
    kind = d.one_of("LSTM", "GRU", "SimpleRNN")
    options = {
        "activation": d.one_of("tanh", "tanh", "relu", "swish"),
        "return_sequences": d.random.random() < 0.7,
        "return_state": d.random.random() < 0.3,
        "use_bias": d.flag(),
    }
    if kind != "SimpleRNN":
        options["recurrent_activation"] = d.one_of("sigmoid", "hard_sigmoid")
    if kind == "GRU":
        options["reset_after"] = d.flag()
    variant = d.one_of("forwards", "backwards", "both", "from a state")
    layer = d.layer(kind, 4, go_backwards=variant == "backwards", **options)
    if variant == "from a state":
        state = d.pick(lambda y: tuple(y.shape[1:]) == (4,))
        return layer(x, initial_state=[state] * (2 if kind == "LSTM" else 1))
    if variant == "both":
        layer = d.layer("Bidirectional", layer, d.one_of("concat", "sum", "mul", "ave"))
    return d.apply(layer, x)


def attention(d: Drawing) -> Any:
    query = d.pick(of_rank(3))
    value = d.pick(lambda x: len(x.shape) == 3 and x.shape[2] == query.shape[2])
    kind = d.one_of("MultiHeadAttention", "MultiHeadAttention", "Attention", "AdditiveAttention")
    if kind != "MultiHeadAttention":
        return d.layer(kind, use_scale=d.flag())([query, value], use_causal_mask=d.flag())
    layer = d.layer(kind, 2, 3, dropout=d.one_of(0.0, 0.1), use_bias=d.flag())
    return layer(query, value, use_causal_mask=d.flag())


def merge(d: Drawing) -> Any:
    x = d.pick()
    kind = d.one_of("Add", "Subtract", "Average", "Multiply", "Maximum", "Minimum", "Concatenate")
    return d.layer(kind)([x, d.pick(shaped_as(x))])


def each_step(d: Drawing) -> Any:
    return d.apply(d.layer("TimeDistributed", pointwise_layer(d)), d.pick(of_rank(3, 4)))


def function(d: Drawing) -> Any:
    x = d.pick()
    y = d.pick(shaped_as(x))
    makers: Sequence[Callable[[], Any]] = (
        lambda: x * y - 0.5,
        lambda: 2 / (abs(x) + 1),
        lambda: x[:, 1:],
        lambda: x[..., ::-1],
    )
    return d.one_of(*makers)()


def shared(d: Drawing) -> Any:
    if not d.used:
        return []
    layer, shape = d.one_of(*d.used)
    return layer(d.pick(lambda x: tuple(x.shape) == shape))


def inner_model(d: Drawing) -> Any:
    x = d.pick()
    if d.flag() or d.depth == 2:
        first = [d.keras.Input(x.shape[1:])] if d.flag() else []
        return d.apply(d.keras.Sequential([*first, *(pointwise_layer(d) for _ in range(3))]), x)
    inner = Drawing(d.keras, d.random, d.depth + 1)
    inner.tensors.append(d.keras.Input(x.shape[1:]))
    inner.tensors.append(pointwise(inner))
    inner.grow(3)
    return d.apply(d.keras.Model(inner.tensors[0], inner.tensors[-1]), x)


GROWERS: Sequence[Callable[[Drawing], Any]] = (
    *(pointwise, pointwise, windowed, windowed, reshaping, recurrent, recurrent, attention),
    *(merge, merge, each_step, function, shared, inner_model),
)


def draw_model(keras: Any, random: np.random.Generator) -> tuple[Any, list[Array]]:
    """The model with seeded weights, and arrays for its inputs."""
    keras.backend.clear_session()
    drawing = Drawing(keras, random)
    inputs, arrays = zip(*(drawing.add_input(f"x{i}") for i in range(drawing.one_of(1, 1, 2))))
    drawing.tensors += [drawing.layer("Dense", 4)(x) for x in drawing.tensors]
    firsts = drawing.tensors[len(inputs) :]
    drawing.grow(int(random.integers(3, 14)))
    outputs = {id(y): y for y in [*drawing.tensors[-3:], *firsts]}
    model = keras.Model(list(inputs), list(outputs.values()))
    for weight in model.weights:
        values = random.normal(size=tuple(weight.shape)) / 2
        weight.assign((np.abs(values) + 0.5 if "var" in weight.name else values).astype(np.float32))
    return model, list(arrays)
