"""The values that a model with state is fed on its first run: see docs/state.md."""

from __future__ import annotations

import base64
import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tf2onnx_cpp.errors import InvalidInputError
from tf2onnx_cpp.options import FilePath
from tf2onnx_cpp.packages import need
from tf2onnx_cpp.printable import printable

if TYPE_CHECKING:
    from onnx import ModelProto

METADATA_KEY = "tf2onnx_cpp.state"


def attach_state(model: ModelProto, state_file: Path) -> None:
    """A model in memory has no folder, so it carries the file in its metadata."""
    model.metadata_props.add(key=METADATA_KEY, value=base64.b64encode(state_file.read_bytes()))


def attached_state(model: ModelProto) -> bytes | None:
    for entry in model.metadata_props:
        if entry.key == METADATA_KEY:
            return base64.b64decode(entry.value)
    outputs = {output.name for output in model.graph.output}
    if names := [each.name for each in model.graph.input if f"{each.name}_next" in outputs]:
        raise InvalidInputError(
            printable(f"the model holds no first values for {', '.join(names)}; ")
            + "give first_state the path that it was converted to, with its .state.npz beside it"
        )
    return None


def stored_state(model: FilePath) -> bytes | None:
    path = Path(f"{os.path.realpath(model)}.state.npz")
    try:
        if path.exists():
            return path.read_bytes()
        onnx = need("onnx")
        return attached_state(onnx.load(os.fspath(model), "protobuf", load_external_data=False))
    except OSError as error:
        raise InvalidInputError(f"can't read {error.filename}: {error.strerror}") from error


def first_state(model: ModelProto | FilePath) -> dict[str, Any]:
    """NumPy arrays by input, for what `from_*` returned, or for the path of an ONNX file.

    It is empty for a model without state.
    """
    if isinstance(model, (str, os.PathLike)):
        content = stored_state(model)
    else:
        content = attached_state(model)
    if content is None:
        return {}
    with need("numpy").load(io.BytesIO(content)) as arrays:
        return dict(arrays)
