"""Both converters on a TFLite file, with the size and the latency of their results."""

from __future__ import annotations

from benchmarking.cases import Case
from benchmarking.comparison import compare
from benchmarking.tables import latency, latency_ratio

TFLITE_HEADS = [
    *("Model", "Seconds", "Peer", "Times faster"),
    *("Size", "Peer"),
    *("Milliseconds", "Peer", "Ratio"),
]


def tflite_row(case: Case) -> list[str]:
    c = compare(case)
    sizes = ((case.folder / f"{name}.onnx").stat().st_size for name in ("ours", "peer"))
    return [
        c.name,
        f"{c.ours.cost.seconds:.3f}",
        f"{c.peer.cost.seconds:.1f}",
        f"**{c.speedup:.0f}**",
        *(f"{size / case.tflite.stat().st_size:.2f}" for size in sizes),
        latency(c.ours),
        latency(c.peer),
        latency_ratio(c),
    ]
