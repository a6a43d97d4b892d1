"""Growers of a branch or a loop, each as one step. Its bodies read values from outside."""

from __future__ import annotations

import numpy as np

from random_graphs.conversions.draft import FLOATS, SIGNED, TensorFlowDraft
from random_graphs.draft import Value


def body(d: TensorFlowDraft, argument: object, other: Value) -> str:
    """No form subtracts what it has rounded, as errors are put in only around the whole step."""
    forms = [
        f"tf.multiply({argument}, {other})",
        f"tf.maximum({argument}, {other})",
        f"tf.negative({argument})",
        f"tf.nn.relu(tf.add({argument}, {other}))",
        f"tf.where(tf.less({argument}, {other}), {other}, {argument})",
        f"tf.identity({other})",
        f"tf.zeros_like({argument})",
    ]
    return d.choice(forms)


def branch(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED)
    first, second = (body(d, x, d.shaped(x.shape, x.dtype)) for _ in range(2))
    if x.rank and d.chance(0.3):
        second = f"{x}[1:]"
    if d.chance(0.2):
        index = d.shaped([], np.dtype(np.int32))
        d.add(f"tf.switch_case({index}, [lambda: {first}, lambda: {x}, lambda: {second}])")
        return
    predicate = d.shaped([], np.dtype(bool), constant=0.2)
    if x.rank and d.chance(0.3):
        predicate = d.add(f"tf.greater(tf.shape({x})[0], 2)")
    d.add(f"tf.cond({predicate}, lambda: {first}, lambda: {second})")


def loop(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED)
    count = d.constant_or_input(np.int32(d.integer(0, 3)))
    step = body(d, "y", d.shaped(x.shape, x.dtype))
    d.add(
        f"tf.while_loop(lambda i, y: i < {count}, lambda i, y: (i + 1, {step}), (0, {x}), "
        f"(tf.TensorShape([]), tf.TensorShape({[None] * x.rank})))[1]"
    )


def over_rows(d: TensorFlowDraft) -> None:
    x = d.operand(FLOATS | SIGNED, (1, 2, 3))
    if d.chance(0.5):
        d.add(f"tf.map_fn(lambda row: {body(d, 'row', d.shaped(x.shape[1:], x.dtype))}, {x})")
    else:
        function = d.choice(["add", "maximum", "multiply"])
        d.add(f"tf.scan(tf.{function}, {x}, reverse={d.chance(0.3)})")


GROWERS = {branch: 0.8, loop: 0.4, over_rows: 0.4}
