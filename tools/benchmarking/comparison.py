"""Both converters and a plain copy on one model, and both results in ONNX Runtime."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from benchmarking.cases import Case, open_session
from benchmarking.stopwatch import Cost, measure

RUNS = 11
TURNS = 41
LOAD_ERRORS = (
    runtime_errors.Fail,
    runtime_errors.InvalidArgument,
    runtime_errors.InvalidGraph,
    runtime_errors.NotImplemented,
)


@dataclass
class Result:
    cost: Cost
    ops: list[str]
    # The milliseconds of each turn; none where there is a fault.
    latencies: list[float]
    fault: str = ""


@dataclass
class Comparison:
    name: str
    ours: Result
    peer: Result
    copy: Cost

    @property
    def speedup(self) -> float:
        return self.peer.cost.seconds / self.ours.cost.seconds

    @property
    def latency_quartiles(self) -> list[float]:
        """The quartiles of our latency divided by the peer's in the same turn."""
        pairs = zip(self.ours.latencies, self.peer.latencies)
        return statistics.quantiles(ours / peer for ours, peer in pairs)


def ops_of(graph: Any) -> list[str]:
    """All ops, including those in loops and branches."""
    inner = (op for node in graph.node for each in node.attribute for op in ops_of(each.g))
    return [*(node.op_type for node in graph.node), *inner]


def described(model: Path, cost: Cost) -> Result:
    return Result(cost, ops_of(onnx.load(model).graph), [])


def take_turns(runners: list[tuple[Callable[[], object], Result]]) -> None:
    for _ in range(TURNS):
        for run, result in runners:
            start = time.perf_counter()
            run()
            result.latencies.append(1000 * (time.perf_counter() - start))
        runners.reverse()


def open_peer_model(case: Case, path: Path) -> tuple[Any, str]:
    """Its session, or else what is wrong with it."""
    try:
        session = open_session(path)
        return (session, "") if case.matches_tensorflow(session) else (None, "wrong results")
    except LOAD_ERRORS:
        return None, "does not run"


def compare(case: Case) -> Comparison:
    ours_path, peer_path, copy_path = (case.folder / f"{n}.onnx" for n in ("ours", "peer", "copy"))
    # This first run also brings the files into the page cache, for both converters.
    measure(case.our_command(ours_path), ours_path, 1)
    peer = described(peer_path, measure(case.peer_command(peer_path), peer_path, 1))
    ours = described(ours_path, measure(case.our_command(ours_path), ours_path, RUNS))
    copy = measure(["cp", "--reflink=never", str(ours_path), str(copy_path)], copy_path, RUNS)
    copy_path.unlink()

    runners = [(case.check(ours_path, open_session(ours_path)), ours)]
    session, peer.fault = open_peer_model(case, peer_path)
    if session:
        runners.append((session, peer))
    sample = np.load(case.reference)["input"][:1]
    take_turns(
        [
            (partial(each.run, None, {each.get_inputs()[0].name: sample}), result)
            for each, result in runners
        ]
    )
    return Comparison(case.folder.name, ours, peer, copy)
