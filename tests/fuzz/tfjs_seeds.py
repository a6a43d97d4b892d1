"""Small TensorFlow.js models, as tfjs_fuzzer.cc lays them out."""

import json

from fuzz.seeding import write_seeds
from loader.keras.containers import two_layers
from loader.tfjs.tfjs_files import TfjsModel, dense, write_layers_model

from loader.tfjs import tfjs_files


def models():
    for dtype in None, "float16", "uint8", "uint16":
        yield TfjsModel(dense, {"w": dtype, "b": dtype})
    yield TfjsModel(lambda: dense(400), {"w": "uint8"})
    yield TfjsModel(tfjs_files.loop)
    yield from map(tfjs_files.tables, [False, True])
    for op in tfjs_files.PRODUCTS:
        yield tfjs_files.fused(op, ["BiasAdd", "Prelu"])


def seeds():
    path = write_layers_model(two_layers(2), "uint8")
    shards = (path.with_name(f"shard{i}.bin").read_bytes() for i in range(2))
    yield path.read_bytes() + b"\0" + b"".join(shards)
    for model in models():
        text, weights = model.files().values()
        content = json.loads(text)
        content["weightsManifest"][0]["paths"] = ["shard0.bin", "shard1.bin"]
        yield json.dumps(content).encode() + b"\0" + weights


write_seeds(seeds())
