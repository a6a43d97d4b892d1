"""What docs/limits.md promises: large models convert, and absurd ones are refused cheaply."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness.checkpoints import run_graph_def
from harness.converter import Model, assert_same, convert, run
from harness.graphs import floats
from harness.long_chains import STEPS
from harness.raw_graphs import BOOL, FLOAT, INT32, RawGraph, function_named
from tensorflow.core.framework.attr_value_pb2 import AttrValue

TERA = [10**6, 10**6]


def run_limited(kind, most_bytes, *args):
    return run(*args, preexec_fn=lambda: resource.setrlimit(kind, (most_bytes, most_bytes)))


def run_within(kind, most_bytes, exit_code, *args):
    result = run_limited(kind, most_bytes, *args)
    assert result.returncode == exit_code, result.stderr
    assert "more memory" not in result.stderr
    return result.stderr


def run_cheaply(exit_code, *args):
    return run_within(resource.RLIMIT_DATA, 200 * 2**20, exit_code, *args)


def nested_calls(graph, depth, calls_in_each, name="call"):
    graph.function("f0", "last:y:0").add("Neg", "a", name="last")
    for level in range(1, depth + 1):
        names = [f"{name}{i}" for i in range(calls_in_each)]
        body = graph.function(f"f{level}", f"{names[-1]}:out:0")
        for own, argument in zip(names, ["a", *(f"{before}:out:0" for before in names)]):
            body.add(f"f{level - 1}", argument, name=own)
    return graph.add(f"f{depth}", graph.x, name="top")


@pytest.mark.parametrize("command", ["convert", "freeze"])
@pytest.mark.parametrize(
    ("depth", "calls_in_each", "name", "message"),
    [
        (22, 2, "call", "more than 2000000 nodes"),
        (150, 3, "call", "more than 2000000 nodes"),
        (14, 2, "c" * 10_000, "MiB of names"),
        (5000, 1, "call", "nest more than 200 deep"),
    ],
    ids=["doubling", "overflowing", "long_names", "deep"],
)
def test_calls_are_counted_before_they_are_inlined(command, depth, calls_in_each, name, message):
    graph = RawGraph()
    error = run_cheaply(4, command, *graph.save(nested_calls(graph, depth, calls_in_each, name)))
    assert message in error and "top" in error


def test_calls_that_are_too_many_only_together():
    graph = RawGraph()
    x = nested_calls(graph, 15, 2)
    for _ in range(20):
        x = graph.add("f15", x)
    assert "more than 2000000 nodes" in run_cheaply(4, "convert", *graph.save(x))


def test_nodes_that_steer_control_flow_are_counted_too():
    graph = RawGraph(shape=())
    graph.function("f0", "n0:y:0").add("Neg", "a")
    for level in range(1, 18):
        branches = dict.fromkeys(["then_branch", "else_branch"], function_named(f"f{level - 1}"))
        body = graph.function(f"f{level}", "n0:output:0")
        body.add("If", "a", "a", T=None, Tcond=FLOAT, Tin=[FLOAT], Tout=[FLOAT], **branches)
    assert "2000000 nodes" in run_cheaply(4, "convert", *graph.save(graph.add("f17", graph.x)))


def passed_functions(graph, depth):
    """Each calls twice what it is given, which is the next one with an argument of its own."""
    graph.function("last", "n0:y:0").add("Neg", "a")
    given = function_named("last")
    for level in range(depth):
        body = graph.function(f"f{level}", "n1:output:0")
        graph.proto.library.function[-1].signature.attr.add(name="given", type="func")
        call = {"T": None, "Tin": [FLOAT], "Tout": [FLOAT], "f": AttrValue(placeholder="given")}
        body.add("PartitionedCall", body.add("PartitionedCall", "a", **call) + ":output:0", **call)
        given = AttrValue(func={"name": f"f{level}", "attr": {"given": given}})
    return graph.add("PartitionedCall", graph.x, **{**call, "f": given})


def test_functions_that_are_passed_as_attributes():
    graph = RawGraph()
    assert_same(convert(*graph.save(passed_functions(graph, 3)))(floats(2)), [floats(2)])
    graph = RawGraph()
    assert "as attributes" in run_cheaply(4, "convert", *graph.save(passed_functions(graph, 24)))


def test_control_inputs_of_a_call_are_not_copied_to_each_constant():
    graph = RawGraph()
    body = graph.function("f", "last:sum:0")
    constants = [body.constant(1, FLOAT) + ":output:0" for _ in range(6000)]
    body.add("AddN", *constants, N=len(constants), name="last")
    call = graph.add("f", graph.x, *(f"^{graph.add('NoOp')}" for _ in range(6000)))
    run_cheaply(0, "convert", *graph.save(call))
    assert_same(Model("model.onnx")(), [np.float32(6000)])


def nested_branches(graph, depth):
    test = graph.placeholder([], BOOL)
    switches = []
    x = graph.x
    for _ in range(depth):
        switches.append(graph.add("Switch", x, test))
        x = graph.add("Neg", switches[-1] + ":1")
    for switch in reversed(switches):
        x = graph.add("Merge", switch, x, N=2)
    return x


@pytest.mark.parametrize("depth", [31, 5000])
def test_branches_that_nest_too_deep(depth):
    graph = RawGraph()
    assert " deep" in run_cheaply(4, "convert", *graph.save(nested_branches(graph, depth)))


def test_calls_past_the_limit_do_not_matter_unless_needed():
    graph = RawGraph()
    nested_calls(graph, 150, 2)
    model = convert(*graph.save(graph.add("f2", graph.x)))
    assert_same(model(floats(2)), [floats(2)])


def test_functions_that_all_call_each_other():
    graph = RawGraph()
    for caller in range(12):
        body = graph.function(f"f{caller}", "n0:out:0")
        for callee in range(12):
            body.add(f"f{callee}", "a")
    assert "is recursive" in run_cheaply(4, "convert", *graph.save(graph.add("f0", graph.x)))


def nested_loops(graph, depth, place):
    """Each loop is in the `place`, body or cond, of the next."""
    graph.function("body0", "n0:y:0").add("Square", "a")
    for level in range(depth):
        inner = {"cond": function_named(f"cond{level - 1}"), "body": function_named("body0")}
        cond = graph.function(f"cond{level}", "test:z:0", BOOL)
        tested = "a"
        if level > 0 and place == "cond":
            tested = cond.add("While", "a", T=[FLOAT], **inner) + ":output:0"
        elif level > 0:
            inner["body"] = function_named(f"body{level - 1}")
            graph.function(f"body{level}", "n0:output:0").add("While", "a", T=[FLOAT], **inner)
        cond.add("Less", tested, cond.constant(100, FLOAT) + ":output:0", name="test")
    body = function_named(f"body{depth - 1}" if place == "body" else "body0")
    return graph.add("While", "x", T=[FLOAT], cond=function_named(f"cond{depth - 1}"), body=body)


def test_loops_nest_30_deep():
    graph = RawGraph(shape=())
    assert convert(*graph.save(nested_loops(graph, 30, "body"))).ops["Loop"] == 30


@pytest.mark.parametrize(
    ("depth", "place", "message"),
    [(31, "body", "more than 30 deep"), (150, "body", "deep"), (25, "cond", "not settled")],
)
def test_loops_that_nest_too_deep(depth, place, message):
    graph = RawGraph(shape=())
    assert message in run_cheaply(4, "convert", *graph.save(nested_loops(graph, depth, place)))


def doubled(graph):
    x = graph.constant([[1, 2]], FLOAT)
    for _ in range(29):
        x = graph.add("ConcatV2", x, graph.add("Neg", x), graph.constant(0), N=2)
    return x


def one_hot(graph):
    on, off = graph.constant(1, FLOAT), graph.constant(0, FLOAT)
    return graph.add("OneHot", graph.constant([1, 2]), graph.constant(2**31 - 1), on, off, TI=INT32)


def counted(graph):
    bounds = [graph.constant(bound, FLOAT) for bound in (0, 1e12, 1)]
    return graph.add("Range", *bounds, Tidx=FLOAT)


HUGE = {
    "const": lambda g: g.constant([1], FLOAT, TERA),
    "fill": lambda g: g.add("Fill", g.constant(TERA), g.constant(1, FLOAT)),
    "tile": lambda g: g.add("Tile", g.constant([[1, 2]], FLOAT), g.constant(TERA)),
    "broadcast": lambda g: g.add("BroadcastTo", g.constant(1, FLOAT), g.constant(TERA)),
    "pad": lambda g: g.add("Pad", g.constant([[1]], FLOAT), g.constant([TERA, TERA])),
    "diagonal": lambda g: g.add("Diag", g.constant([1], FLOAT, [10**6])),
    "range": counted,
    "one_hot": one_hot,
    "doubled": doubled,
}


@pytest.mark.parametrize("name", HUGE)
def test_huge_constants_stay_formulas(name):
    graph = RawGraph()
    arguments = graph.save(graph.add("Neg", HUGE[name](graph)))
    for command in ("convert", "freeze"):
        run_cheaply(0, command, *arguments, "--output", command)
        assert Path(command).stat().st_size < 2**22
    assert np.prod(Model("convert").outputs["y:0"], dtype=float) >= 2**30


def test_frozen_constants_repeat_their_value():
    graph = RawGraph()
    names = "float16 bfloat16 float32 float64 complex64 complex128 bool"
    names += " int8 int16 int32 int64 uint8 uint16 uint32 uint64"
    outputs = []
    for dtype in map(tf.as_dtype, names.split()):
        value = np.array([2 - 3j if dtype.is_complex else -3]).astype(dtype.as_numpy_dtype)
        outputs.append(graph.constant(value, dtype, [5000]) + ":0")
    path = graph.save(graph.x)[0]
    run_cheaply(0, "freeze", path, "--outputs", ",".join(outputs), "--output", "frozen.pb")
    assert Path("frozen.pb").stat().st_size < 5000
    for got, want in zip(*(run_graph_def(file, outputs, {}) for file in ("frozen.pb", path))):
        assert got.tobytes() == want.tobytes()


@pytest.mark.parametrize(
    ("values", "dtype", "size", "count"),
    [
        ([1, 2], FLOAT, 10**12, 1),
        ([1, 2], FLOAT, 10**7, 500),
        ([b"a"], tf.string, 10**12, 1),
        ([b"a"], tf.string, 10**6, 500),
    ],
)
def test_constants_that_repeat_their_last_value_too_often(values, dtype, size, count):
    graph = RawGraph()
    constants = [graph.constant(values, dtype, [size]) for _ in range(count)]
    arguments = graph.save(constants[-1], dtype)
    error = run_cheaply(4, "convert", *arguments)
    assert "by repeating the last value" in error and constants[-1] in error
    run_cheaply(0, "convert", arguments[0], "--outputs", "x")


def test_splits_into_too_many_parts():
    graph = RawGraph(shape=[None])
    for _ in range(500):
        split = graph.add("Split", graph.constant(0), graph.x, num_split=100_000)
    assert "'num_split' of 100000 is too large" in run_cheaply(4, "convert", *graph.save(split))


@pytest.mark.parametrize(
    ("op", "shape"),
    [("Reshape", [2**30]), ("BroadcastTo", [2**30]), ("Tile", [2**30]), ("Pad", [2**30, 2])],
)
def test_ranks_in_the_millions(op, shape):
    graph = RawGraph(shape=None)
    node = graph.add(op, graph.x, graph.placeholder(shape, INT32), name="culprit")
    error = run_cheaply(3, "convert", *graph.save(node))
    assert "dimensions" in error and "culprit" in error


def constant_of_255_axes(graph):
    node = graph.constant(1.0, FLOAT)
    graph.nodes[-1].attr["value"].tensor.tensor_shape.CopyFrom(tf.TensorShape([1] * 255).as_proto())
    return node


def stacked_list(graph):
    types = {"T": None, "element_dtype": FLOAT}
    items = graph.add("EmptyTensorList", *[graph.constant(-1)] * 2, shape_type=INT32, **types)
    items = graph.add("TensorListPushBack", items, graph.x, **types)
    return graph.add("TensorListStack", items, graph.constant(-1), **types)


ONE_AXIS_TOO_MANY = {
    "Placeholder": lambda graph: graph.placeholder([1] * 255),
    "Const": constant_of_255_axes,
    "ExpandDims": lambda graph: graph.add("ExpandDims", graph.x, graph.constant(0)),
    "Pack": lambda graph: graph.add("Pack", graph.x, graph.x, N=2),
    "Reshape": lambda graph: graph.add("Reshape", graph.x, graph.constant([1] * 255)),
    "BroadcastTo": lambda graph: graph.add("BroadcastTo", graph.x, graph.constant([1] * 255)),
    "Fill": lambda graph: graph.add("Fill", graph.constant([1] * 255), graph.constant(1.0, FLOAT)),
    "RandomUniform": lambda graph: graph.add(
        "RandomUniform", graph.constant([1] * 255), T=INT32, dtype=FLOAT),
    "OneHot": lambda graph: graph.add(
        "OneHot", graph.placeholder([1] * 254, INT32), graph.constant(2),
        *[graph.constant(1.0, FLOAT)] * 2, TI=INT32),
    "Gather": lambda graph: graph.add(
        "Gather", graph.x, graph.constant([[0]]), T=None, Tparams=FLOAT, Tindices=INT32),
    "EnsureShape": lambda graph: graph.add(
        "EnsureShape", graph.placeholder(None), shape=tf.TensorShape([1] * 255)),
    "TensorListStack": stacked_list,
}  # fmt: skip


@pytest.mark.parametrize("source", ONE_AXIS_TOO_MANY)
def test_a_tensor_of_255_axes(source):
    graph = RawGraph(shape=[1] * 254)
    assert "dimensions" in run_cheaply(3, "convert", *graph.save(ONE_AXIS_TOO_MANY[source](graph)))


def test_255_axes_in_a_flag():
    arguments = RawGraph(shape=None).save("x")
    run_cheaply(0, "convert", *arguments, "--inputs", f"x{[1] * 254}")
    assert "too large" in run_cheaply(2, "convert", *arguments, "--inputs", f"x{[1] * 255}")
    nested = "x=" + "[" * 255 + "1" + "]" * 255
    assert "254 deep" in run_cheaply(2, "convert", *arguments, "--constant", nested)


def test_steps_through_a_long_axis_are_not_listed():
    graph = RawGraph(shape=[2**40])
    node = graph.add("ReverseV2", graph.x, graph.constant([0]))
    assert "that works is 10" in run_cheaply(4, "convert", *graph.save(node), "--opset", 9)


def test_long_chain_of_folds():
    graph = RawGraph()
    values = floats(200_000)
    x = graph.constant(values, FLOAT)
    for _ in range(3001):
        x = graph.add("Neg", x)
    run_cheaply(0, "convert", *graph.save(x))
    assert_same(Model("model.onnx")(), [-values])


@pytest.mark.parametrize("name", STEPS)
def test_depth_costs_no_stack(name):
    graph = RawGraph(shape=[None, 2])
    x = graph.x
    for _ in range(1500):
        x = STEPS[name](graph, x)
    x = graph.add("AddV2", x, graph.add("ZerosLike", x))
    run_within(resource.RLIMIT_STACK, 192 * 2**10, 0, "convert", *graph.save(x))


def test_lack_of_memory_is_a_refusal():
    graph = RawGraph()
    arguments = graph.save(nested_calls(graph, 17, 2))
    result = run_limited(resource.RLIMIT_DATA, 150 * 2**20, "convert", *arguments)
    assert result.returncode == 4 and "more memory than there is" in result.stderr


def test_file_that_is_larger_than_the_address_space():
    graph = RawGraph()
    arguments = graph.save(graph.x)
    os.truncate(arguments[0], 2**30)
    result = run_limited(resource.RLIMIT_AS, 2**30, "convert", *arguments)
    assert result.returncode == 4 and "ulimit -v" in result.stderr
