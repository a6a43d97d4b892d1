"""Runs an exported model with default settings. Each runtime is imported only by its worker."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from random_graphs.program import Array
from random_graphs.verdicts import Ended, Verdict, gist

Loaded = Callable[[Mapping[str, Array], Sequence[str]], list[Array]]


def load_saved_model(path: Path) -> Loaded:
    import tensorflow as tf

    model = tf.saved_model.load(str(path))

    def run(feeds: Mapping[str, Array], outputs: Sequence[str]) -> list[Array]:
        tensors = {name: tf.constant(x, tf.as_dtype(x.dtype)) for name, x in feeds.items()}
        results = model.signatures["serving_default"](**tensors)
        return [results[name].numpy() for name in outputs]

    return run


def load_graphdef(path: Path) -> Loaded:
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")

    def run(feeds: Mapping[str, Array], outputs: Sequence[str]) -> list[Array]:
        with tf.compat.v1.Session(graph=graph) as session:
            fed = {f"{name}:0": array for name, array in feeds.items()}
            return list(session.run([f"{name}:0" for name in outputs], fed))

    return run


def load_tflite(path: Path) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter
    from tf2onnx_cpp.verification.litert_runtime import feed, outputs_of

    interpreter = Interpreter(model_content=path.read_bytes())

    def run(feeds: Mapping[str, Array], outputs: Sequence[str]) -> list[Array]:
        results = outputs_of(feed(interpreter, feeds, strict=True))
        return [results[name] for name in outputs]

    return run


LOADERS = {"saved-model": load_saved_model, "graphdef": load_graphdef, "tflite": load_tflite}


def as_onnx_gives(result: Array | bytes) -> Array:
    array = np.asarray(result, object if isinstance(result, bytes) else None)
    if array.dtype.kind != "O":
        return array
    return np.array([text.decode() for text in array.flat], object).reshape(array.shape)


def run_here(
    target: str, path: Path, feeds: Mapping[str, Array], outputs: Sequence[str]
) -> list[Array]:
    verdict = Verdict.FAILS_TO_LOAD
    try:
        run = LOADERS[target](path)
        verdict = Verdict.FAILS_TO_RUN
        return list(map(as_onnx_gives, run(feeds, outputs)))
    except Exception as error:
        # TensorFlow puts a Python traceback in front of the cause.
        cause = re.sub(r"(?m)^\s*(File|Detected at|Graph execution) .*$", "", str(error)).strip()
        raise Ended(verdict, gist(cause), cause) from None
