"""`export` and onnx2tf on one ONNX model, and both TFLite models in LiteRT."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from tf2onnx_cpp.verification.litert_runtime import feed, outputs_of

from benchmarking.cases import BINARY, TOLERANCE, is_close, open_session
from benchmarking.comparison import RUNS, Comparison, Result, take_turns
from benchmarking.stopwatch import measure
from benchmarking.tables import latency, latency_ratio

FLOAT_ORIGINALS = {"int8-ResNet-18": "ResNet-18", "int8-MiniLM": "all-MiniLM-L6-v2"}
EXPORTS = ["ResNet-18", "MobileNetV2", "all-MiniLM-L6-v2", "LSTM", *FLOAT_ORIGINALS]
EXPORT_HEADS = ["Model", "Seconds", "Peer", "Times faster", "Peak MB", "Peer", "Size", "Peer"]
EXPORT_HEADS += ["Ops", "Peer", "Milliseconds", "Peer", "Ratio"]


def prepared(path: Path, inputs: dict[str, Any]) -> Any:
    return feed(Interpreter(model_content=path.read_bytes(), num_threads=1), inputs)


def matches(interpreter: Any, want: Any, tolerance: float) -> bool:
    return is_close(next(iter(outputs_of(interpreter).values())), want, tolerance)


def described(path: Path, command: list[str], runs: int) -> Result:
    cost = measure(command, path, runs)
    ops = [op["op_name"] for op in Interpreter(model_path=str(path))._get_ops_details()]
    return Result(cost, ops, [])


def tolerance_for(model: Path, inputs: dict[str, Any], want: Any) -> float:
    """Roundings fall differently in each runtime. They may cost as much as quantizing did."""
    if model.stem not in FLOAT_ORIGINALS:
        return TOLERANCE
    original = open_session(model.with_stem(FLOAT_ORIGINALS[model.stem])).run(None, inputs)[0]
    return float(np.abs(original - want).max() / np.abs(want).max())


def export_row(model: Path, onnx2tf: Path) -> list[object]:
    print(f"Measuring {model.stem}", file=sys.stderr)
    inputs = dict(np.load(model.with_suffix(".0.npz")))
    want = open_session(model).run(None, inputs)[0]
    tolerance = tolerance_for(model, inputs, want)
    # onnx2tf makes images channels-last unless it is told otherwise.
    images = [name for name, array in inputs.items() if array.ndim == 4]
    sequences = [name for name, array in inputs.items() if array.ndim == 3]
    inputs |= {name: inputs[name].transpose(0, 2, 3, 1).copy() for name in images}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        # onnx2tf may rewrite its input.
        copy = measure(["cp", "--reflink=never", str(model), "model.onnx"], Path("model.onnx"), 1)
        our_path, peer_path = Path("model.tflite"), Path("peer/model_float32.tflite")
        command = [str(BINARY), "export", "-q", "model.onnx", "--to", "tflite"]
        ours = described(our_path, command + [f"--inputs-as-nhwc={name}" for name in images], RUNS)
        peer_command = [str(onnx2tf), "-i", "model.onnx", "-o", "peer", "-n"]
        # onnx2tf would take the last axis of a sequence for its length, and swap the two.
        peer_command += [word for name in sequences for word in ("-kat", name)]
        peer = described(peer_path, peer_command, 1)
        sizes = [
            f"{each.stat().st_size / model.stat().st_size:.2f}" for each in (our_path, peer_path)
        ]
        runners = [(prepared(our_path, inputs), ours)]
        if not matches(runners[0][0], want, tolerance):
            sys.exit(f"error: the export of {model} does not give ONNX Runtime's results")
        try:
            interpreter = prepared(peer_path, inputs)
            if matches(interpreter, want, tolerance):
                runners.append((interpreter, peer))
            else:
                peer.fault = "wrong results"
        except RuntimeError:
            peer.fault = "does not run"
    take_turns([(interpreter.invoke, result) for interpreter, result in runners])
    c = Comparison(model.stem, ours, peer, copy)
    return [
        c.name,
        f"{ours.cost.seconds:.3f}",
        f"{peer.cost.seconds:.1f}",
        f"**{c.speedup:.0f}**",
        *(f"{each.cost.megabytes:,.0f}" for each in (ours, peer)),
        *sizes,
        *(len(each.ops) for each in (ours, peer)),
        latency(ours),
        latency(peer),
        latency_ratio(c),
    ]
