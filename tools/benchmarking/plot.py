"""Time and memory of both converters, as one picture."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

from benchmarking.comparison import Comparison


def plot(comparisons: list[Comparison], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    names = [c.name for c in comparisons]
    series = {
        ("plain copy", "#888888", "|"): [c.copy for c in comparisons],
        ("tf2onnx-cpp", "#0072b2", "o"): [c.ours.cost for c in comparisons],
        ("Python tf2onnx", "#d55e00", "s"): [c.peer.cost for c in comparisons],
    }
    time, memory = figure.subplots(1, 2, sharey=True)
    for (label, color, marker), costs in series.items():
        time.scatter([c.seconds for c in costs], names, c=color, marker=marker, label=label)
        if label != "plain copy":
            memory.scatter([c.megabytes for c in costs], names, c=color, marker=marker)
    for axes, unit in ((time, "seconds"), (memory, "peak memory, MB")):
        axes.set(xscale="log", xlabel=unit, axisbelow=True)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(color="#e5e5e5")
        axes.spines[["top", "right"]].set_visible(False)
    time.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
