"""The findings as one page that needs no other file. Every name goes through `escape`."""

from __future__ import annotations

import math
from html import escape
from pathlib import Path
from string import Template

from .comparison import MISMATCH, Difference
from .plan import Plan, Value
from .procedure import Findings

WIDTH, HEIGHT = 1000, 260
LEFT, RIGHT, TOP, BOTTOM = 52, 984, 12, 220
# The plot's powers of ten. Exact results lie on the lowest.
LOWEST, HIGHEST = -9, 1

Row = tuple[Value, Difference]


def rows_of(values: list[Value], differences: dict[str, Difference]) -> list[Row]:
    return [(value, differences[value.name]) for value in values if value.name in differences]


def number_cell(number: float | None, form: str, missing: float) -> str:
    shown = "" if number is None else format(number, form)
    return f'<td class="number" data-key="{missing if number is None else number}">{shown}</td>'


def table_row(value: Value, difference: Difference, is_first: bool) -> str:
    worst = 1e308 if difference.verdict == MISMATCH else 0
    note = f"<small>{escape(difference.note)}</small>" if difference.note else ""
    return (
        f'<tr class="{difference.verdict}{" first" if is_first else ""}">'
        + number_cell(value.depth, "d", 0)
        + f"<td>{escape(value.source_node)}<small>{escape(value.source_op)}</small></td>"
        + f"<td>{escape(value.node)}<small>{escape(value.op)}</small></td>"
        + f"<td>{escape(value.name)}</td>"
        + number_cell(difference.absolute_error, ".1e", worst)
        + number_cell(difference.relative_error, ".1e", worst)
        + number_cell(difference.cosine, ".6f", -2)
        + f"<td><b>{difference.verdict}</b>{note}</td></tr>"
    )


def height_of(power: float) -> float:
    part = (min(max(power, LOWEST), HIGHEST) - LOWEST) / (HIGHEST - LOWEST)
    return round(BOTTOM - part * (BOTTOM - TOP), 1)


def power_of(difference: Difference) -> float:
    if difference.has_stray_nan or (
        difference.verdict == MISMATCH and not difference.relative_error
    ):
        return HIGHEST
    return math.log10(difference.relative_error) if difference.relative_error else LOWEST


def plot(rows: list[Row], first: str) -> str:
    deepest = max((value.depth for value, _ in rows), default=0) + 1

    def across(depth: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * depth / deepest, 1)

    parts = []
    for power in range(LOWEST, HIGHEST + 1, 2):
        y = height_of(power)
        parts.append(f'<line x1="{LEFT}" x2="{RIGHT}" y1="{y}" y2="{y}"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">1e{power}</text>')
    for depth in range(0, deepest + 1, math.ceil(deepest / 12)):
        parts.append(f'<text x="{across(depth)}" y="{BOTTOM + 18}">{depth}</text>')
    parts.append(f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 4}">depth, in ONNX nodes</text>')
    for value, difference in rows:
        x, y = across(value.depth), height_of(power_of(difference))
        if value.name == first:
            parts.append(f'<line class="first" x1="{x}" x2="{x}" y1="{TOP}" y2="{BOTTOM}"/>')
        parts.append(
            f'<circle class="{difference.verdict}" cx="{x}" cy="{y}" r="4">'
            f"<title>{escape(value.source_node or value.name)}</title></circle>"
        )
    start = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Error against depth">'
    return f"{start}{''.join(parts)}</svg>"


def lead(layers: list[Row], findings: Findings) -> str:
    for value, _ in layers:
        if value.name == findings.first_divergence:
            return (
                f"The first layer that diverges: source node <code>{escape(value.source_node)}"
                f"</code>, ONNX node <code>{escape(value.node)}</code> ({escape(value.op)})."
            )
    if layers:
        return f"None of {len(layers)} layers diverges."
    return "Only the outputs were compared; <code>--layers</code> compares each layer."


def render(plan: Plan, findings: Findings) -> str:
    outputs = rows_of(plan.outputs, findings.outputs)
    layers = rows_of(plan.layers, findings.layers)
    rows = [row for row in layers if row[0].name not in findings.outputs] + outputs
    first = findings.first_divergence
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.substitute(
        title=escape(plan.title),
        verdict="match" if findings.passed else "mismatch",
        heading="matches" if findings.passed else "differs from",
        reference=escape(findings.reference),
        candidate=escape(findings.candidate),
        lead=lead(layers, findings),
        samples="; ".join(
            f"<code>{escape(each or 'no inputs')}</code>" for each in findings.samples
        ),
        warnings="".join(f"<li>{escape(warning)}</li>" for warning in findings.warnings),
        plot=plot(rows, first),
        rows="\n".join(table_row(value, found, value.name == first) for value, found in rows),
    )
