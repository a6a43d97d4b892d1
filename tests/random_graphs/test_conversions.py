"""A short seeded run of tools/check_random, and proof that it finds what it is meant to."""

import collections
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import random_graphs
from harness.converter import BINARY
from random_graphs.campaign import Campaign, load_direction
from random_graphs.comparison import Comparison, run_steps
from random_graphs.conversions.direction import GROWERS
from random_graphs.conversions.draft import TensorFlowDraft
from random_graphs.direction import Rejected
from random_graphs.keras_models.campaign import KerasCampaign
from random_graphs.program import Input, Program, Step
from random_graphs.verdicts import Verdict
from random_graphs.worker import Worker, WorkerLost

SAMPLE = Campaign("convert", Path(BINARY), seed=0)


def test_a_sample_converts_right():
    outcomes = {number: SAMPLE.run(number) for number in range(120)}
    faults = [(number, outcome) for number, outcome in outcomes.items() if outcome.verdict.is_fault]
    assert not faults, SAMPLE.shrunk_test(*faults[0])
    verdicts = collections.Counter(outcome.verdict for outcome in outcomes.values())
    assert verdicts[Verdict.RIGHT] >= 100, verdicts


def test_a_sample_of_keras_models_converts_right():
    verdicts = [KerasCampaign(Path(BINARY), seed=0).run(number).verdict for number in range(40)]
    assert set(verdicts) <= {Verdict.RIGHT, Verdict.SET_ASIDE}
    assert verdicts.count(Verdict.RIGHT) >= 36


def test_a_graph_depends_only_on_its_seed_and_number():
    first, other, again = (SAMPLE.draw(number) for number in (5, 6, 5))
    assert SAMPLE.direction.test_code(first, "test") == SAMPLE.direction.test_code(again, "test")
    assert first.steps != other.steps


def test_each_grower_adds_steps():
    """A misspelled call would be rejected each time, and so never be tried."""

    def succeeds(grower, seed):
        try:
            grower(TensorFlowDraft(SAMPLE.direction, np.random.default_rng(seed)))
        except Rejected:
            return False
        return True

    assert [g.__name__ for g in GROWERS if not any(succeeds(g, seed) for seed in range(9))] == []


@pytest.fixture
def faulty_converter():
    converter = Path("converter").resolve()

    def running_afterwards(script):
        converter.write_text(f'#!/bin/sh\n"{BINARY}" "$@" || exit\n{script}\n')
        converter.chmod(0o755)
        return converter

    yield running_afterwards
    load_direction("convert", converter).close()


def replacing(old, new):
    """A command that changes an op's type, which is field 4 of a node."""
    old, new = (f"\\x22\\x{len(op):02x}{op}" for op in (old, new))
    return f"LC_ALL=C sed -i 's/{old}/{new}/g' model.onnx"


def test_a_wrong_converter_of_keras_models_is_caught(faulty_converter):
    script = replacing("Add", "Sub").replace("model.onnx", '"$4"')
    campaign = KerasCampaign(faulty_converter(script), seed=0)
    assert any(campaign.run(number).verdict is Verdict.WRONG for number in range(10))


def test_a_wrong_converter_is_caught_and_its_fault_shrunk(faulty_converter, monkeypatch):
    campaign = Campaign("convert", faulty_converter(replacing("Sub", "Add")), seed=0)
    trials = ((number, campaign.run(number)) for number in range(40))
    number, outcome = next(trial for trial in trials if trial[1].verdict is Verdict.WRONG)
    code = campaign.shrunk_test(number, outcome)
    assert 0 < code.count("\n        t") <= 2 < len(campaign.draw(number).steps)

    Path("shrunk.py").write_text(code)
    names = {"np": np, "tf": tf, "assert_converts_right": random_graphs.assert_converts_right}
    printed_test = runpy.run_path("shrunk.py", names)[f"test_seed_0_graph_{number}"]
    printed_test()
    monkeypatch.setattr(random_graphs, "BINARY", campaign.binary)
    with pytest.raises(AssertionError, match=r"Verdict\.WRONG"):
        printed_test()


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("exit 1", Verdict.CONVERTER_FAILS),
        ("echo 'error: no' >&2; exit 4", Verdict.REFUSED),
        (replacing("Neg", "Gen"), Verdict.FAILS_TO_LOAD),
    ],
)
def test_other_endings_are_told_apart(script, verdict, faulty_converter, monkeypatch):
    def graph(x0):
        t1 = tf.negative(x0)
        return [t1]

    monkeypatch.setattr(random_graphs, "BINARY", faulty_converter(script))
    with pytest.raises(AssertionError, match=str(verdict)):
        random_graphs.assert_converts_right(graph, np.float32([1, 2]))


def test_a_runtime_that_ends_its_process_costs_one_call():
    worker = Worker()
    with pytest.raises(WorkerLost, match="status 7"):
        worker.call(sys.exit, 7)
    assert worker.call(abs, -2) == 2
    worker.close()


def without_centring(x):
    return np.mean(x * x, keepdims=True) - np.mean(x, keepdims=True) ** 2


F32, F64 = np.float32, np.float64
READINGS = F32([1000.3, 999.1, 1001.7, 998.2])
VARIANCE = "tf.math.reduce_variance(x0, keepdims=True)"
COMPARISONS = {
    "a lost tail": ("tf.sigmoid(x0)", F32([2, -30]), lambda y: y * F32([1, 0]), Verdict.WRONG),
    "lost digits": ("tf.exp(x0)", F64([0.3]), lambda y: F64(F32(y)), Verdict.WRONG),
    "a large integer": ("tf.abs(x0)", np.int64([2**60]), lambda y: y + 1, Verdict.WRONG),
    "an exact edge": ("tf.round(x0)", F32([2.5]), lambda y: y + 1, Verdict.WRONG),
    "tanh above 1": ("tf.tanh(x0); tf.acos(t1)", F32([9]), lambda y: y * np.nan, Verdict.WRONG),
    "no centring": (VARIANCE, READINGS, lambda y: without_centring(READINGS), Verdict.WRONG),
    "a large mean": (VARIANCE, READINGS, lambda y: y * F32(1.0001), Verdict.RIGHT),
    "the last place": ("tf.exp(x0)", F32([-40]), lambda y: np.nextafter(y, 1), Verdict.RIGHT),
    "a rounded edge": ("tf.sqrt(x0); tf.floor(t1)", F32([400]), lambda y: y - 1, Verdict.SET_ASIDE),
}


@pytest.mark.parametrize(("code", "x", "change", "verdict"), COMPARISONS.values(), ids=COMPARISONS)
def test_only_rounding_is_excused(code, x, change, verdict):
    steps = tuple(Step((f"t{i}",), line) for i, line in enumerate(code.split("; "), 1))
    program = Program({"x0": Input(x)}, {}, steps, steps[-1].results, {})
    values = run_steps(SAMPLE.direction, program)
    [expected] = (values[name] for name in program.outputs)
    outcome = Comparison(SAMPLE.direction, program, values).judge([change(expected)], [expected])
    assert outcome.verdict is verdict, outcome
