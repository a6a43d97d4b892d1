"""Makes the model that a folder is named after: python -m benchmarking.models FOLDER"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from benchmarking.cases import TOLERANCE, Case
from benchmarking.weights import calibrated, images, with_lively_weights

GENERATOR = np.random.default_rng(0)
Reference = tuple[Any, Any]


def encoder_block(x: Any, width: int) -> Any:
    head_size = 64
    attended = layers.MultiHeadAttention(width // head_size, head_size)(x, x)
    x = layers.LayerNormalization(epsilon=1e-12)(x + attended)
    transformed = layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(x))
    return layers.LayerNormalization(epsilon=1e-12)(x + transformed)


def bert_base(tokens: Any) -> Any:
    width = 768
    positions = keras.ops.cumsum(keras.ops.ones_like(tokens), axis=1) - 1
    x = layers.Embedding(30522, width)(tokens) + layers.Embedding(512, width)(positions)
    x = layers.LayerNormalization(epsilon=1e-12)(x)
    for _ in range(12):
        x = encoder_block(x, width)
    return x


def bilstm(tokens: Any) -> Any:
    x = layers.Embedding(20000, 256, embeddings_initializer="glorot_normal")(tokens) * 100.0
    x = layers.Bidirectional(layers.LSTM(256, return_sequences=True))(x)
    return layers.Dense(10)(layers.Bidirectional(layers.LSTM(256))(x))


def llama(tokens: Any) -> Any:
    from keras.src.backend.common import masking

    # keras-hub 0.32 imports these from where Keras 3.15 had them.
    keras.src.backend.get_keras_mask = masking.get_keras_mask
    keras.src.backend.set_keras_mask = masking.set_keras_mask
    import keras_hub

    backbone = keras_hub.models.LlamaBackbone(
        vocabulary_size=32000,
        num_layers=12,
        num_query_heads=8,
        num_key_value_heads=4,
        hidden_dim=512,
        intermediate_dim=1408,
        dtype="float32",
    )
    return backbone({"token_ids": tokens, "padding_mask": keras.ops.minimum(tokens, 1)})


def encoder(is_quantized: bool) -> Any:
    width = 384
    vectors = keras.Input([128, width])
    network = keras.Model(vectors, encoder_block(encoder_block(vectors, width), width))
    with_lively_weights(network)
    if is_quantized:
        network.quantize("int8")
    return network


def network_and_input(name: str, **options: Any) -> tuple[Any, Any]:
    if name.endswith("encoder"):
        return encoder(name == "int8-encoder"), GENERATOR.standard_normal((2, 128, 384), np.float32)
    text_networks = {"BERT-base": bert_base, "BiLSTM": bilstm, "Llama": llama}
    if name in text_networks:
        tokens = keras.Input([128], dtype="int32")
        network = with_lively_weights(keras.Model(tokens, text_networks[name](tokens)))
        return network, GENERATOR.integers(0, 20000, (2, 128), np.int32)
    network = getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3), **options)
    return calibrated(with_lively_weights(network), images(GENERATOR, 8)), images(GENERATOR, 2)


def export_network(name: str, case: Case) -> Reference:
    network, batch = network_and_input(name.removesuffix(".keras"))
    if name.endswith(".keras"):
        network.save(case.keras_file)
    network.export(str(case.saved_model), verbose=False)
    return batch, network(batch, training=False).numpy()


def freeze_network(name: str, case: Case) -> Reference:
    network, batch = network_and_input(name)
    function = tf.function(lambda x: network(x, training=False))
    trace = function.get_concrete_function(tf.TensorSpec([None, *batch.shape[1:]]))
    frozen = convert_variables_to_constants_v2(trace)
    case.graphdef.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    return batch, function(batch).numpy()


def run_in_litert(case: Case, batch: Any, kernels: OpResolverType) -> Any:
    interpreter = Interpreter(str(case.tflite), experimental_op_resolver_type=kernels)
    run = interpreter.get_signature_runner()
    (name,) = run.get_input_details()
    (output,) = run(**{name: batch}).values()
    return output


def write_tflite(name: str, is_quantized: bool, case: Case) -> Reference:
    """A quantized model takes and gives floats, as TFLite's converter has it by default."""
    # Probabilities of a thousand classes would all have the lowest two levels.
    network, batch = network_and_input(name, classifier_activation=None)
    network.export(str(case.saved_model), verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(case.saved_model))
    if is_quantized:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (
            [image[None]] for image in [*images(GENERATOR, 8), *batch]
        )
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    case.tflite.write_bytes(converter.convert())
    shutil.rmtree(case.saved_model)
    output = run_in_litert(case, batch, OpResolverType.AUTO)
    if is_quantized:
        other = run_in_litert(case, batch, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
        case.tolerance_file.write_text(str(np.abs(other - output).max() / np.abs(output).max()))
    return batch, output


def export_five_gigabytes(case: Case) -> Reference:
    width = 8192
    module = tf.Module()
    module.kernels = [
        tf.Variable(GENERATOR.standard_normal((width, width), np.float32) / 64) for _ in range(19)
    ]

    def run(x: Any) -> Any:
        for kernel in module.kernels:
            x = tf.tanh(x @ kernel)
        return x

    module.run = tf.function(run, input_signature=[tf.TensorSpec([None, width])])
    tf.saved_model.save(module, str(case.saved_model), signatures=module.run)
    batch = GENERATOR.standard_normal((2, width), np.float32)
    return batch, module.run(batch).numpy()


def write_long_graph(form: str, count: int, case: Case) -> Reference:
    """Adds of distinct constants, each with a Sin: in a row, or side by side and concatenated."""
    graph = tf.compat.v1.GraphDef()
    floats = {"T": tf.compat.v1.AttrValue(type=tf.float32.as_datatype_enum)}

    def add(name: str, op: str, *inputs: str) -> Any:
        return graph.node.add(name=name, op=op, input=inputs, attr=floats if inputs else None)

    def add_constant(name: str, value: Any) -> None:
        node = add(name, "Const")
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        node.attr["dtype"].type = node.attr["value"].tensor.dtype

    source = add("x", "Placeholder")
    source.attr["dtype"].CopyFrom(floats["T"])
    source.attr["shape"].shape.CopyFrom(tf.TensorShape([2, 4]).as_proto())
    batch = GENERATOR.standard_normal((2, 4), np.float32)
    names, values = ["x"], [tf.constant(batch)]
    for i, shift in enumerate(GENERATOR.standard_normal((count // 3, 4), np.float32)):
        above = -1 if form == "chain" else 0
        add_constant(f"shift{i}", shift)
        add(f"add{i}", "AddV2", names[above], f"shift{i}")
        names.append(add(f"sin{i}", "Sin", f"add{i}").name)
        values.append(tf.sin(values[above] + shift))
    # Add the input again, as the end of a long chain hardly depends on it.
    joined = [0, -1] if form == "chain" else range(len(names))
    add_constant("axis", np.int32(1))
    add("Identity", "ConcatV2", *(names[i] for i in joined), "axis").attr["N"].i = len(joined)
    case.graphdef.write_bytes(graph.SerializeToString())
    return batch, np.concatenate([values[i] for i in joined], 1)


def make(case: Case) -> Reference:
    name = case.folder.name
    kind, _, rest = name.partition("-")
    if kind in ("chain", "fan"):
        return write_long_graph(kind, int(rest), case)
    if name.endswith(".tflite"):
        return write_tflite(Path(rest or name).stem, kind == "int8", case)
    if kind == "frozen":
        return freeze_network(rest, case)
    return export_five_gigabytes(case) if name == "5GB" else export_network(name, case)


def main() -> None:
    case = Case(Path(sys.argv[1]))
    shutil.rmtree(case.folder, ignore_errors=True)
    case.folder.mkdir(parents=True)
    keras.utils.set_random_seed(0)
    batch, output = make(case)
    if not np.abs(output[0] - output[1]).max() > 20 * TOLERANCE * np.abs(output).max():
        sys.exit(f"error: the output of {case.folder.name} hardly depends on its input")
    np.savez(case.reference, input=batch, output=output)


if __name__ == "__main__":
    main()
