"""The numbered Keras models of one seed, each saved, converted and compared with its Keras."""

from __future__ import annotations

import functools
import importlib
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from random_graphs.direction import PATIENCE_SECONDS, require_success
from random_graphs.keras_models.drawing import draw_model
from random_graphs.onnx_runtime import run_in, start_runtimes
from random_graphs.program import Array
from random_graphs.verdicts import Ended, Outcome, Verdict, gist

# Of an output's largest value. Each layer adds an error of about 1e-7.
TOLERANCE = 1e-4
runtimes = functools.cache(start_runtimes)


def results_of(model: Any, arrays: list[Array]) -> list[Array]:
    tf = importlib.import_module("tensorflow")
    results = model([tf.constant(array) for array in arrays], training=False)
    return [np.asarray(y) for y in tf.nest.flatten(results)]


def distance(got: Array, want: Array) -> float:
    if got.shape != want.shape or (np.isnan(got) != np.isnan(want)).any():
        return float("inf")
    errors, sizes = np.nan_to_num(np.abs(got - want)), np.nan_to_num(np.abs(want))
    return float(errors.max(initial=0) / sizes.max(initial=0.1))


def is_sensitive(model: Any, arrays: list[Array], index: int, want: Array, error: float) -> bool:
    """Whether a change of the weights in their last bits moves the output about as far."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        factors = 1 + 2e-7 * random.normal(size=tuple(weight.shape))
        weight.assign((weight.numpy() * factors).astype(np.float32))
    return distance(results_of(model, arrays)[index], want) > error / 4


@dataclass(frozen=True)
class KerasCampaign:
    """A model depends only on the seed and its number."""

    binary: Path
    seed: int

    def draw(self, number: int) -> tuple[Any, list[Array], str]:
        package = ("keras", "tf_keras")[number % 2]
        random = np.random.default_rng([self.seed, number])
        model, arrays = draw_model(importlib.import_module(package), random)
        return model, arrays, ("model.keras", "model.h5")[number // 2 % 2]

    def run(self, number: int) -> Outcome:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                model, arrays, name = self.draw(number)
                expected = results_of(model, arrays)
                model.save(f"{folder}/{name}")
            except Exception as error:  # Keras raises whatever it runs into.
                return Outcome(Verdict.SET_ASIDE, f"Keras fails with {type(error).__name__}")
            try:
                return self.compare(Path(folder, name), model, arrays, expected)
            except Ended as ended:
                return ended.outcome

    def compare(
        self, path: Path, model: Any, arrays: list[Array], expected: list[Array]
    ) -> Outcome:
        output = path.with_suffix(".onnx")
        command = [str(self.binary), "convert", str(path), "--output", str(output)]
        require_success(
            subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS), gist
        )
        feeds = {f"x{i}": array for i, array in enumerate(arrays)}
        for name, runtime in runtimes().items():
            results = run_in(runtime, output, feeds)
            if len(results) != len(expected):
                return Outcome(Verdict.WRONG, "it has another number of outputs", runtime=name)
            for index, (got, want) in enumerate(zip(results, expected)):
                if (error := distance(got, want)) <= TOLERANCE:
                    continue
                if is_sensitive(model, arrays, index, want, error):
                    return Outcome(Verdict.SET_ASIDE, "rounding alone changes its result")
                return Outcome(Verdict.WRONG, "values differ", f"output {index} by {error}", name)
        return Outcome(Verdict.RIGHT)

    def shrunk_test(self, number: int, outcome: Outcome) -> str:
        """The models are small, so this only saves the one that failed."""
        model, _, name = self.draw(number)
        path = f"{tempfile.gettempdir()}/seed_{self.seed}_graph_{number}_{name}"
        model.save(path)
        return f"# {path}, {outcome.verdict.value}: {outcome.detail or outcome.reason}"
