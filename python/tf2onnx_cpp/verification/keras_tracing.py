"""For --run-keras-code: Keras loads a file with its code, and TensorFlow traces the model."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from tf2onnx_cpp.errors import UsageError
from tf2onnx_cpp.keras_models import trace_keras
from tf2onnx_cpp.traces import save_trace

from . import keras_versions
from .failure import INVALID_INPUT, UNSUPPORTED, Failure
from .keras_files import first_cause, load_stored, read_model
from .plan import KerasSource
from .runner import gist

OWN_SCRIPT = "Load it in your own script, with its classes, and call tf2onnx_cpp.from_keras."
# How either Keras says that it lacks a class or a function.
NOT_FOUND = re.compile(r"(Could not (locate|deserialize) \w+ |Unknown [\w ]+: )'[^']*'")


def load(source: KerasSource, path: Path, weights: Path | None, folder: Path) -> tuple[Any, ...]:
    written_by = tuple(source.version)
    keras = keras_versions.keras_for(written_by)
    try:
        stored = read_model(path, weights)
        keras_versions.respell(stored.config, written_by)
        model = load_stored(keras, stored, folder, runs_code=True)
    except Exception as error:  # Keras and the file's code raise whatever they run into.
        lack = NOT_FOUND.search(str(error))
        raise Failure(
            UNSUPPORTED if lack else INVALID_INPUT,
            f"{keras_versions.title_of(keras)} can't load {source.path}: "
            f"{lack[0] if lack else first_cause(error)}",
            OWN_SCRIPT,
        ) from error
    keras_versions.restore_masks(model, keras, written_by)
    return keras, stored.config, model


def require_right_trace(keras: Any, model: Any, source: KerasSource) -> None:
    """Such a layer's trace loops over the size of the batch."""
    for layer in model._flatten_layers() if keras_versions.version_of(keras) >= (3, 15) else ():
        is_loop = isinstance(layer, keras.layers.TimeDistributed)
        if is_loop and any(node.input_tensors[0].shape[1] is None for node in layer._inbound_nodes):
            raise Failure(
                UNSUPPORTED,
                f"{keras_versions.title_of(keras)} traces {layer.name} (TimeDistributed) wrongly, "
                f"as {source.path} leaves the number of steps open; save it with a fixed number",
            )


def trace_file(
    source: KerasSource, path: Path, weights: Path | None, saved_model: Path
) -> dict[str, Any]:
    keras, config, model = load(source, path, weights, saved_model.parent)
    require_right_trace(keras, model, source)
    try:
        trace = trace_keras(model)
        save_trace(trace, saved_model)
    except UsageError as error:
        message = f"{source.path} declares no inputs, so it can't be traced."
        raise Failure(UNSUPPORTED, message, OWN_SCRIPT) from error
    except Exception as error:  # The layers raise whatever they run into.
        message = f"TensorFlow can't trace {source.path}: {gist(error)}"
        raise Failure(UNSUPPORTED, message) from error
    written_by = tuple(source.version)
    warnings = [
        f"{what} otherwise in {keras_versions.title_of(keras)}, so the results may differ. "
        + keras_versions.way_out(keras, written_by)
        for what in keras_versions.uncorrected_changes(config, keras, written_by)
    ]
    return {"inputs": list(trace.inputs), "outputs": list(trace.outputs), "warnings": warnings}
