"""From a source on disk to the pair that Python tf2onnx's functions return."""

from __future__ import annotations

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Optional

from tf2onnx_cpp.on_paths import convert
from tf2onnx_cpp.options import ConvertOptions, FilePath
from tf2onnx_cpp.packages import need
from tf2onnx_cpp.state import attach_state

if TYPE_CHECKING:
    from onnx import ModelProto

MODEL_IN_ARCHIVE = "__MODEL_PROTO.onnx"


@dataclass
class ExternalTensorStorage:
    # By the location that each weight has in the model.
    name_to_tensor_data: dict[str, bytes]


Result = tuple["ModelProto", Optional[ExternalTensorStorage]]


def archive_path_for(output_path: FilePath | None, folder: Path) -> Path:
    """The converter makes an archive only under a name that ends in .zip, but follows links."""
    if output_path is not None and os.fspath(output_path).lower().endswith(".zip"):
        return Path(output_path)
    path = folder / "model.zip"
    if output_path is not None:
        path.symlink_to(Path(output_path).absolute())
    return path


def convert_to_proto(
    source: Path | None, output_path: FilePath | None, options: ConvertOptions, folder: Path
) -> Result:
    """`folder` is a temporary one."""
    onnx = need("onnx")
    storage = None
    if options.get("large_model"):
        archive_path = archive_path_for(output_path, folder)
        report = convert(source, archive_path, **options)
        with zipfile.ZipFile(archive_path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        model = onnx.load_from_string(members.pop(MODEL_IN_ARCHIVE))
        storage = ExternalTensorStorage(members)
    else:
        output = folder / "model.onnx" if output_path is None else output_path
        report = convert(source, output, **options)
        model = onnx.load(os.fspath(output), format="protobuf")
    if report["state_file"]:
        attach_state(model, Path(report["state_file"]))
    return model, storage
