"""From a source on disk to the pair that Python tf2onnx's functions return."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Optional

from tf2onnx_cpp.errors import WriteError
from tf2onnx_cpp.on_paths import convert
from tf2onnx_cpp.options import ConvertOptions, FilePath
from tf2onnx_cpp.packages import need

if TYPE_CHECKING:
    from onnx import ModelProto

MODEL_IN_ARCHIVE = "__MODEL_PROTO.onnx"


@dataclass
class ExternalTensorStorage:
    # By the location that each weight has in the model.
    name_to_tensor_data: dict[str, bytes]


Result = tuple["ModelProto", Optional[ExternalTensorStorage]]


def copy_whole(source: Path, target: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".tf2onnx-") as folder:
            os.replace(shutil.copy(source, folder), target)
    except OSError as error:
        raise WriteError(f"can't write {target}: {error.strerror}; choose another path") from error


def convert_to_proto(source: Path, output_path: FilePath | None, options: ConvertOptions) -> Result:
    """The folder of `source` is a temporary one."""
    onnx = need("onnx")
    if not options.get("large_model"):
        output = source.with_name("model.onnx") if output_path is None else output_path
        convert(source, output, **options)
        return onnx.load(os.fspath(output), format="protobuf"), None
    archive_path = source.with_name("model.zip")
    convert(source, archive_path, **options)
    if output_path is not None:
        copy_whole(archive_path, Path(output_path).resolve())
    with zipfile.ZipFile(archive_path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    model = onnx.load_from_string(members.pop(MODEL_IN_ARCHIVE))
    return model, ExternalTensorStorage(members)
