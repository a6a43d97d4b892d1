"""How many nodes each converter writes."""

from __future__ import annotations

import statistics
import subprocess
from dataclasses import dataclass

import onnx

from benchmarking.cases import Case, open_session
from benchmarking.comparison import open_peer_model, ops_of
from benchmarking.tables import table


@dataclass
class NodeCounts:
    name: str
    ours: list[str]
    peer: list[str]
    peer_fault: str

    @property
    def ratio(self) -> float:
        return len(self.ours) / len(self.peer)


def count_nodes(case: Case) -> NodeCounts:
    ours, peer = case.folder / "ours.onnx", case.folder / "peer.onnx"
    subprocess.run(case.our_command(ours), check=True)
    case.check(ours, open_session(ours))
    # The peer is pinned, so what it wrote for this model is still what it writes.
    if not peer.exists():
        subprocess.run(case.peer_command(peer), check=True, capture_output=True)
    _, fault = open_peer_model(case, peer)
    our_ops, peer_ops = (ops_of(onnx.load(path).graph) for path in (ours, peer))
    return NodeCounts(case.folder.name, our_ops, peer_ops, fault)


def node_table(models: list[NodeCounts]) -> str:
    """A model of the peer's that does not work has no ratio, and is left out of the mean."""
    rows = [
        [
            model.name,
            *(f"{len(ops):,} ({ops.count('Transpose')})" for ops in (model.ours, model.peer)),
            model.peer_fault or f"**{model.ratio:.2f}**",
        ]
        for model in models
    ]
    if ratios := [model.ratio for model in models if not model.peer_fault]:
        mean = statistics.geometric_mean(ratios)
        rows.append([f"Geometric mean of {len(ratios)}", "", "", f"**{mean:.2f}**"])
    return table(["Model", "Nodes (Transposes)", "Peer", "Ratio"], rows)
