import numpy as np
import tensorflow as tf
from harness.control_flow import in_both_forms
from harness.graphs import floats, ints
from harness.op_cases import case, cases_test
from tensorflow.python.ops import list_ops

X = floats(4, 3)
NO_SEQUENCES = {"SequenceInsert": 0, "SequenceAt": 0}
F32 = tf.float32


def filled(array, count, item, index=lambda i: i):
    def body(i, array):
        return i + 1, array.write(index(i), item(i))

    return tf.while_loop(lambda i, _: i < count, body, [0, array])[1]


def partly_filled(x, count):
    return filled(tf.TensorArray(F32, 6, element_shape=[3]), count, lambda i: x[i]).stack()


def of_dynamic_size(x, count):
    array = filled(tf.TensorArray(F32, 0, True, element_shape=[3]), count, lambda i: x[i])
    return array.stack(), array.size()


def appended(x):
    def body(i, array):
        return i + 1, array.write(array.size(), x[:, i])

    array = tf.TensorArray(F32, 0, True).write(0, x[:, -1])
    return tf.while_loop(lambda i, _: i < tf.shape(x)[1], body, [0, array])[1].stack()


def columns_reversed(x):
    count = tf.shape(x)[1]
    return filled(
        tf.TensorArray(F32, count), count, lambda i: x[:, i], lambda i: count - 1 - i
    ).stack()


def backwards_with_gaps(x, count):
    array = tf.TensorArray(F32, 2 * count, clear_after_read=False, element_shape=[3])
    array = filled(array, count, lambda i: x[i], lambda i: 2 * (count - i) - 1)
    return array.stack(), array.read(0), array.gather(ints([1, 0, 1]))


def ragged(x, count):
    array = tf.TensorArray(F32, count, infer_shape=False, element_shape=[None, 3])
    return filled(array, count, lambda i: x[:i]).concat()


def reading_back(x):
    def body(i, array):
        return i + 1, array.write(i, array.read(i - 1) * 2 + x[i])

    array = tf.TensorArray(F32, 1, True, clear_after_read=False).write(0, x[0])
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, [1, array])[1].stack()


def scattered(x, indices):
    return tf.TensorArray(F32, 6, element_shape=[3]).scatter(indices, x).stack()


def split(x, lengths):
    array = tf.TensorArray(F32, 3, infer_shape=False, clear_after_read=False).split(x, lengths)
    with tf.control_dependencies([array.size()]):
        return array.read(2), array.concat()


def unrolled(x):
    array = tf.TensorArray(F32, 2, clear_after_read=False).write(1, x).write(0, -x)
    results = array.stack(), array.read(1), array.concat()
    with tf.control_dependencies(results), tf.control_dependencies([array.close()]):
        return [tf.identity(y) for y in results]


def in_a_branch(x, flag):
    array = tf.TensorArray(F32, 0, True, element_shape=[3]).unstack(x)
    return tf.cond(flag, lambda: array.write(5, x[0]), lambda: array).stack()


def as_a_stack(x, count):
    def push(i, items):
        return i + 1, list_ops.tensor_list_push_back(items, x[i])

    items = tf.while_loop(
        lambda i, _: i < count,
        push,
        [0, list_ops.empty_tensor_list(tf.shape(x[0] * tf.cast(count, F32)), F32, count)],
    )[1]
    items, top = list_ops.tensor_list_pop_back(items, F32)
    return top, list_ops.tensor_list_stack(items, F32), list_ops.tensor_list_length(items)


def resized(x, count):
    items = list_ops.tensor_list_from_tensor(x, [-1])
    shape = list_ops.tensor_list_element_shape(items, tf.int32)
    return list_ops.tensor_list_stack(
        tf.raw_ops.TensorListResize(input_handle=items, size=count), F32
    ), shape


def scattered_anew(x, indices):
    lists = [
        list_ops.tensor_list_scatter(x, indices, element_shape=[3]),
        tf.raw_ops.TensorListScatter(tensor=x, indices=indices, element_shape=[3]),
    ]
    return [list_ops.tensor_list_stack(items, F32) for items in lists]


def shaped_at_run_time(x, count):
    items = list_ops.tensor_list_reserve(tf.shape(x), count, F32)
    return tf.reshape(list_ops.tensor_list_stack(items, F32), [count, tf.size(x)])


test_lists = cases_test([
    *in_both_forms("map_fn", lambda x: tf.map_fn(tf.sin, x), X, ops=NO_SEQUENCES),
    *in_both_forms("scan", lambda x: tf.scan(lambda a, b: a * b, x, x[0]), X, ops=NO_SEQUENCES),
    *in_both_forms("map_fn in map_fn", lambda x: tf.map_fn(lambda y: tf.map_fn(tf.exp, y), x), X,
                   ops=NO_SEQUENCES),
    *in_both_forms("scan from the first row", lambda x: tf.scan(tf.add, x), X, ops=NO_SEQUENCES),
    *in_both_forms("scan of one row", lambda x: tf.scan(tf.add, x), X[:1], fixed=(1,)),
    *in_both_forms("appended", appended, floats(2, 4, 3), ops=NO_SEQUENCES),
    *in_both_forms("no declared shape", columns_reversed, floats(2, 4, 3), fixed=(2,)),
    *in_both_forms("foldr", lambda x: tf.foldr(lambda a, b: a * 2 - b, x), X, ops=NO_SEQUENCES),
    *in_both_forms("partly filled", partly_filled, X, ints(2), ops=NO_SEQUENCES),
    *in_both_forms("not filled", partly_filled, X, ints(0)),
    *in_both_forms("dynamic size", of_dynamic_size, X, ints(3), ops=NO_SEQUENCES),
    *in_both_forms("dynamic size, empty", of_dynamic_size, X, ints(0)),
    *in_both_forms("backwards with gaps", backwards_with_gaps, X, ints(3)),
    *in_both_forms("ragged", ragged, X, ints(4)),
    *in_both_forms("ragged, empty", ragged, X, ints(0)),
    *in_both_forms("reading back", reading_back, X),
    *in_both_forms("scatter", scattered, X, ints([4, 0, 1, 3])),
    *in_both_forms("split", split, X, ints([1, 0, 3], np.int64)),
    *in_both_forms("unrolled", unrolled, X, ops=NO_SEQUENCES | {"Loop": 0}),
    case("in a branch", in_a_branch, X, np.bool_(True)),
    case("past a branch", in_a_branch, X, np.bool_(False)),
    case("push and pop", as_a_stack, X, ints(3)),
    case("longer", resized, X, ints(6)),
    case("shorter", resized, X, ints(1)),
    case("scatter anew", scattered_anew, X, ints([4, 0, 1, 3])),
    case("shaped at run time", shaped_at_run_time, X, ints(2)),
    case("bool", lambda x: tf.map_fn(tf.logical_not, x), X > 0),
    case("strings", lambda x: tf.map_fn(lambda y: y[::-1], x), np.array([["a", "b"]], object)),
])  # fmt: skip
