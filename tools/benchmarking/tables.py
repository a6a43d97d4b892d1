"""The figures as Markdown."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence

from benchmarking.comparison import Comparison, Result


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def conversion_table(comparisons: list[Comparison]) -> str:
    leaner = [c.peer.cost.megabytes / c.ours.cost.megabytes for c in comparisons]
    rows = [
        [
            c.name,
            f"{c.ours.cost.seconds:.3f}",
            f"{c.peer.cost.seconds:.1f}",
            f"**{c.speedup:.0f}**",
            f"{c.copy.seconds:.3f}",
            f"{c.ours.cost.megabytes:,.0f}",
            f"{c.peer.cost.megabytes:,.0f}",
            f"**{ratio:.0f}**",
        ]
        for c, ratio in zip(comparisons, leaner)
    ]
    faster = statistics.geometric_mean(c.speedup for c in comparisons)
    smaller = statistics.geometric_mean(leaner)
    rows.append(["Geometric mean", "", "", f"**{faster:.0f}**", "", "", "", f"**{smaller:.0f}**"])
    heads = ["Model", "Seconds", "Peer", "Times faster", "Copy", "Peak MB", "Peer", "Times less"]
    return table(heads, rows)


def latency(result: Result) -> str:
    return result.fault or f"{statistics.median(result.latencies):.1f}"


def latency_ratio(c: Comparison) -> str:
    return "" if c.peer.fault else "**{1:.2f}** ({0:.2f} to {2:.2f})".format(*c.latency_quartiles)


def latency_table(comparisons: list[Comparison]) -> str:
    rows = [[c.name, latency(c.ours), latency(c.peer), latency_ratio(c)] for c in comparisons]
    return table(["Model", "Milliseconds", "Peer", "Ratio"], rows)
