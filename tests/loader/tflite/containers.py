"""What lies around a TFLite graph: signatures, weights after the FlatBuffer, metadata, bundles."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

AXIS_LABELS = 2


def add_signature(subgraph, name, inputs, outputs):
    """The ports are lists of (key, tensor)."""
    maps = ([schema.TensorMapT(*port) for port in side] for side in (inputs, outputs))
    table = subgraph.model.table
    table.signatureDefs = [
        *(table.signatureDefs or []),
        schema.SignatureDefT(*maps, name, subgraph.index),
    ]


def save_with_weights_at(model, offset, path="model.tflite"):
    """The buffers follow each other from `offset` on. The gap before them takes no disk space."""
    contents = []
    for buffer in model.table.buffers[1:]:
        buffer.offset, buffer.size = offset + sum(map(len, contents)), len(buffer.data)
        contents.append(buffer.data.tobytes())
        buffer.data = None
    with open(path, "wb") as file:
        file.write(model.to_bytes())
        assert file.tell() <= offset
        file.seek(offset)
        file.write(b"".join(contents))
    return path


def pack(builder, value):
    """A dict is a table, by the numbers of its fields, where an int is a byte."""
    if isinstance(value, (str, bytes)):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    inner = {slot: pack(builder, each) for slot, each in value.items() if not isinstance(each, int)}
    builder.StartObject(max(value, default=0) + 1)
    for slot, each in value.items():
        if slot in inner:
            builder.PrependUOffsetTRelativeSlot(slot, inner[slot], 0)
        else:
            builder.PrependInt8Slot(slot, each, 0)
    return builder.EndObject()


def add_metadata(model, name="Pets", label_files=("labels.txt",)):
    """With a normalization for the first input, and labels for the first output."""
    normalization = {0: 1, 1: {0: np.float32([127.5, 1]), 1: np.float32([64])}}
    labels = [{0: file, 2: AXIS_LABELS} for file in label_files]
    subgraph = {2: [{4: [normalization]}], 3: [{6: labels}]}
    builder = flatbuffers.Builder()
    builder.Finish(pack(builder, {0: name, 3: [subgraph], 5: "MIT"}), b"M001")
    model.table.metadata = [schema.MetadataT("TFLITE_METADATA", model.buffer(builder.Output()))]
    return model


def zipped(files, after=b"", compression=zipfile.ZIP_STORED):
    content = io.BytesIO(after)
    with zipfile.ZipFile(content, "a") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return content.getvalue()
