import numpy as np
import tensorflow as tf
from harness.control_flow import in_both_forms, old_form
from harness.converter import convert
from harness.graphs import Frozen, floats, ints, v1
from harness.op_cases import case, cases_test

X = floats(3, 4)
YES, NO = np.bool_(True), np.bool_(False)
raw = tf.raw_ops


def either(x, flag):
    return tf.cond(flag, lambda: (x * 2, tf.constant(1)), lambda: (tf.tanh(x), tf.constant(2)))


def twice_on_one_flag(x, flag):
    return either(either(x, flag)[0] + 1, flag)


def of_other_rank(x, flag):
    return tf.size(tf.cond(flag, lambda: x, lambda: tf.reduce_sum(x, 0)))


def powers(x, count, start=0):
    return tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, y * x), [start, x])


def until_large(x):
    return tf.while_loop(lambda y: tf.reduce_sum(y * y) < 500, lambda y: [y * 1.5], [x])


def growing(x, count):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]

    def body(i, y):
        return i + 1, tf.concat([y, y[-1:] * tf.cast(tf.shape(y)[0], tf.float32)], 0)

    return tf.while_loop(lambda i, _: i < count, body, [0, x], shapes)[1]


def swapping(x):
    return tf.while_loop(lambda i, *_: i < 3, lambda i, a, b, c: (i + 1, b, a, c), [0, x, -x, x])


def nested(x, count):
    def row(i, y):
        return [i + 1, tf.cond(i % 2 > 0, lambda: powers(y, i)[1], lambda: y / 2 + x)]

    return tf.while_loop(lambda i, _: i < count, row, [0, x], maximum_iterations=4)


def by_index(x, index):
    return tf.switch_case(index, [lambda k=k: x * k for k in (1.0, 2.0, 3.0, 4.0, 5.0)])


def with_checks(x, index):
    """A check in the body makes it If, Case and While, not their Stateless twins."""

    def checked(y):
        with tf.control_dependencies([tf.Assert(index < 9, [y])]):
            return y + 1

    x = tf.cond(index > 0, lambda: checked(x), lambda: x)
    x = tf.switch_case(index, [lambda: x, lambda: checked(x)])
    return tf.while_loop(lambda i, _: i < index, lambda i, y: (i + 1, checked(y)), [0, x])


def by_truth(x, condition):
    spec = tf.TensorSpec(x.shape)
    then, otherwise = (tf.function(f).get_concrete_function(spec) for f in (tf.sin, tf.cos))
    return raw.If(
        cond=condition, input=[x], Tout=[x.dtype], then_branch=then, else_branch=otherwise
    )


def by_hand(x, flag):
    no, yes = raw.Switch(data=x, pred=flag)
    return raw.Merge(inputs=[yes * 2, no - 1])


def with_references(x, flag):
    gain = v1.get_variable("gain", initializer=floats(4), use_resource=False)
    gated = raw.RefMerge(inputs=raw.RefSwitch(data=gain._ref(), pred=flag)).output
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: [i + 1, y * gain._ref()], [0, x + gated])[
        1
    ]


test_conditionals = cases_test([
    *in_both_forms("true", either, X, YES, ops={"If": 1}),
    *in_both_forms("false", either, X, NO),
    *in_both_forms("one flag twice", twice_on_one_flag, X, YES, ops={"If": 2}),
    *in_both_forms("ranks differ", of_other_rank, X, NO),
    *in_both_forms("by rank", lambda x: either(x, tf.size(tf.shape(x)) > 1), X, ops={"If": 0}),
    *[case(f"case {index}", by_index, X, ints(index)) for index in (-1, 0, 3, 7)],
    case("tf.case", old_form(lambda x, i: v1.case([(i < 0, lambda: x), (i < 5, lambda: -x)],
                                                  lambda: x * x)), X, ints(2)),
    case("stateful", with_checks, X, ints(2)),
    case("a number as the condition", by_truth, X, np.float32(0.5)),
    case("a vector as the condition", by_truth, X, np.array([False])),
    case("an empty string as the condition", by_truth, X, np.array("", object)),
    case("references", old_form(with_references), X, YES),
    case("which input arrived", by_hand, X, NO),
])  # fmt: skip

test_loops = cases_test([
    *in_both_forms("counted", powers, X, ints(3), ops={"Loop": 1, "Less": 0}),
    *in_both_forms("no iteration", powers, X, ints(-2)),
    *in_both_forms("counted from 2", lambda x, n: powers(x, n, 2), X, ints(5), ops={"Less": 0}),
    *in_both_forms("counted from 2 to 1", lambda x, n: powers(x, n, 2), X, ints(1)),
    *in_both_forms("by a condition", until_large, X),
    *in_both_forms("growing", growing, X, ints(3)),
    *in_both_forms("swapping", swapping, X),
    *in_both_forms("nested", nested, X, ints(7), ops={"Loop": 2, "If": 1}),
])  # fmt: skip


def test_two_loops_draw_different_numbers():
    def noisy(x):
        return tf.map_fn(lambda row: row + tf.random.uniform([500]), x)

    graph = Frozen(lambda x: (noisy(x), noisy(x)), np.zeros((2, 500), np.float32))
    first, second = convert(graph.save())(*graph.arrays)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.2
