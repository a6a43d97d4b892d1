"""Dense, EinsumDense and the embeddings, with float weights."""

import numpy as np
from harness.converter import refusal
from harness.graphs import floats, ints
from harness.keras_cases import KerasCase, keras_case, keras_test

IDS = ints([[0, 6, 2], [3, 3, 1]])
# The equation, the output's shape and the bias's axes, for an input of [batch, 3, 4].
EQUATIONS = [
    ("abc,cd->abd", (3, 5), "d"),
    ("abc,cde->abde", (None, 2, 5), "de"),
    ("abc,bcd->ad", 5, None),
    ("abc,dc->adb", (5, 3), "d"),
    ("abc,bcd->abd", (3, 5), "bd"),
    ("...c,cd->...d", 5, "d"),
    ("ab...,bd->ad...", 5, "d"),
]


def denses(keras, x):
    layer = keras.layers.Dense
    return [layer(5, "tanh")(x), layer(2, use_bias=False)(x), layer(3, dtype="float64")(x)]


def einsums(keras, x):
    layer = keras.layers.EinsumDense
    return [layer(*equation[:2], "relu", equation[2])(x) for equation in EQUATIONS]


def embeddings(keras, ids, numbers):
    layer = keras.layers.Embedding
    # float16 has no 2049.
    return [layer(7, 4)(ids), layer(2050, 2, dtype="mixed_float16")(numbers)]


def in_mixed_precision(keras, x):
    return [
        keras.layers.Dense(5, dtype="mixed_float16")(x),
        keras.layers.EinsumDense("abc,cd->abd", (3, 5), bias_axes="d", dtype="mixed_float16")(x),
    ]


def reversibles(keras, ids, x):
    layer = keras.layers.ReversibleEmbedding
    both = [
        layer(7, 4),
        layer(7, 4, tie_weights=False, logit_soft_cap=0.5, reverse_dtype="float64"),
    ]
    return [y for each in both for y in (each(ids), each(x, reverse=True))]


def with_mixed_policy(build):
    def mixed(keras, *inputs):
        keras.mixed_precision.set_global_policy("mixed_float16")
        try:
            model = keras.Model(inputs, build(keras, *inputs))
        finally:
            keras.mixed_precision.set_global_policy("float32")
        return model(inputs)

    return mixed


def ternaries(keras, x):
    return [keras.layers.TernaryDense(5)(x), keras.layers.TernaryDense(3, 0.3, "relu", False)(x)]


def with_lora(keras, ids):
    x = keras.layers.Embedding(7, 4, lora_rank=2)(ids)
    x = keras.layers.Dense(5, lora_rank=2, lora_alpha=6)(x)
    return keras.layers.EinsumDense("abc,cde->abde", (3, 2, 3), bias_axes="e", lora_rank=2)(x)


def with_policy_map(policies):
    def build(keras, x):
        chosen = keras.dtype_policies.DTypePolicyMap("float64")
        for path, policy in policies.items():
            chosen[path] = keras.DTypePolicy(policy)
        return keras.layers.Dense(3, name="d", dtype=chosen)(x)

    return build


test_layer = keras_test(
    keras_case("dense", denses, floats(2, 3, 4), free=(0, 1)),
    keras_case(
        "dense_of_a_matrix",
        lambda keras, x: keras.layers.Dense(5)(x),
        ints([[1, 2, 3]]),
        ops={"Gemm": 1, "Add": 0},
    ),
    keras_case("einsum", einsums, floats(2, 3, 4)),
    keras_case("einsum_in_keras_file", einsums, floats(2, 3, 4), path="m.keras", generations=[2]),
    keras_case("embedding", embeddings, IDS, np.float32([[2049, 1.9]])),
    keras_case("mixed", in_mixed_precision, floats(2, 3, 4)),
    keras_case("reversible", reversibles, IDS, floats(2, 3, 4), generations=[3]),
    keras_case(
        "reversible_mixed", with_mixed_policy(reversibles), IDS, floats(2, 3, 4), generations=[3]
    ),
    keras_case("ternary", ternaries, floats(2, 3, 9), generations=[3]),
    keras_case("lora", with_lora, IDS, generations=[3]),
    keras_case("empty_policy_map", with_policy_map({}), floats(2, 4), generations=[3]),
)


def test_refuses_lora_in_a_legacy_file():
    case = KerasCase(with_lora, [IDS], 3, path="m.h5")
    assert "with LoRA; save the model as .keras" in refusal(4, case.save(case.model()))


def test_refuses_a_policy_map_with_a_choice():
    case = KerasCase(with_policy_map({"d": "float16"}), [floats(2, 4)], 3)
    assert "DTypePolicyMap" in refusal(4, case.save(case.model()))
