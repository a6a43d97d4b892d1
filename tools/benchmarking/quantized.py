"""What a model gains from Keras's quantize("int8") once we have converted it."""

from __future__ import annotations

import statistics
import subprocess
from functools import partial

import numpy as np

from benchmarking.cases import Case, open_session
from benchmarking.comparison import Result, take_turns
from benchmarking.stopwatch import Cost
from benchmarking.tables import latency, table


def quantized_table(original: Case, quantized: Case) -> str:
    runners, sizes = [], []
    for case in (original, quantized):
        path = case.folder / "ours.onnx"
        subprocess.run(case.our_command(path), check=True)
        session = case.check(path, open_session(path))
        feeds = {session.get_inputs()[0].name: np.load(case.reference)["input"][:1]}
        runners.append((partial(session.run, None, feeds), Result(Cost(0, 0), [], [])))
        sizes.append(path.stat().st_size / 1e6)
    before, after = (result for _, result in runners)
    take_turns(list(runners))
    ratio = statistics.median(b / a for a, b in zip(before.latencies, after.latencies))
    return table(
        ["Encoder", "float32", "int8", "Ratio"],
        [
            ["Milliseconds", latency(before), latency(after), f"**{ratio:.2f}**"],
            ["MB", *(f"{size:.1f}" for size in sizes), f"**{sizes[1] / sizes[0]:.2f}**"],
        ],
    )
