"""Small HDF5 files with each structure and type that we read."""

from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
from fuzz.seeding import write_seeds
from loader.keras.containers import members_of, write_chain, write_legacy


def every_type():
    with h5py.File("model.h5", "w") as file:
        weights = file.create_group("layers/dense/vars")
        for dtype in "bool", "int8", "uint64", "float16", "float64", "S3":
            weights[dtype] = np.ones([2, 1], dtype)
        weights.update(text=["a", "", "bc"], scalar=1, empty=[])
        weights["narrow"] = np.ones(3, ml_dtypes.bfloat16)
        weights["narrow"].attrs["dtype"] = "bfloat16"


def seeds():
    yield members_of()["model.weights.h5"]
    for write in (
        write_legacy,
        lambda: write_legacy(userblock_size=512),
        every_type,
        lambda: write_chain(["é", "a/b"]),
        lambda: write_chain([f"é{number}" for number in range(50)]),
    ):
        write()
        yield Path("model.h5").read_bytes()


write_seeds(seeds())
