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


def recurrent_layer(d: TensorFlowDraft) -> None:
    """A simple, GRU or LSTM cell over the first axis, as the converter fuses them, or nearly."""
    x, units, gates = d.operand(FLOATS, [3]), d.integer(1, 3), d.choice([1, 3, 4])
    shapes = [[x.shape[2], gates * units], [units, gates * units], [gates * units]]
    kernel, recurrent, bias = (d.constant(d.random.standard_normal(s), x.dtype) for s in shapes)
    given, fed_back = f"tf.matmul(row, {kernel}) + {bias}", f"tf.matmul(s[0], {recurrent})"
    gate = d.usually("tf.sigmoid", "tf.tanh", "tf.nn.softsign")
    first, second = (d.usually("tf.tanh", "tf.nn.relu", "tf.sigmoid", "tf.sin") for _ in range(2))
    if gates == 1:
        cell = f"[{first}({given} + {fed_back}){d.usually('', ' * 0.5')}]"
    elif gates == 3:
        kept, taken = d.choice(
            [("z", "(1 - z)"), ("(1 - z)", "z"), d.usually(("z", "(1 - z)"), ("z", "z"))]
        )
        new = f"{first}(a[2] + {gate}(a[1] + b[1]) * b[2])"
        mixed = f"(lambda z: [{kept} * s[0] + {taken} * {new}])({gate}(a[0] + b[0]))"
        cell = f"(lambda a, b: {mixed})(tf.split({given}, 3, 1), tf.split({fed_back}, 3, 1))"
    else:
        i, f, g, o = (f"a[{n}]" for n in d.permutation(4))
        memory = f"{gate}({f}{d.choice(['', ' + 1'])}) * s[1] + {gate}({i}) * {first}({g})"
        states = f"(lambda m: [{gate}({d.usually(o, i)}) * {second}(m), m])({memory})"
        cell = f"(lambda a: {states})(tf.split({given} + {fed_back}, 4, 1))"
    starts = [d.shaped([x.shape[1], units], x.dtype) for _ in range(1 + (gates == 4))]
    scan = f"tf.scan(lambda s, row: {cell}, {x}, {starts}, reverse={d.chance(0.3)})"
    d.add(f"{scan}[{d.usually(0, -1)}]{d.choice(['', '[-1]'])}")


GROWERS = {recurrent_layer: 1, branch: 0.8, loop: 0.4, over_rows: 0.4}
