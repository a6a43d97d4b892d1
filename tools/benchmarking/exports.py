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

from benchmarking.cases import BINARY, is_close, open_session
from benchmarking.comparison import RUNS, Comparison, Result, take_turns
from benchmarking.stopwatch import measure
from benchmarking.tables import latency, latency_ratio, table


def prepared(path: Path, inputs: dict[str, Any]) -> Any:
    return feed(Interpreter(model_content=path.read_bytes(), num_threads=1), inputs)


def matches(interpreter: Any, want: Any) -> bool:
    return is_close(next(iter(outputs_of(interpreter).values())), want)


def described(path: Path, command: list[str], runs: int) -> Result:
    cost = measure(command, path, runs)
    ops = [op["op_name"] for op in Interpreter(model_path=str(path))._get_ops_details()]
    return Result(cost, ops, [])


def compare_export(model: Path, onnx2tf: Path) -> Comparison:
    print(f"Measuring {model.stem}", file=sys.stderr)
    inputs = dict(np.load(model.with_suffix(".0.npz")))
    (want,) = open_session(model).run(None, inputs)
    # onnx2tf makes images channels-last unless it is told otherwise.
    images = [name for name, array in inputs.items() if array.ndim == 4]
    inputs |= {name: inputs[name].transpose(0, 2, 3, 1).copy() for name in images}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        # onnx2tf may rewrite its input.
        copy = measure(["cp", "--reflink=never", str(model), "model.onnx"], Path("model.onnx"), 1)
        our_path, peer_path = Path("model.tflite"), Path("peer/model_float32.tflite")
        command = [str(BINARY), "export", "-q", "model.onnx", "--to", "tflite"]
        ours = described(our_path, command + [f"--inputs-as-nhwc={name}" for name in images], RUNS)
        peer = described(peer_path, [str(onnx2tf), "-i", "model.onnx", "-o", "peer", "-n"], 1)
        runners = [(prepared(our_path, inputs), ours)]
        if not matches(runners[0][0], want):
            sys.exit(f"error: the export of {model} does not give ONNX Runtime's results")
        try:
            interpreter = prepared(peer_path, inputs)
            if matches(interpreter, want):
                runners.append((interpreter, peer))
            else:
                peer.fault = "wrong results"
        except RuntimeError:
            peer.fault = "does not run"
    take_turns([(interpreter.invoke, result) for interpreter, result in runners])
    return Comparison(model.stem, ours, peer, copy)


def export_table(comparisons: list[Comparison]) -> str:
    rows = [
        [
            c.name,
            f"{c.ours.cost.seconds:.3f}",
            f"{c.peer.cost.seconds:.1f}",
            f"**{c.speedup:.0f}**",
            f"{c.ours.cost.megabytes:,.0f}",
            f"{c.peer.cost.megabytes:,.0f}",
            len(c.ours.ops),
            len(c.peer.ops),
            latency(c.ours),
            latency(c.peer),
            latency_ratio(c),
        ]
        for c in comparisons
    ]
    heads = ["Model", "Seconds", "Peer", "Times faster", "Peak MB", "Peer", "Ops", "Peer"]
    return table([*heads, "Milliseconds", "Peer", "Ratio"], rows)
