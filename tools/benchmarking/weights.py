"""Seeded weights for Keras networks, with which a wrong conversion shows in the outputs."""

from __future__ import annotations

from typing import Any

import numpy as np


def with_lively_weights(network: Any) -> Any:
    """Weights with which activations don't fade, and no batch norm is the identity."""
    generator = np.random.default_rng(0)
    for weight in network.weights:
        shape, name = tuple(weight.shape), weight.name
        if "kernel" in name:
            is_depthwise = "depthwise" in getattr(weight, "path", name) or shape[-1] == 1
            fan_in = np.prod(shape[:2] if is_depthwise else shape[:-1])
            weight.assign(generator.standard_normal(shape, np.float32) / np.sqrt(fan_in, dtype="f"))
        elif "gamma" in name or "variance" in name:
            weight.assign(generator.uniform(0.8, 1.2, shape).astype(np.float32))
        elif any(word in name for word in ("bias", "beta", "mean")):
            weight.assign(generator.uniform(-0.1, 0.1, shape).astype(np.float32))
    # A Normalization computes with a copy of its weights.
    for layer in getattr(network, "layers", ()):
        if hasattr(layer, "adapt_mean"):
            layer.finalize_state()
    return network


def images(generator: np.random.Generator, count: int) -> Any:
    """Noise over coarse patches, as pure noise looks all the same to a network."""
    patches = generator.uniform(0, 200, (count, 7, 7, 3)).repeat(32, 1).repeat(32, 2)
    return (patches + generator.uniform(0, 55, patches.shape)).astype(np.float32)


def calibrated(network: Any, images: Any) -> Any:
    """Gives each batch norm the statistics of its input, as training would."""
    for layer in network.layers:
        if hasattr(layer, "moving_mean"):
            layer.momentum = 0.0
    network(images, training=True)
    return network
