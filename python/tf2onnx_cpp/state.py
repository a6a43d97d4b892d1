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

if TYPE_CHECKING:
    from onnx import ModelProto

METADATA_KEY = "tf2onnx_cpp.state"


def attach_state(model: ModelProto, state_file: Path) -> None:
    """A model in memory has no folder, so it carries the file in its metadata."""
    model.metadata_props.add(key=METADATA_KEY, value=base64.b64encode(state_file.read_bytes()))


def first_state(model: ModelProto | FilePath) -> dict[str, Any]:
    """NumPy arrays by input, for what `from_*` returned, or for the path that was converted to.

    It is empty for a ModelProto without state.
    """
    if isinstance(model, (str, os.PathLike)):
        path = Path(f"{os.path.realpath(model)}.state.npz")
        try:
            content = path.read_bytes()
        except OSError as error:
            message = f"can't read {path}: {error.strerror}; only a model with state has this file"
            raise InvalidInputError(message) from error
    else:
        entries = [each.value for each in model.metadata_props if each.key == METADATA_KEY]
        if not entries:
            return {}
        content = base64.b64decode(entries[0])
    with need("numpy").load(io.BytesIO(content)) as arrays:
        return dict(arrays)
