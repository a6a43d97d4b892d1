"""Complex test inputs."""

import numpy as np

from harness.graphs import floats


def complexes(*shape, dtype=np.complex64, seed=0):
    pairs = floats(*shape, 2, seed=seed)
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1], dtype)
